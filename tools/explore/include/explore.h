/* SPDX-License-Identifier: GPL-2.0 */
/* Searching for a schedule that makes a program fail. */
#ifndef EXPLORE_H
#define EXPLORE_H

#include "control.h"

/* The part of a search that is ours. */
struct shard {
	uint64_t runs;		/* of the whole search */
	uint64_t index, count;	/* from 0 */
	unsigned int jobs;
};

struct request {
	struct options options;
	struct shard shard;
	uint64_t seed, time_ns, budget, early_ns;
	bool compare;
};

/* Search, and report. Returns the exit status. */
int explore(const struct request *request);

#endif /* EXPLORE_H */
