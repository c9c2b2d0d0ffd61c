// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "phases.h"
#include "survey.h"
#include "table.h"

/* In ticks. */
#define MOST_TRACED	480000
#define SHORT_RUN	40000
#define SHORT_STRETCH	16384
#define SHORT_BUSY	131072
#define EDGE		3072
/* After so long a set-up, as a sanitizer's or an interpreter's, a thread too is slow to start. */
#define LONG_SET_UP	2000000
#define WIDE_EDGE	32768

#define MOST_LONG_STRETCHES	24
/* Of each thread, so many stretches at either end come before those in between. */
#define END_STRETCHES		6

struct choice {
	struct span span;
	uint64_t order;
	bool busy;		/* it is no set-up or clean-up by the first thread alone */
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
		list_add(choices, {
			.span = stretch->span,
			.order = (*table_at(&totals, stretch->span.thread))++,
			.busy = stretch->rivals || stretch->span.thread != DETPMU_FIRST_THREAD,
		});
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

static uint64_t edge_of(const struct run *run, const struct choice *choice)
{
	return choice->busy && run->lives.count > DETPMU_FIRST_THREAD + 1 &&
	       run->lives.at[DETPMU_FIRST_THREAD + 1].born > LONG_SET_UP ? WIDE_EDGE : EDGE;
}

bool survey(struct subject *subject, const struct run *run, struct spans *windows)
{
	struct spans long_ones = { 0 };
	struct choices choices = { 0 };
	uint64_t ticks = list_choices(run, &choices), traced = 0;

	list_for_each(choice, &choices) {
		uint64_t edge = edge_of(run, choice);
		struct span span = choice->span;

		if (traced >= MOST_TRACED)
			break;
		if (ticks <= SHORT_RUN ||
		    span.to - span.from <= (choice->busy ? SHORT_BUSY : SHORT_STRETCH)) {
			list_add(windows, span);
			traced += span.to - span.from;
			continue;
		}
		list_add(windows, { span.thread, span.from, span.from + edge });
		list_add(windows, { span.thread, span.to - edge, span.to });
		traced += 2 * edge;
		if (long_ones.count < MOST_LONG_STRETCHES)
			list_add(&long_ones, { span.thread, span.from + edge, span.to - edge });
	}
	if (subject)
		phases_find(subject, run, &long_ones, windows);
	spans_merge(windows);
	list_free(&long_ones);
	list_free(&choices);
	return traced == ticks;
}
