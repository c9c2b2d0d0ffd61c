/* SPDX-License-Identifier: GPL-2.0 */
/* A plan says how to schedule one run. Its slices come first; the rest says how to go on. */
#ifndef EXPLORE_PLAN_H
#define EXPLORE_PLAN_H

#include <detpmu-sched.h>
#include <stdbool.h>

#include "util.h"

/* As a slice's thread: the @n'th of those that can run, leaving out the last to have run. */
#define ANY_RIVAL(n)	(0x80000000U | (n))

/*
 * A thread runs until it cannot go on, or is preempted. A slice is passed over if its
 * thread cannot run. No slice takes a thread past a preemption that a later one has for it.
 */
struct slice {
	uint32_t thread;
	uint64_t until;		/* the count at which it is preempted, or DETPMU_FOREVER */
	/* The rest is known once it has been run. */
	uint64_t from, to;
	uint64_t alone;		/* up to this count, no other thread could run */
	uint64_t pc;		/* at its end */
	uint32_t rivals;	/* who else could have had it, as from runq_rivals() */
	bool early;		/* its thread's sleep was cut short */
};

struct slices {
	struct slice *at;
	size_t count;
};

/* Counts from @from to just before @to. A single position has only @from. */
struct span {
	uint32_t thread;
	uint64_t from, to;
};

struct spans {
	struct span *at;
	size_t count;
};

/* Who runs when there is a choice. One that is preempted, yields or spins goes last. */
enum order {
	ORDER_OLDEST,
	ORDER_NEWEST,
	ORDER_RANKED,		/* by priorities drawn from the seed */
	ORDER_SHUFFLED,		/* drawn anew each time */
};

struct params {
	uint64_t seed;
	uint64_t quantum;	/* if not zero, preempt after 1 to 2 * @quantum ticks */
	enum order order;
	bool eager;		/* a thread that is made or woken, and comes first, runs at once */
	bool linger;		/* a thread that ends its process lets the others run first */
	bool early;		/* sleepers are chosen too */
	bool expire;		/* each is woken once before a preempted thread goes on */
};

struct custom_plan;
struct walk_plan;

struct plan {
	struct slices slices;
	struct params params;
	struct spans changes;	/* after the slices, preempt at these positions; sorted */
	const struct walk_plan *walk;	/* or NULL; it takes over in the last slice */
	const struct custom_plan *custom;	/* or NULL; it stands for all the above */
};

static inline bool slice_is_preempted(const struct slice *slice)
{
	return slice->until != DETPMU_FOREVER;
}

size_t slices_preemptions(const struct slices *slices);
/* Add the @most last of those that are preempted to @cuts, in their order. */
void slices_last_preemptions(const struct slices *slices, size_t most, struct slices *cuts);
bool slices_are_same(const struct slices *a, const struct slices *b);

/* Add @slices up to number @last, which is cut at @count, and then one for @rival, if not zero. */
void plan_branch(struct plan *plan, const struct slices *slices, size_t last, uint64_t count,
		 uint32_t rival);
void plan_free(struct plan *plan);

void spans_sort(struct spans *spans);
/* Sort them, and join those that overlap or touch. */
void spans_merge(struct spans *spans);
/* Add the counts within @reach of @count. */
void spans_add_around(struct spans *spans, uint32_t thread, uint64_t count, uint64_t reach);
/* Of sorted ones: @thread's first that begins at or after @count, or holds it. Or NULL. */
const struct span *spans_next(const struct spans *spans, uint32_t thread, uint64_t count);

#endif /* EXPLORE_PLAN_H */
