/* SPDX-License-Identifier: GPL-2.0 */
/*
 * JSON records in the report, one object a line. @key is NULL for a record
 * itself and for an element of an array. Keys are not escaped; values are.
 */
#ifndef JSON_H
#define JSON_H

#include <stdbool.h>
#include <stdint.h>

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

#endif /* JSON_H */
