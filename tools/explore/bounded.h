/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every schedule with no preemption, then every one with one, and so on. Those that differ only in
 * the order of independent instructions count as the same.
 */
#ifndef EXPLORE_BOUNDED_H
#define EXPLORE_BOUNDED_H

#include "subject.h"

/* All zeros at first. */
struct bounded {
	unsigned int covered;	/* all schedules with fewer preemptions than this have passed */
	bool exhaustive;	/* and there are no others */
	bool over;		/* it has no more runs to make */
	struct frontier *frontier;
};

/* Make the next run; it must not be over. @base is the search's first. */
void bounded_run(struct bounded *bounded, struct subject *subject, const struct run *base,
		 struct run *run);
void bounded_free(struct bounded *bounded);

#endif /* EXPLORE_BOUNDED_H */
