/* SPDX-License-Identifier: GPL-2.0 */
/* Reading back one of our own JSON records. */
#ifndef MERGE_RECORD_H
#define MERGE_RECORD_H

#include "util.h"

/* An array gives one for each element. What is in a nested object is left out. */
struct member {
	char *key;
	char *value;	/* a string's contents, or a number, "true" or "false"; NULL for null */
};

struct record {
	struct member *at;
	size_t count;
};

/* Returns whether @line is one whole object. @record is to be freed either way. */
bool record_parse(struct record *record, const char *line);
void record_free(struct record *record);

/* The first value of @key, or NULL. */
const char *record_get(const struct record *record, const char *key);
/* Whether any value of @key is @value. */
bool record_has(const struct record *record, const char *key, const char *value);

#endif /* MERGE_RECORD_H */
