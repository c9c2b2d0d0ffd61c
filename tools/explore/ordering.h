/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What keeps two accesses of a run apart: a thread's creation, a join, or a lock. These are
 * inferred from the trace alone, and serve only to rank preemptions.
 */
#ifndef EXPLORE_ORDERING_H
#define EXPLORE_ORDERING_H

#include "run.h"

struct guard {
	uint64_t locks;		/* that were held, as a Bloom filter */
	bool releases;		/* it is the atomic that lets one go */
	bool internal;		/* to the C library's record of a thread */
};

struct ordering {
	const struct run *run;
	struct guard *guards;	/* for each access */
	struct span *joins;	/* by thread number: who joined it, and at what count */
};

void ordering_find(struct ordering *ordering, const struct run *run);
void ordering_free(struct ordering *ordering);

/* No schedule has @later come first. */
bool ordering_is_fixed(const struct ordering *ordering, const struct access *earlier,
		       const struct access *later);

static inline struct guard *ordering_guard(const struct ordering *ordering,
					   const struct access *access)
{
	return &ordering->guards[access - ordering->run->accesses.at];
}

#endif /* EXPLORE_ORDERING_H */
