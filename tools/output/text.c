// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"

size_t text_decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t value = bytes[0];
	size_t length;

	*code = value < 0x80 ? value : 0xfffd;
	if (value < 0xc0 || value >= 0xf8)
		return value < 0x80;

	length = 2 + (value >= 0xe0) + (value >= 0xf0);
	value &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code = value;
	return length;
}

size_t text_printable(const char *text)
{
	static const struct {
		uint32_t first, last;
	} hidden[] = {
		{ 0x00, 0x1f },
		{ 0x7f, 0x9f },
		/* These break a line, or make it read in another order. */
		{ 0x2028, 0x202e },
		{ 0x2066, 0x2069 },
		/* XML forbids these. */
		{ 0xfffe, 0xffff },
	};
	uint32_t code;
	size_t length = text_decode(text, &code);

	for (size_t i = 0; i < ARRAY_SIZE(hidden) && code >= hidden[i].first; i++) {
		if (code <= hidden[i].last)
			return 0;
	}
	return length;
}

void text_report(const char *text)
{
	while (*text) {
		size_t length = text_printable(text);

		if (!length)
			report_printf("\\x%02x", (unsigned char)*text++);
		while (length--)
			report_char(*text++);
	}
}

char *text_visible(const char *text)
{
	char *visible = allocated(calloc(strlen(text) + 1, sizeof("\\xff") - 1)), *end = visible;

	while (*text) {
		size_t length = *text == '\n' || *text == '\t' ? 1 : text_printable(text);

		if (length)
			end = mempcpy(end, text, length);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		text += length ?: 1;
	}
	return visible;
}

static bool all_printable(const char *text)
{
	while (text_printable(text))
		text += text_printable(text);
	return !*text;
}

static void put_escaped(FILE *out, const char *word)
{
	fputs("$'", out);
	while (*word) {
		size_t length = text_printable(word);

		if (*word == '\'' || *word == '\\')
			fputc('\\', out);
		if (length)
			fwrite(word, 1, length, out);
		else
			fprintf(out, "\\x%02x", (unsigned char)*word);
		word += length ?: 1;
	}
	fputc('\'', out);
}

static void put_quoted(FILE *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";

	if (*word && !word[strspn(word, plain)]) {
		fputs(word, out);
	} else if (all_printable(word)) {
		fputc('\'', out);
		for (; *word; word++) {
			if (*word == '\'')
				fputs("'\\'", out);
			fputc(*word, out);
		}
		fputc('\'', out);
	} else {
		put_escaped(out, word);
	}
}

char *text_command(char *const *words)
{
	char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	for (size_t i = 0; words[i]; i++) {
		if (i)
			fputc(' ', out);
		put_quoted(out, words[i]);
	}
	return allocated(fclose(out) ? NULL : text);
}

char *text_quote(const char *word)
{
	return text_command((char *const []){ (char *)word, NULL });
}
