/* SPDX-License-Identifier: GPL-2.0 */
/* Where in a traced run a preemption can matter: before an access that a later one races with. */
#ifndef EXPLORE_POINTS_H
#define EXPLORE_POINTS_H

#include "run.h"
#include "table.h"

/* How much less likely each kind is to matter than the first. */
enum tier {
	TIER_RACE = 1,		/* between the program's accesses, or for a lock */
	TIER_CALL = 4,		/* a system call, or another use of the run-time support */
	TIER_GUARDED = 16,	/* under a lock, or just after a race */
	TIER_INNER = 48,	/* within the run-time support */
};

struct point {
	uint32_t thread, slice;
	uint64_t count;
	uint32_t rival;		/* the thread that has the later access, or ANY_RIVAL(0) */
	uint32_t occurrence;	/* of @site in this thread */
	uint64_t site;
	uint64_t pair;		/* a hash of both sites */
	enum tier tier;
	uint64_t cost;		/* each pair's best occurrence comes before any second */
};

struct points {
	struct point *at;
	size_t count;
};

/*
 * Find those that come after @run's first @skipped slices, cheapest first; @seed breaks ties.
 * Add to @landmarks the windows that hold the races, for tracing other schedules.
 */
void points_find(const struct run *run, size_t skipped, uint64_t seed, struct points *points,
		 struct spans *landmarks);

/* Add the site of each access that is on either side of a likely race, or takes a lock. */
void points_find_sites(const struct run *run, struct table *sites);

#endif /* EXPLORE_POINTS_H */
