// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "progress.h"
#include "quit.h"
#include "shrink.h"

#define MOST_RUNS	2000
/* For a failure that takes a whole budget to show. */
#define MOST_DEAR_RUNS	60
#define FEW		12	/* preemptions: worth more runs each */
#define DRIFT		2048	/* ticks by which a position may move when others are taken out */
#define MOST_ANCHORS	6
#define MOST_PASSES	3

/*
 * To be rid of a preemption, its slice is run to its end after so many other slices: at once, or
 * when its thread would have run next anyway, or somewhere in between.
 */
static const size_t delays[] = { 0, SIZE_MAX, 1, 2, 3, 4, 6, 9 };
#define PLAIN_DELAYS	2

struct shrinker {
	struct subject *subject;
	struct run *best;
	uint64_t last_run;	/* of the subject, that we may use */
	bool was_void;		/* the last attempt at taking some out */
};

static bool may_go_on(const struct shrinker *shrinker)
{
	return !quit_wanted() && shrinker->subject->runs < shrinker->last_run;
}

static void run_plan(struct shrinker *shrinker, const struct plan *plan, const struct watch *watch,
		     struct run *run)
{
	progress("detpmu: shrinking a failure; preemptions: %zu",
		 slices_preemptions(&shrinker->best->slices));
	*run = (struct run){ 0 };
	if (may_go_on(shrinker))
		subject_run(shrinker->subject, plan, watch, run);
}

/* If @run fails alike with at most @most preemptions, it changes places with the best. */
static bool adopt(struct shrinker *shrinker, struct run *run, size_t most)
{
	struct run old = *shrinker->best;

	if (!runs_end_alike(run, &old) || slices_preemptions(&run->slices) > most)
		return false;
	*shrinker->best = *run;
	*run = old;
	return true;
}

/* The first of @plan's preemptions that did not fall on its old instruction in @run. */
static struct slice *find_drifted(const struct plan *plan, const struct run *run)
{
	list_for_each(slice, &plan->slices) {
		bool hit = !slice_is_preempted(slice);

		list_for_each(ran, &run->slices)
			hit |= ran->thread == slice->thread && ran->to == slice->until &&
			       ran->pc == slice->pc;
		if (!hit)
			return slice;
	}
	return NULL;
}

/*
 * A thread takes more or fewer instructions to get somewhere when a lock is contended, or
 * when it is the first to call a function. Move @slice back onto its instruction, and that
 * thread's later preemptions along with it.
 */
static bool anchor(struct shrinker *shrinker, struct plan *plan, struct slice *slice)
{
	int64_t shift = INT64_MAX;
	struct watch watch = { 0 };
	uint64_t until = slice->until;
	struct plan ahead = { 0 };
	struct run run;

	spans_add_around(&watch.windows, slice->thread, until, DRIFT);
	plan_branch(&ahead, &plan->slices, slice - plan->slices.at, until + DRIFT, 0);
	run_plan(shrinker, &ahead, &watch, &run);
	list_for_each(access, &run.accesses) {
		int64_t distance = (int64_t)(access->count - until);

		if (access->pc == slice->pc && llabs(distance) < llabs(shift))
			shift = distance;
	}
	run_free(&run);
	plan_free(&ahead);
	list_free(&watch.windows);
	if (!shift || shift == INT64_MAX)
		return false;
	for (struct slice *later = slice; later <= list_last(&plan->slices); later++) {
		if (later->thread == slice->thread && slice_is_preempted(later))
			later->until += shift;
	}
	return true;
}

/* Take out @count preemptions, from the @first. A delay in between is for one alone. */
static void plan_without(const struct slices *slices, size_t first, size_t count, size_t delay,
			 struct plan *plan)
{
	struct slice delayed = { .until = DETPMU_FOREVER };
	size_t preemptions = 0, wait = SIZE_MAX;

	list_for_each(slice, slices) {
		if (!slice_is_preempted(slice) || preemptions++ - first >= count) {
			list_add(&plan->slices, *slice);
			wait--;
		} else {
			delayed.thread = slice->thread;
			wait = delay;
		}
		if (!wait)
			list_add(&plan->slices, delayed);
	}
}

