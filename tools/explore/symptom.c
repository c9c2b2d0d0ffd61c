// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "symptom.h"

#define BEFORE	"Assertion `"
#define AFTER	"' failed."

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

bool symptoms_agree(const struct symptom *a, const struct symptom *b)
{
	if (a->verdict != b->verdict || a->code != b->code)
		return false;
	/* An assertion is the same one in whatever function it has been moved to. */
	if (*a->assertion || *b->assertion)
		return !strcmp(a->assertion, b->assertion) || (!*a->assertion && !*a->function);
	return !*a->function || !*b->function || !strcmp(a->function, b->function);
}
