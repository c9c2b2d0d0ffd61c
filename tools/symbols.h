/* SPDX-License-Identifier: GPL-2.0 */
/* The names of functions, from libdw. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include <elfutils/libdwfl.h>
#include <stdint.h>

struct symbols;

/* A session of libdw, which looks for debug information in the usual places. */
Dwfl *symbols_begin(void);

/* NULL if @path is no ELF file. The other calls take that too. */
struct symbols *symbols_open(const char *path);
void symbols_close(struct symbols *symbols);

/* The function at @offset from where the file was loaded, or NULL. Good until the close. */
const char *symbols_find(const struct symbols *symbols, uint64_t offset);

#endif /* SYMBOLS_H */
