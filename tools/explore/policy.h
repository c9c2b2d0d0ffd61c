/* SPDX-License-Identifier: GPL-2.0 */
/* The scheduler's policy for a search: it follows a plan, and notes what happens. */
#ifndef EXPLORE_POLICY_H
#define EXPLORE_POLICY_H

#include "run.h"

struct limits {
	uint64_t ticks, switches;	/* a run that takes more is halted */
	uint64_t idle_ns;		/* one that only the outside can wake is stuck by then */
	uint64_t early_ns;		/* the longest sleep that may be cut short */
};

struct policy;

/* Its data is from policy_open(). */
extern const struct detpmu_policy plan_policy;

/* Fills in @run as it goes, and sets its verdict if it is over its budget. */
struct policy *policy_open(const struct plan *plan, const struct watch *watch,
			 const struct limits *limits, struct run *run);
void policy_close(struct policy *policy);

#endif /* EXPLORE_POLICY_H */
