// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "debuginfo.h"
#include "util.h"

#define RUST_HASH_MARK		"::h"
#define RUST_HASH_DIGITS	16

/* From the C++ ABI, which has no header for C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

/* Returns the length of the escape at @text, or zero if there is none. */
static size_t rust_escape(const char *text, char *meaning)
{
	static const char *const names[] = {
		"$SP$", "$BP$", "$RF$", "$LT$", "$GT$", "$LP$", "$RP$", "$C$",
	};
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		*meaning = "@*&<>(),"[i];
		if (!strncmp(text, names[i], strlen(names[i])))
			return strlen(names[i]);
	}
	if (strncmp(text, "$u", 2) != 0)
		return 0;
	*meaning = (char)strtoul(text + 2, &end, 16);
	return end == text + 4 && *end == '$' && *meaning >= ' ' ? 5 : 0;
}

/* Rust's names pass for those of C++, with escapes, and a hash that another build may change. */
static void tidy_rust(char *name)
{
	size_t length = strlen(name), tail = strlen(RUST_HASH_MARK) + RUST_HASH_DIGITS;
	const char *at = name;
	char *out = name;

	if (length <= tail ||
	    strncmp(name + length - tail, RUST_HASH_MARK, strlen(RUST_HASH_MARK)) != 0 ||
	    strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") != RUST_HASH_DIGITS)
		return;
	name[length - tail] = '\0';
	while (*at) {
		char meaning;
		size_t escape = rust_escape(at, &meaning);

		if (escape) {
			*out++ = meaning;
			at += escape;
		} else if (!strncmp(at, "..", 2)) {
			out = mempcpy(out, "::", 2);
			at += 2;
		} else if (!strncmp(at, "_$", 2) && (out == name || out[-1] == ':')) {
			at++;
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
}

char *demangle(const char *symbol)
{
	char *name, *plain = NULL;

	if (!symbol)
		return NULL;
	name = allocated(strndup(symbol, strcspn(symbol, "@")));
	if (!strncmp(name, "_Z", 2))
		plain = __cxa_demangle(name, NULL, NULL, NULL);
	if (!plain)
		return name;
	free(name);
	tidy_rust(plain);
	return plain;
}
