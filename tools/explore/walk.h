/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A walk draws who runs as it goes, with each thread stopped before each of its events. A thread's
 * chance is its share of the selected events that are still to come, so that all their orders are
 * about as likely (SURW). Among other events it goes by priorities, which are drawn anew after
 * each conflict (partial-order sampling).
 */
#ifndef EXPLORE_WALK_H
#define EXPLORE_WALK_H

#include "forecast.h"
#include "runq.h"

#define MOST_HOLDS	4

/* An event waits until it can follow a certain write, and then comes at once. */
struct hold {
	uint32_t thread;	/* or zero for none */
	uint64_t site;
	uint64_t skipped;	/* events of that thread and site that come before it */
	uint64_t writer;	/* the other's site */
	uint64_t writes;	/* how many there it waits for */
};

struct holds {
	struct hold at[MOST_HOLDS];
};

struct walk_plan {
	const struct forecast *forecast;
	const struct run *sample;	/* with the events of some run as its accesses */
	const struct access *selected;	/* those to the same word are; if NULL, all */
	struct holds holds;
};

struct walk;

struct walk *walk_open(const struct walk_plan *plan, const struct runq *runq);
/* Takes NULL. */
void walk_close(struct walk *walk);

/* @stretch begins, and has an anchor. */
void walk_anchor(struct walk *walk, const struct stretch *stretch);
/*
 * A thread stands before the instruction that @next describes. On the branch clock, that is only
 * the first of its tick.
 */
void walk_stand(struct walk *walk, const struct access *next, bool on_branches);
/* Whether @thread is to be preempted there. */
bool walk_preempts(struct walk *walk, uint32_t thread);
/* Who begins a slice, or zero to leave that to the run queue. */
uint32_t walk_pick(struct walk *walk);

/* The count after @count at which @thread is to stand next, or DETPMU_FOREVER. */
uint64_t walk_next_stop(struct walk *walk, uint32_t thread, uint64_t count);
/* The count up to which it is to be traced. */
uint64_t walk_reach(struct walk *walk, uint32_t thread);

#endif /* EXPLORE_WALK_H */
