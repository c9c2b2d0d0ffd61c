// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "plan.h"
#include "util.h"

size_t slices_preemptions(const struct slices *slices)
{
	size_t count = 0;

	list_for_each(slice, slices)
		count += slice_is_preempted(slice);
	return count;
}

void slices_last_preemptions(const struct slices *slices, size_t most, struct slices *cuts)
{
	size_t left = slices_preemptions(slices);

	list_for_each(slice, slices) {
		if (slice_is_preempted(slice) && left-- <= most)
			list_add(cuts, *slice);
	}
}

bool slices_are_same(const struct slices *a, const struct slices *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++) {
		if (a->at[i].thread != b->at[i].thread || a->at[i].to != b->at[i].to)
			return false;
	}
	return a->count == b->count;
}

void plan_branch(struct plan *plan, const struct slices *slices, size_t last, uint64_t count,
		 uint32_t rival)
{
	list_append(&plan->slices, slices, last);
	list_add(&plan->slices, { .thread = slices->at[last].thread, .until = count });
	if (rival)
		list_add(&plan->slices, { .thread = rival, .until = DETPMU_FOREVER });
}

void plan_free(struct plan *plan)
{
	list_free(&plan->slices);
	list_free(&plan->changes);
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->from, b->from);
}

void spans_sort(struct spans *spans)
{
	list_sort(spans, compare_spans);
}

void spans_merge(struct spans *spans)
{
	size_t kept = 0;

	spans_sort(spans);
	list_for_each(span, spans) {
		struct span *last = kept ? &spans->at[kept - 1] : NULL;

		if (last && last->thread == span->thread && span->from <= last->to)
			last->to = MAX(last->to, span->to);
		else
			spans->at[kept++] = *span;
	}
	spans->count = kept;
}

void spans_add_around(struct spans *spans, uint32_t thread, uint64_t count, uint64_t reach)
{
	list_add(spans, { thread, count - MIN(count, reach), count + reach });
}

const struct span *spans_next(const struct spans *spans, uint32_t thread, uint64_t count)
{
	size_t low = 0, high = spans->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct span *span = &spans->at[middle];

		if (span->thread < thread ||
		    (span->thread == thread && span->from < count && span->to <= count))
			low = middle + 1;
		else
			high = middle;
	}
	return low < spans->count && spans->at[low].thread == thread ? &spans->at[low] : NULL;
}
