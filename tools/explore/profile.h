/* SPDX-License-Identifier: GPL-2.0 */
/* A run, traced as far as that is worth it, with the points at which to branch from it. */
#ifndef EXPLORE_PROFILE_H
#define EXPLORE_PROFILE_H

#include "points.h"
#include "subject.h"

struct profile {
	struct run run;
	struct points points;
	struct spans landmarks;
	bool whole;		/* all that matters was traced */
};

/* Repeat @run, traced. @windows are traced whatever the survey says, and are used up. */
bool profile_trace(struct subject *subject, const struct run *run, struct spans *windows,
		   struct run *traced);

/* @profile->run comes untraced, and is replaced. */
void profile_take(struct subject *subject, struct profile *profile, uint64_t seed);

/* The plan that follows @profile up to @point, and has the rival run there. */
void profile_branch(const struct profile *profile, const struct point *point, struct plan *plan);

void profile_free(struct profile *profile);

#endif /* EXPLORE_PROFILE_H */
