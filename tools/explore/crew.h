/* SPDX-License-Identifier: GPL-2.0 */
/* Sharing a search's batches out among processes. What is found does not depend on how many. */
#ifndef EXPLORE_CREW_H
#define EXPLORE_CREW_H

#include "search.h"

/* The part of a search that is ours. */
struct share {
	uint64_t runs;		/* of the whole search */
	uint64_t shard, shards;	/* from 0 */
	unsigned int jobs;
};

struct tally {
	uint64_t runs;			/* that came to a verdict */
	uint64_t passed[NR_STRATEGIES];
	uint64_t executions;		/* by other processes, traces and retries included */
	struct losses losses;		/* likewise */
};

struct failure {
	uint64_t batch, index;
	enum strategy strategy;
	struct run run;		/* its verdict and its legs, and no more */
};

bool share_has(const struct share *share, const struct batch *batch);
/* How many of the runs up to and with @index it has. */
uint64_t share_count(const struct share *share, uint64_t index);

/* Search from batch @first, and add to @tally. Returns whether @failure has the earliest. */
bool crew_search(struct search *search, const struct share *share, uint64_t first,
		 struct tally *tally, struct failure *failure);

#endif /* EXPLORE_CREW_H */
