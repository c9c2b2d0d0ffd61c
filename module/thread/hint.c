// SPDX-License-Identifier: GPL-2.0
/*
 * Crossing the margin on a breakpoint at the target's address, in place of steps.
 *
 * A breakpoint is set in a park, and a hit costs more than a step trap, for whose
 * price several instructions can be done in software. So a thread takes a few steps
 * first, and their cost decides whether the breakpoint is set, and how often it may be hit.
 */
#include "internal.h"

/* In step traps: the trial, setting and clearing the breakpoint, and one hit. */
#define TRIAL		2
#define SETUP_COST	24
#define HIT_COST	2
/* Hits that may come early, since the loop that they are in may be short. */
#define SPARE_HITS	4
/* The shortcuts that cost as much as a trap, and the stride that code seldom stays below. */
#define TRAP_COST	9
#define LEAST_STRIDE	6U

/* The breakpoint goes in the next park. */
void detpmu_hint_drop(struct detpmu_thread *t)
{
	t->run.target.pc = 0;
	detpmu_arch_clear_hint(&t->arch);
}

/* After a step that has left the thread short of its target. Returns true if it must park. */
bool detpmu_hint_consider(struct detpmu_thread *t)
{
	u64 left = t->run.target.at.count - t->clock.position.count;
	struct detpmu_approach *run = &t->run;
	u32 stride = 1;

	/* Something else has made the thread step. */
	if (detpmu_arch_has_hint(&t->arch)) {
		detpmu_hint_drop(t);
		return true;
	}
	if (run->inside || run->cost.traps < TRIAL)
		return false;

	if (run->shortcuts && !run->perf_counts)
		stride = max_t(u32, LEAST_STRIDE,
			       div64_u64(run->cost.steps * TRAP_COST,
					 run->cost.traps * TRAP_COST + run->cost.steps));
	if (left < (u64)SETUP_COST * stride ||
	    !detpmu_arch_set_hint(&t->arch, detpmu_regs_of(t), run->target.pc)) {
		detpmu_hint_drop(t);
		return false;
	}
	detpmu_end_stepping(t);
	run->hint_stride = stride;
	run->hint_even_at = t->clock.position.count - (u64)SPARE_HITS * HIT_COST * stride;
	return true;
}

/* The breakpoint was hit short of the target. Returns false if steps would be cheaper. */
bool detpmu_hint_pays(struct detpmu_thread *t)
{
	t->run.hint_even_at += (u64)HIT_COST * t->run.hint_stride;
	return (s64)(t->clock.position.count - t->run.hint_even_at) >= 0;
}
