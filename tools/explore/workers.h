/* SPDX-License-Identifier: GPL-2.0 */
/* Sharing a search's batches out among processes. What is found does not depend on how many. */
#ifndef EXPLORE_WORKERS_H
#define EXPLORE_WORKERS_H

#include "explore.h"
#include "search.h"

struct tally {
	uint64_t runs;			/* that came to a verdict */
	uint64_t passed[NR_STRATEGIES];
	uint64_t executions;		/* by other processes, traces and retries included */
	struct losses losses;		/* likewise */
};

struct failure {
	uint64_t batch, index;
	enum strategy strategy;
	struct run run;		/* its verdict and its slices, and no more */
};

bool shard_has(const struct shard *shard, const struct batch *batch);
/* How many of the runs up to and with @index it has. */
uint64_t shard_runs(const struct shard *shard, uint64_t index);

/* Search from batch @first, and add to @tally. Returns whether @failure has the earliest. */
bool workers_search(struct search *search, const struct shard *shard, uint64_t first,
		 struct tally *tally, struct failure *failure);

#endif /* EXPLORE_WORKERS_H */
