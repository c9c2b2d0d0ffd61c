// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "forecast.h"
#include "points.h"

#define MOST_GAPS	12

/* The latest distances from one anchor, in a ring. */
struct gaps {
	uint64_t ticks[MOST_GAPS];
	size_t count;
};

struct anchor {
	uint32_t thread;
	uint64_t count, key;
	size_t order;
	bool is_event;
};

static int compare_anchors(const void *left, const void *right)
{
	const struct anchor *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->count, b->count) ?:
	       COMPARE(a->order, b->order);
}

static void add_gap(struct forecast *forecast, uint64_t anchor, uint64_t ticks)
{
	uint64_t *number;
	struct gaps *gaps;

	if (forecast_next(forecast, anchor, ticks) == ticks)
		return;
	number = table_at(&forecast->index, anchor);
	if (!*number) {
		list_add(&forecast->gaps, { 0 });
		*number = forecast->gaps.count;
	}
	gaps = &forecast->gaps.at[*number - 1];
	gaps->ticks[gaps->count++ % MOST_GAPS] = ticks;
}

void forecast_learn(struct forecast *forecast, const struct run *run)
{
	DECLARE_LIST(struct anchor, anchors) = { 0 };

	points_find_sites(run, &forecast->sites);
	list_for_each(access, &run->accesses) {
		if (forecast_has(forecast, access))
			list_add(&anchors, { access->thread, access->count, access_anchor(access),
					     anchors.count, true });
	}
	list_for_each(stretch, &run->stretches) {
		if (stretch->anchor)
			list_add(&anchors, { stretch->span.thread, stretch->span.from,
					     stretch->anchor, anchors.count, false });
	}
	list_sort(&anchors, compare_anchors);
	for (size_t i = 1; i < anchors.count; i++) {
		const struct anchor *last = &anchors.at[i - 1], *next = &anchors.at[i];

		if (next->is_event && next->thread == last->thread && next->count > last->count)
			add_gap(forecast, last->key, next->count - last->count);
	}
	list_free(&anchors);
}

void forecast_free(struct forecast *forecast)
{
	table_free(&forecast->sites);
	table_free(&forecast->index);
	list_free(&forecast->gaps);
}

uint64_t forecast_next(const struct forecast *forecast, uint64_t anchor, uint64_t least)
{
	uint64_t number = table_get(&forecast->index, anchor), next = UINT64_MAX;
	const struct gaps *gaps = number ? &forecast->gaps.at[number - 1] : NULL;

	for (size_t i = 0; gaps && i < MIN(gaps->count, MOST_GAPS); i++) {
		if (gaps->ticks[i] >= least)
			next = MIN(next, gaps->ticks[i]);
	}
	return next;
}

uint64_t forecast_farthest(const struct forecast *forecast, uint64_t anchor, uint64_t limit)
{
	uint64_t farthest = 0, next;

	while ((next = forecast_next(forecast, anchor, farthest + 1)) < limit)
		farthest = next;
	return farthest;
}
