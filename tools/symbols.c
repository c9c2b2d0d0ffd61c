// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "libdw.h"
#include "message.h"
#include "symbols.h"

struct symbols {
	void *dwfl;
	void *module;
	uint64_t start;
};

bool symbols_available(void)
{
	return libdw_load();
}

struct symbols *symbols_open(const char *path)
{
	struct symbols *symbols;

	if (path[0] != '/' || !symbols_available())
		return NULL;

	symbols = allocated(calloc(1, sizeof(*symbols)));
	symbols->dwfl = allocated(dw.begin(&dw.callbacks));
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
