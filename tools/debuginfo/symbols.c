// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "debuginfo.h"
#include "util.h"

struct symbols {
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf_Addr start;
};

/* A module's user data, if any, is the way to its process's root, which may have other files. */
static int find_elf(Dwfl_Module *module, void **root, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	char *path = *root && *name == '/' ? path_with_suffix(*root, name) : NULL;
	struct stat status;
	int fd = -1;

	if (path && !stat(path, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC);
	free(path);
	if (fd < 0)
		return dwfl_linux_proc_find_elf(module, root, name, base, file_name, elf);
	*file_name = allocated(strdup(name));
	return fd;
}

Dwfl *symbols_begin(void)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = find_elf,
		.find_debuginfo = dwfl_standard_find_debuginfo,
	};

	return allocated(dwfl_begin(&callbacks));
}

struct symbols *symbols_open(const char *path)
{
	struct symbols *symbols;

	if (path[0] != '/')
		return NULL;

	symbols = allocated(calloc(1, sizeof(*symbols)));
	symbols->dwfl = symbols_begin();
	symbols->module = dwfl_report_elf(symbols->dwfl, path, path, -1, 0, false);
	if (!symbols->module || dwfl_report_end(symbols->dwfl, NULL, NULL)) {
		symbols_close(symbols);
		return NULL;
	}
	dwfl_module_info(symbols->module, NULL, &symbols->start, NULL, NULL, NULL, NULL, NULL);
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	if (symbols)
		dwfl_end(symbols->dwfl);
	free(symbols);
}

const char *symbols_find(const struct symbols *symbols, uint64_t offset)
{
	return symbols ? dwfl_module_addrname(symbols->module, symbols->start + offset) : NULL;
}
