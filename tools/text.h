/* SPDX-License-Identifier: GPL-2.0 */
/* Text that comes from users and their programs, and can hold any bytes. */
#ifndef TEXT_H
#define TEXT_H

#include <stddef.h>
#include <stdint.h>

/* The length of the UTF-8 character at @text. If there is none: zero, and U+FFFD in @code. */
size_t text_decode(const char *text, uint32_t *code);

/* Likewise, but zero for a control character too. */
size_t text_printable(const char *text);

/* Add @text to the report, with \xHH for each byte that is not printable. */
void text_report(const char *text);

/* Printable words that bash reads back as they were. The caller frees the result. */
char *text_quote(const char *word);
char *text_command(char *const *words);

#endif /* TEXT_H */
