/* SPDX-License-Identifier: GPL-2.0 */
/* How long a run may take before it counts as a hang. */
#ifndef EXPLORE_BUDGET_H
#define EXPLORE_BUDGET_H

#include <stdint.h>

struct limits {
	uint64_t ticks, switches;	/* a run that takes more is halted */
	uint64_t idle_ns;		/* one that only the outside can wake is stuck by then */
	uint64_t early_ns;		/* the longest sleep that may be cut short */
};

/* For the first run. @budget is the value of --budget, or zero. */
struct limits limits_at_first(uint64_t budget, uint64_t early_ns);

/* The others get so many times what one has taken, and some to spare. */
void limits_learn(struct limits *limits, uint64_t ticks, uint64_t switches);
void limits_learn_idle(struct limits *limits, uint64_t idle_ns);

#endif /* EXPLORE_BUDGET_H */
