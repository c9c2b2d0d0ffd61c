// SPDX-License-Identifier: GPL-2.0
#include <regex.h>
#include <stdio.h>

#include "symptom.h"

#define BEFORE	"Assertion `"
#define AFTER	"' failed."
/* Bytes before a report's key word that are looked at. */
#define LEAD	48

void symptom_find_assertion(const char *text, size_t length, char assertion[ASSERTION_SIZE])
{
	const char *end = text + length, *close;

	*assertion = '\0';
	while ((text = memmem(text, end - text, BEFORE, strlen(BEFORE)))) {
		text += strlen(BEFORE);
		close = memmem(text, end - text, AFTER, strlen(AFTER));
		if (!close)
			return;
		snprintf(assertion, ASSERTION_SIZE, "%.*s", (int)(close - text), text);
		text = close;
	}
}

/* Whether @word comes anywhere after a text that the regular expression @before matches. */
static bool has_after(const char *text, size_t length, const char *before, const char *word)
{
	const char *end = text + length, *at = memmem(text, length, word, strlen(word));
	regex_t expression;

	if (!at)
		return false;
	if (regcomp(&expression, before, REG_EXTENDED | REG_NOSUB))
		die("out of memory");
	for (; at; at = memmem(at + 1, end - at - 1, word, strlen(word))) {
		const char *start = at;
		char lead[LEAD + 1];

		while (start > text && at - start < LEAD && start[-1])
			start--;
		*(char *)mempcpy(lead, start, at - start) = '\0';
		if (!regexec(&expression, lead, 0, NULL, 0))
			break;
	}
	regfree(&expression);
	return at;
}

bool symptom_has_report(const char *text, size_t length)
{
	/* With colours, escape sequences follow the source's name. */
	return has_after(text, length, "(ERROR|WARNING): [A-Za-z]+$", "Sanitizer: ") ||
	       has_after(text, length, "(:[0-9]+:[0-9]+|<unknown>):(\033\\[[0-9;]+m)*$",
			 " runtime error: ") ||
	       has_after(text, length, "==\n$", "WARNING: DATA RACE\n");
}

bool symptoms_agree(const struct symptom *a, const struct symptom *b)
{
	if (a->verdict != b->verdict || a->code != b->code)
		return false;
	/* An assertion is the same one in whatever function it has been moved to. */
	if (*a->assertion || *b->assertion)
		return !strcmp(a->assertion, b->assertion) || (!*a->assertion && !*a->function);
	return !*a->function || !*b->function || !strcmp(a->function, b->function);
}
