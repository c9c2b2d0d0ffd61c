/* SPDX-License-Identifier: GPL-2.0 */
/* A run under the user's own strategy. Each of its turns is one slice. */
#ifndef EXPLORE_CUSTOM_H
#define EXPLORE_CUSTOM_H

#include <detpmu-strategy.h>

#include "runq.h"

struct custom_plan {
	const struct detpmu_strategy *strategy;		/* or NULL */
	struct detpmu_trial trial;
};

struct custom;

/* From the value of --policy. Dies unless it can be used. */
void custom_load(const char *option, struct custom_plan *plan);
/* The file that @option names, for the caller to free. */
char *custom_path(const char *option);

struct custom *custom_open(const struct custom_plan *plan, const struct runq *runq);
/* Once the run has its verdict. Takes NULL. */
void custom_close(struct custom *custom);

/* Who begins a slice, or zero to leave that to the run queue. @first has waited longest. */
uint32_t custom_pick(struct custom *custom, uint32_t first);
/* Tell of any incident but DETPMU_REACHED. */
void custom_revise(struct custom *custom, uint32_t incident);
/* Where the slice is to be preempted. If that is due, the strategy is asked once more. */
uint64_t custom_until(struct custom *custom, bool has_rivals);
bool custom_traces(const struct custom *custom);
void custom_step(struct custom *custom, const struct detpmu_step *step,
		 const struct operand *operand);
void custom_end_slice(struct custom *custom, const struct detpmu_switch *change);

#endif /* EXPLORE_CUSTOM_H */
