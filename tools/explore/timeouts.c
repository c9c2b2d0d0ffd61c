// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "survey.h"
#include "table.h"
#include "timeouts.h"

/* In ticks. A program with fewer contested ones has no interpreter. */
#define LEAST_CONTESTED	8192
#define LONGEST_WAKING	4096
#define MOST_TRACED	131072

#define PROBE_CHANGES	4
#define MOST_POINTS	600

static int compare_lengths(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(b->to - b->from, a->to - a->from) ?: COMPARE(a->thread, b->thread) ?:
	       COMPARE(a->from, b->from);
}

/* Preempt in the middle of the longest stretches, and let timeouts run out meanwhile. */
static void plan_probe(const struct run *base, struct plan *plan)
{
	*plan = (struct plan){ .params = base->params };
	plan->params.expire = true;
	list_for_each(stretch, &base->stretches) {
		if (stretch_matters(base, stretch) && stretch->rivals)
			list_add(&plan->changes, stretch->span);
	}
	list_sort(&plan->changes, compare_lengths);
	plan->changes.count = MIN(plan->changes.count, PROBE_CHANGES);
	list_for_each(change, &plan->changes)
		*change = (struct span){ change->thread, (change->from + change->to) / 2, 0 };
	spans_sort(&plan->changes);
}

/* Note who has written each word, in a slice that a timeout began and that soon blocked again. */
static void find_flags(const struct run *run, struct table *flags)
{
	list_for_each(access, &run->accesses) {
		const struct slice *slice = &run->slices.at[access->slice];

		if (slice->early && !slice_is_preempted(slice) &&
		    slice->to - slice->from < LONGEST_WAKING && !access->in_runtime &&
		    !access->on_stack && access_writes(access))
			*table_at(flags, access_word(access)) = true;
	}
}

static int compare_costs(const void *left, const void *right)
{
	const struct timeout *a = left, *b = right;

	return COMPARE(a->cost, b->cost) ?: COMPARE(a->base, b->base) ?:
	       COMPARE(a->access, b->access);
}

/*
 * A thread that begins late has few left to race with, and so has a base that comes late. Within a
 * thread the order is random, since a window often holds several reads.
 */
static void add_reads(struct search *search, const struct profile *base, uint64_t weight,
		      const struct table *flags)
{
	struct table weights = { 0 }, totals = { 0 };
	size_t first = search->timeouts.count;

	list_for_each(access, &base->run.accesses) {
		if (access->in_runtime || access->touch != TOUCH_READ || !access->contested ||
		    !table_get(flags, access_word(access)))
			continue;
		list_add(&search->timeouts, { .base = base, .access = access });
		if (!(*table_at(&totals, access->thread))++)
			*table_at(&weights, access->thread) = weight++;
	}
	for (size_t i = first; i < search->timeouts.count; i++) {
		struct timeout *timeout = &search->timeouts.at[i];
		uint32_t thread = timeout->access->thread;

		timeout->cost = (1 + mix(search->seed, i) % table_get(&totals, thread)) *
				table_get(&weights, thread);
	}
	table_free(&weights);
	table_free(&totals);
}

void timeouts_find(struct search *search)
{
	struct watch watch = { .head = LONGEST_WAKING, .most = MOST_TRACED };
	struct table flags = { 0 };
	uint64_t weight = 1;
	struct plan plan;
	struct run run;

	if (search->contested < LEAST_CONTESTED || !search->bases[0].run.threaded)
		return;
	plan_probe(&search->bases[0].run, &plan);
	subject_run(search->subject, &plan, &watch, &run);
	/* A failure counts when it comes again, as a run of the search. */
	if (run_failed(&run)) {
		search->subject->losses.failures--;
		list_add(&search->timeouts, { 0 });
	}
	find_flags(&run, &flags);
	for (size_t i = 0; i < NR_BASES; i++, weight *= 3)
		add_reads(search, &search->bases[i], weight, &flags);
	list_sort(&search->timeouts, compare_costs);
	search->timeouts.count = MIN(search->timeouts.count, MOST_POINTS);
	table_free(&flags);
	run_free(&run);
	plan_free(&plan);
}

void timeouts_plan(const struct search *search, size_t n, struct plan *plan)
{
	const struct timeout *timeout = &search->timeouts.at[n];

	if (!timeout->base) {
		plan_probe(&search->bases[0].run, plan);
		return;
	}
	*plan = (struct plan){ .params = timeout->base->run.params };
	plan->params.expire = true;
	plan_branch(plan, &timeout->base->run.slices, timeout->access->slice,
		    timeout->access->count, 0);
}
