// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "message.h"
#include "optional.h"
#include "symbols.h"

/* The part of libdwfl's ABI that is used here. */
struct dwfl_callbacks {
	void *find_elf;
	void *find_debuginfo;
	void *section_address;
	char **debuginfo_path;
};

static struct dwfl_callbacks callbacks;

static struct {
	void *(*begin)(const struct dwfl_callbacks *callbacks);
	void (*end)(void *dwfl);
	void *(*report_elf)(void *dwfl, const char *name, const char *path, int fd, uint64_t base,
			    bool add_p_vaddr);
	int (*report_end)(void *dwfl, void *removed, void *argument);
	const char *(*module_info)(void *module, void ***data, uint64_t *start, uint64_t *end,
				   uint64_t *dwarf_bias, uint64_t *symbol_bias, const char **file,
				   const char **debug_file);
	const char *(*module_addrname)(void *module, uint64_t address);
} dw;

static const struct optional_function functions[] = {
	{ "dwfl_begin", &dw.begin },
	{ "dwfl_end", &dw.end },
	{ "dwfl_report_elf", &dw.report_elf },
	{ "dwfl_report_end", &dw.report_end },
	{ "dwfl_module_info", &dw.module_info },
	{ "dwfl_module_addrname", &dw.module_addrname },
	{ "dwfl_standard_find_debuginfo", &callbacks.find_debuginfo },
	{ NULL, NULL },
};

struct symbols {
	void *dwfl;
	void *module;
	uint64_t start;
};

bool symbols_available(void)
{
	return optional_load("libdw.so.1", functions);
}

struct symbols *symbols_open(const char *path)
{
	struct symbols *symbols;

	if (path[0] != '/' || !symbols_available())
		return NULL;

	symbols = allocated(calloc(1, sizeof(*symbols)));
	symbols->dwfl = allocated(dw.begin(&callbacks));
	symbols->module = dw.report_elf(symbols->dwfl, path, path, -1, 0, false);
	if (!symbols->module || dw.report_end(symbols->dwfl, NULL, NULL)) {
		symbols_close(symbols);
		return NULL;
	}
	dw.module_info(symbols->module, NULL, &symbols->start, NULL, NULL, NULL, NULL, NULL);
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	if (symbols)
		dw.end(symbols->dwfl);
	free(symbols);
}

const char *symbols_find(const struct symbols *symbols, uint64_t offset)
{
	return symbols ? dw.module_addrname(symbols->module, symbols->start + offset) : NULL;
}
