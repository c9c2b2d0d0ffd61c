// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "record.h"

#define MOST_DEPTH	16

static bool take(const char **at, char wanted)
{
	*at += strspn(*at, " \t\r\n");
	if (**at != wanted)
		return false;
	*at += wanted != '\0';
	return true;
}

/* We write only ASCII and U+FFFD so, and that is what any other becomes. */
static bool take_escape(const char **at, FILE *out)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = **at ? strchr(letters, **at) : NULL;
	char digits[5] = "";
	unsigned long code;

	if (letter) {
		putc(meanings[letter - letters], out);
		++*at;
		return true;
	}
	if (**at != 'u' || strspn(*at + 1, "0123456789abcdefABCDEF") < 4)
		return false;
	code = strtoul(memcpy(digits, *at + 1, 4), NULL, 16);
	if (code && code < 0x80)
		putc((int)code, out);
	else
		fputs("\xef\xbf\xbd", out);
	*at += 5;
	return true;
}

/* From behind the opening quote. NULL if it is not whole. */
static char *take_string(const char **at)
{
	bool whole = true;
	char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	while (whole && **at != '"') {
		char c = **at;

		whole = (unsigned char)c >= ' ';
		*at += whole;
		if (c == '\\')
			whole = take_escape(at, out);
		else
			putc(c, out);
	}
	allocated(fclose(out) ? NULL : text);
	if (whole && take(at, '"'))
		return text;
	free(text);
	return NULL;
}

/* Keep @value, which is ours to free, unless @record is NULL. */
static void keep(struct record *record, const char *key, char *value)
{
	if (record)
		list_add(record, { allocated(strdup(key)), value });
	else
		free(value);
}

static bool take_value(const char **at, struct record *record, const char *key, int depth);

/* From behind the opening brace. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it */
static bool take_members(const char **at, struct record *record, int depth)
{
	if (take(at, '}'))
		return true;
	do {
		char *key = take(at, '"') ? take_string(at) : NULL;
		bool whole = key && take(at, ':') && take_value(at, record, key, depth);

		free(key);
		if (!whole)
			return false;
	} while (take(at, ','));
	return take(at, '}');
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool take_value(const char **at, struct record *record, const char *key, int depth)
{
	size_t length;

	if (depth == MOST_DEPTH)
		return false;
	if (take(at, '{'))
		return take_members(at, NULL, depth + 1);
	if (take(at, '[')) {
		if (take(at, ']'))
			return true;
		do {
			if (!take_value(at, record, key, depth + 1))
				return false;
		} while (take(at, ','));
		return take(at, ']');
	}
	if (take(at, '"')) {
		char *text = take_string(at);

		if (!text)
			return false;
		keep(record, key, text);
		return true;
	}
	length = strspn(*at, "0123456789+-.Eaeflnrstu");
	keep(record, key, strncmp(*at, "null", 4) != 0 ? allocated(strndup(*at, length)) : NULL);
	*at += length;
	return length;
}

bool record_parse(struct record *record, const char *line)
{
	*record = (struct record){ 0 };
	return take(&line, '{') && take_members(&line, record, 0) && take(&line, '\0');
}

void record_free(struct record *record)
{
	list_for_each(member, record) {
		free(member->key);
		free(member->value);
	}
	list_free(record);
}

const char *record_get(const struct record *record, const char *key)
{
	list_for_each(member, record) {
		if (!strcmp(member->key, key))
			return member->value;
	}
	return NULL;
}

bool record_has(const struct record *record, const char *key, const char *value)
{
	list_for_each(member, record) {
		if (member->value && !strcmp(member->value, value) && !strcmp(member->key, key))
			return true;
	}
	return false;
}
