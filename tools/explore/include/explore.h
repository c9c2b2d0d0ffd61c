/* SPDX-License-Identifier: GPL-2.0 */
/* Searching for a schedule that makes a program fail, and explaining one that does. */
#ifndef EXPLORE_H
#define EXPLORE_H

#include "control.h"

#define DEFAULT_EARLY_NS	1000000000

/* The part of a search that is ours. */
struct shard {
	uint64_t runs;		/* of the whole search */
	uint64_t index, count;	/* from 0 */
	unsigned int jobs;
	bool given;		/* with --shard, so the summary has what a merge needs */
};

struct request {
	struct options options;
	struct shard shard;
	const char *junit;	/* the file, or NULL */
	uint64_t seed, time_ns, budget, early_ns;
	bool compare, no_snapshot;
	const char *policy;	/* the value of --policy, or NULL */
	const char *like;	/* the schedule whose places come first, or NULL */
};

/* Search, and report. Returns the exit status. */
int explore(const struct request *request);

/* Likewise for the schedule that the options name. @inputs is the value of --inputs, or NULL. */
int explain_schedule(const struct request *request, const char *inputs);

#endif /* EXPLORE_H */
