/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A search is a numbered sequence of runs, fixed by its seed. It falls into batches that
 * depend only on the base runs, so that any process can take any batch but a bounded one.
 */
#ifndef EXPLORE_SEARCH_H
#define EXPLORE_SEARCH_H

#include "bounded.h"
#include "custom.h"
#include "profile.h"

#define NR_BASES	4

enum strategy {
	STRATEGY_BASE,		/* no preemption, in one of a few orders */
	STRATEGY_RACES,		/* one preemption, at each point of each base in turn */
	STRATEGY_POSITIONS,	/* one preemption, at each position of the first base in turn */
	STRATEGY_TIMEOUTS,	/* one preemption, in which timeouts run out */
	STRATEGY_PCT,
	STRATEGY_CONVOY,	/* each thread is preempted at the same site */
	STRATEGY_WALK,		/* a random switch at some of the points */
	STRATEGY_QUANTA,
	STRATEGY_GUIDED,
	STRATEGY_UNIFORM,	/* a walk from event to event */
	STRATEGY_READS_FROM,	/* one in which some wait for certain writes */
	STRATEGY_BOUNDED,
	STRATEGY_LIKE,		/* as in another schedule */
	STRATEGY_CUSTOM,	/* the user's own, in place of all but the first */
	NR_STRATEGIES,
};

struct base_point {
	const struct profile *base;
	const struct point *point;
	uint64_t key;		/* what its list is sorted by */
};

struct base_points {
	struct base_point *at;
	size_t count;
};

/* A read at which a timeout can take effect. All zeros stands for the run that found these. */
struct timeout {
	const struct profile *base;
	const struct access *access;
	uint64_t cost;
};

struct search {
	struct subject *subject;
	uint64_t seed;
	struct custom_plan custom;
	bool prepared;
	struct profile bases[NR_BASES];	/* one that is the same as an earlier has no points */
	struct base_points races;	/* cheapest first */
	struct base_points by_site;	/* the likelier of those */
	DECLARE_LIST(struct timeout, timeouts);	/* cheapest first */
	uint64_t sites;
	uint64_t contested;		/* ticks of the first base at which another could run */
	uint64_t positions;		/* the same, times the number of others */
	struct bounded bounded;
};

enum batch_kind {
	BATCH_SINGLE,		/* one run */
	BATCH_GUIDED,
	BATCH_BOUNDED,		/* goes on from the last of its kind, so one process has them all */
	NR_BATCH_KINDS,
};

struct batch {
	uint64_t number;
	enum batch_kind kind;
	uint64_t ordinal;	/* among those of its kind */
	uint64_t first, runs;
};

/* Each run is handed to this. Returns whether to go on. */
typedef bool (*search_sink_t)(void *data, uint64_t index, enum strategy strategy, struct run *run);

const char *strategy_name(enum strategy strategy);

/* Run base number @index. They are the search's first runs, and each process needs them all. */
void search_run_base(struct search *search, unsigned int index);
/* Trace the bases that have passed. */
void search_prepare(struct search *search);
void search_free(struct search *search);

struct batch search_batch(uint64_t number);
/* Which of @shards, from 0, has @batch. */
uint64_t search_shard_of(const struct batch *batch, uint64_t shards);
void search_run_batch(struct search *search, const struct batch *batch, search_sink_t sink,
		      void *data);

#endif /* EXPLORE_SEARCH_H */
