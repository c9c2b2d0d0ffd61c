/* SPDX-License-Identifier: GPL-2.0 */
/* Reports as text, as JSON and as JUnit XML. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util.h"

/*
 * report.c
 * Where results go. A record is put together in memory and written whole, so
 * that the program's own output cannot split it and a killed CLI loses none.
 */

/* Report to @path, or to stderr if it is NULL. Until this call, to stdout. */
void report_open(const char *path);
/* Likewise, for a report that holds the program's data. */
void report_open_private(const char *path);
/* The program has started, so an old report may go. */
void report_begin(void);
void report_close(void);
/* After a report to stderr. */
void report_to_stdout(void);

/* These four bypass printf, which would be a large part of a stop's cost. */
void report_char(char c);
void report_text(const char *text);
void report_decimal(uint64_t value);
void report_hex(uint64_t value, unsigned int min_digits);

PRINTF(1, 2) void report_printf(const char *format, ...);

/* End the record, or die if it cannot be written. */
void report_flush(void);

/* What @print adds to the report goes into the result instead, which the caller frees. */
char *report_capture(void (*print)(const void *data), const void *data);

/* While @on, records are gathered and written some at a time, each still whole. */
void report_batch(bool on);
/* Whether a reader may see the report together with what goes to stdout or stderr. */
bool report_meets_output(void);

/*
 * json.c
 * JSON records in the report, one object a line. @key is NULL for a record
 * itself and for an element of an array. Keys are not escaped; values are.
 */

void json_object(const char *key);
void json_object_end(void);	/* of a record: also writes it */
void json_array(const char *key);
void json_array_end(void);

void json_string(const char *key, const char *value);	/* NULL gives null */
void json_unsigned(const char *key, uint64_t value);
void json_count(const char *key, uint64_t value);	/* UINT64_MAX gives null */
void json_signed(const char *key, int64_t value);
void json_thousandths(const char *key, uint64_t value);
void json_hex(const char *key, uint64_t value);
void json_bool(const char *key, bool value);

/*
 * junit.c
 * A file with one test case. From the open to the close it holds an error, so that a command
 * that dies or is killed never leaves an earlier pass behind.
 */

struct junit {
	const char *path;	/* or NULL for no file */
	const char *name;
	/* If not NULL, all text goes through this, and the result is freed. */
	char *(*mask)(const void *data, const char *text);
	const void *data;
};

enum junit_outcome {
	JUNIT_PASSED,
	JUNIT_FAILURE,
	JUNIT_ERROR,
};

struct junit_result {
	enum junit_outcome outcome;
	const char *message;	/* one line, unless it has passed */
	const char *report;
	uint64_t ns;
};

/* Exits if the file cannot be written. @junit must last until the close. */
void junit_open(struct junit *junit);
/* Returns the exit @status, or STATUS_FAILED for a pass that could not be written. */
int junit_close(const struct junit *junit, const struct junit_result *result, int status);

/* text.c: text that comes from users and their programs, and can hold any bytes. */

/* The length of the UTF-8 character at @text. If there is none: zero, and U+FFFD in @code. */
size_t text_decode(const char *text, uint32_t *code);

/* Likewise, but zero for a control character too. */
size_t text_printable(const char *text);

/* Add @text to the report, with \xHH for each byte that is not printable. */
void text_report(const char *text);

/* The same, but with newlines and tabs as they are, for the caller to free. */
char *text_visible(const char *text);

/* Printable words that bash reads back as they were. The caller frees the result. */
char *text_quote(const char *word);
char *text_command(char *const *words);

#endif /* TOOLS_OUTPUT_H */
