/* SPDX-License-Identifier: GPL-2.0 */
/* How a program fails, in terms that outlast a rebuild. */
#ifndef EXPLORE_SYMPTOM_H
#define EXPLORE_SYMPTOM_H

#include "place.h"

#define ASSERTION_SIZE	160

struct symptom {
	enum verdict verdict;
	int code;
	/* Each is empty if unknown. */
	char function[NAME_SIZE];	/* of the fault or the abort */
	char assertion[ASSERTION_SIZE];
	uint64_t ticks, switches;	/* VERDICT_BUDGET: what that was */
};

/* The expression of the last assertion that the C library reports in @text, or nothing. */
void symptom_find_assertion(const char *text, size_t length, char assertion[ASSERTION_SIZE]);

/* Whether @text has the report of a sanitizer, or of Go's race detector. */
bool symptom_has_report(const char *text, size_t length);

/* Whether @b is the failure @a, as far as that is known. */
bool symptoms_agree(const struct symptom *a, const struct symptom *b);

#endif /* EXPLORE_SYMPTOM_H */