static bool try_without(struct shrinker *shrinker, size_t first, size_t count, size_t delay,
			bool anchors)
{
	size_t preemptions = slices_preemptions(&shrinker->best->slices);
	struct plan plan = { 0 };
	bool better = false;

	plan_without(&shrinker->best->slices, first, count, delay, &plan);
	for (int tries = anchors ? MOST_ANCHORS : 1; tries--;) {
		struct slice *drifted;
		struct run run;

		run_plan(shrinker, &plan, NULL, &run);
		better = adopt(shrinker, &run, preemptions - 1);
		shrinker->was_void = !better && run.verdict == VERDICT_VOID;
		drifted = better || shrinker->was_void || !tries ? NULL : find_drifted(&plan, &run);
		run_free(&run);
		if (!drifted || !anchor(shrinker, &plan, drifted))
			break;
	}
	plan_free(&plan);
	return better;
}

/* Try each run of @size preemptions that begins at a multiple of @step, the last first. */
static bool remove_groups(struct shrinker *shrinker, size_t size, size_t step, bool anchors)
{
	bool progressed = false;

	for (size_t group = howmany(slices_preemptions(&shrinker->best->slices), step);
	     group-- && may_go_on(shrinker);) {
		const struct slices *slices = &shrinker->best->slices;

		if (group * step + (step == 1 ? size : 1) > slices_preemptions(slices))
			continue;
		for (size_t i = 0; i < (anchors && size == 1 ? ARRAY_SIZE(delays) : PLAIN_DELAYS);
		     i++) {
			if (i >= PLAIN_DELAYS &&
			    (shrinker->was_void || delays[i] + 2 >= slices->count))
				break;
			if (try_without(shrinker, group * step, size, delays[i], anchors)) {
				progressed = true;
				break;
			}
		}
	}
	return progressed;
}

static void remove_preemptions(struct shrinker *shrinker)
{
	const struct slices *slices = &shrinker->best->slices;

	for (size_t size = slices_preemptions(slices); size > 1; size = howmany(size, 2))
		remove_groups(shrinker, size, size, false);
	while (remove_groups(shrinker, 1, 1, slices_preemptions(slices) <= FEW) ||
	       (slices_preemptions(slices) <= FEW && remove_groups(shrinker, 2, 1, true)))
		continue;
}

static struct slice *nth_preemption(const struct slices *slices, size_t n)
{
	list_for_each(slice, slices) {
		if (slice_is_preempted(slice) && !n--)
			return slice;
	}
	return NULL;
}

/* Gallop back from the @n'th preemption until the failure goes, and then bisect. */
static bool move_back(struct shrinker *shrinker, size_t n)
{
	size_t preemptions = slices_preemptions(&shrinker->best->slices);
	uint64_t passes, fails, step = 1, at_first;
	struct plan plan = { 0 };
	struct slice *slice;

	list_append(&plan.slices, &shrinker->best->slices, shrinker->best->slices.count);
	slice = nth_preemption(&plan.slices, n);
	/* Any sooner it would be none, and a run that stops in its set-up has no snapshot. */
	passes = slice->alone > slice->from ? slice->alone - 1 : slice->from;
	fails = slice->until;
	at_first = fails;
	while (fails - passes > 1 && may_go_on(shrinker)) {
		struct run run;

		slice->until = fails - MIN(step, (fails - passes) / 2);
		run_plan(shrinker, &plan, NULL, &run);
		if (adopt(shrinker, &run, preemptions))
			fails = slice->until;
		else
			passes = slice->until;
		step = MIN(2 * step, fails);
		run_free(&run);
	}
	plan_free(&plan);
	slice = nth_preemption(&shrinker->best->slices, n);
	return !slice || slice->until != at_first;
}

static bool move_all_back(struct shrinker *shrinker)
{
	bool moved = false;

	for (size_t n = 0; n < slices_preemptions(&shrinker->best->slices) && may_go_on(shrinker);
	     n++)
		moved |= move_back(shrinker, n);
	return moved;
}

bool shrink(struct subject *subject, struct run *run)
{
	struct shrinker shrinker = {
		.subject = subject,
		.best = run,
		.last_run = subject->runs +
			    (run->verdict == VERDICT_BUDGET ? MOST_DEAR_RUNS : MOST_RUNS),
	};

	remove_preemptions(&shrinker);
	/* Moving one can make another needless, or free it to move. */
	for (int pass = 0; pass < MOST_PASSES; pass++) {
		if (!move_all_back(&shrinker) || slices_preemptions(&run->slices) < 2)
			break;
		remove_preemptions(&shrinker);
	}
	return may_go_on(&shrinker);
}
