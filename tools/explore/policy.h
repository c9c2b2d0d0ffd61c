/* SPDX-License-Identifier: GPL-2.0 */
/* The scheduler's policy for a search: it follows a plan, and notes what happens. */
#ifndef EXPLORE_POLICY_H
#define EXPLORE_POLICY_H

#include "budget.h"
#include "run.h"

struct course;
struct policy;

/* Its data is from policy_open(). */
extern const struct detpmu_policy plan_policy;
bool policy_foresee(void *data, struct detpmu_sched *sched, uint64_t *cursor,
		    struct detpmu_turn *turn);

/*
 * Fills in @run as it goes, and sets its verdict if it is over its budget. Unless @course is NULL,
 * the run is a watched replay of that, which is left where the plan differs.
 */
struct policy *policy_open(const struct plan *plan, const struct course *course,
			   const struct watch *watch, const struct limits *limits, struct run *run);
/* Whether the run has yet to leave its course. */
bool policy_follows(const struct policy *policy);
void policy_close(struct policy *policy);

#endif /* EXPLORE_POLICY_H */
