// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "phases.h"
#include "survey.h"
#include "table.h"

/* In ticks. */
#define MOST_TRACED	160000
#define SHORT_RUN	40000
#define SHORT_STRETCH	16384
#define EDGE		3072

#define MOST_LONG_STRETCHES	24
/* Of each thread, so many stretches at either end come before those in between. */
#define END_STRETCHES		6

struct choice {
	struct span span;
	uint64_t order;
};

struct choices {
	struct choice *at;
	size_t count;
};

static int compare_choices(const void *left, const void *right)
{
	const struct choice *a = left, *b = right;

	return COMPARE(a->order, b->order) ?: COMPARE(a->span.thread, b->span.thread) ?:
	       COMPARE(a->span.from, b->span.from);
}

/* The stretches that matter, best first. Returns their length in all. */
static uint64_t list_choices(const struct run *run, struct choices *choices)
{
	struct table totals = { 0 };
	uint64_t ticks = 0;

	list_for_each(stretch, &run->stretches) {
		if (!stretch_matters(run, stretch))
			continue;
		list_add(choices, { stretch->span, (*table_at(&totals, stretch->span.thread))++ });
		ticks += stretch->span.to - stretch->span.from;
	}
	list_for_each(choice, choices) {
		uint64_t after = table_get(&totals, choice->span.thread) - 1 - choice->order;

		choice->order = MIN(choice->order, after);
		if (choice->order >= END_STRETCHES)
			choice->order = mix(choice->span.thread, after) | END_STRETCHES;
	}
	table_free(&totals);
	list_sort(choices, compare_choices);
	return ticks;
}

bool survey(struct subject *subject, const struct run *run, struct spans *windows)
{
	struct spans long_ones = { 0 };
	struct choices choices = { 0 };
	uint64_t ticks = list_choices(run, &choices), traced = 0;

	list_for_each(choice, &choices) {
		struct span span = choice->span;

		if (traced >= MOST_TRACED)
			break;
		if (ticks <= SHORT_RUN || span.to - span.from <= SHORT_STRETCH) {
			list_add(windows, span);
			traced += span.to - span.from;
			continue;
		}
		list_add(windows, { span.thread, span.from, span.from + EDGE });
		list_add(windows, { span.thread, span.to - EDGE, span.to });
		traced += 2 * EDGE;
		if (long_ones.count < MOST_LONG_STRETCHES)
			list_add(&long_ones, { span.thread, span.from + EDGE, span.to - EDGE });
	}
	if (subject)
		phases_find(subject, run, &long_ones, windows);
	spans_merge(windows);
	list_free(&long_ones);
	list_free(&choices);
	return traced == ticks;
}
