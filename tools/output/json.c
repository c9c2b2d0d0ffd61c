// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

#include "output.h"

static unsigned int depth;
static bool needs_comma;

static void start_value(const char *key)
{
	if (needs_comma)
		report_char(',');
	needs_comma = true;
	if (key) {
		report_char('"');
		report_text(key);
		report_text("\":");
	}
}

static void enter(const char *key, const char *bracket)
{
	start_value(key);
	report_text(bracket);
	needs_comma = false;
	depth++;
}

static void leave(const char *bracket)
{
	report_text(bracket);
	needs_comma = --depth > 0;
	if (!depth) {
		report_char('\n');
		report_flush();
	}
}

void json_object(const char *key)
{
	enter(key, "{");
}

void json_object_end(void)
{
	leave("}");
}

void json_array(const char *key)
{
	enter(key, "[");
}

void json_array_end(void)
{
	leave("]");
}

void json_string(const char *key, const char *value)
{
	start_value(key);
	if (!value) {
		report_text("null");
		return;
	}
	report_char('"');
	while (*value) {
		uint32_t code;
		size_t length = text_decode(value, &code);

		if (code < ' ' || code == '"' || code == '\\' || !length)
			report_printf("\\u%04x", (unsigned int)code);
		else
			for (size_t i = 0; i < length; i++)
				report_char(value[i]);
		value += length ?: 1;
	}
	report_char('"');
}

void json_unsigned(const char *key, uint64_t value)
{
	start_value(key);
	report_decimal(value);
}

void json_count(const char *key, uint64_t value)
{
	if (value == UINT64_MAX)
		json_string(key, NULL);
	else
		json_unsigned(key, value);
}

void json_signed(const char *key, int64_t value)
{
	start_value(key);
	if (value < 0)
		report_char('-');
	report_decimal(value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_thousandths(const char *key, uint64_t value)
{
	json_unsigned(key, value / 1000);
	report_char('.');
	for (unsigned int place = 100; place; place /= 10)
		report_char((char)('0' + value / place % 10));
}

void json_hex(const char *key, uint64_t value)
{
	start_value(key);
	report_char('"');
	report_hex(value, 1);
	report_char('"');
}

void json_bool(const char *key, bool value)
{
	start_value(key);
	report_text(value ? "true" : "false");
}
