/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where results go. A record is put together in memory and written whole, so
 * that the program's own output cannot split it and a killed CLI loses none.
 */
#ifndef REPORT_H
#define REPORT_H

#include <stdbool.h>
#include <stdint.h>

#include "message.h"

/* Report to @path, or to stderr if it is NULL. Until this call, to stdout. */
void report_open(const char *path);
/* Likewise, for a report that holds the program's data. */
void report_open_private(const char *path);
/* The program has started, so an old report may go. */
void report_begin(void);
void report_close(void);

/* These four bypass printf, which would be a large part of a stop's cost. */
void report_char(char c);
void report_text(const char *text);
void report_decimal(uint64_t value);
void report_hex(uint64_t value, unsigned int min_digits);

PRINTF(1, 2) void report_printf(const char *format, ...);

/* End the record, or die if it cannot be written. */
void report_flush(void);

/* While @on, records are gathered and written some at a time, each still whole. */
void report_batch(bool on);

#endif /* REPORT_H */
