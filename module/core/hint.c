// SPDX-License-Identifier: GPL-2.0
/*
 * Crossing the margin on a breakpoint at the target's address, in place of steps.
 *
 * A breakpoint is set in a park, and a hit costs more than a step trap, for whose
 * price several instructions can be done in software. So a thread takes a few steps
 * first, and their cost decides whether the breakpoint is set, and how often it may be hit.
 */
#include <linux/math64.h>
#include <linux/minmax.h>

#include "core.h"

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
	t->target.pc = 0;
	detpmu_arch_clear_hint(&t->arch);
}

/* After a step that has left the thread short of its target. Returns true if it must park. */
bool detpmu_hint_weigh(struct detpmu_thread *t)
{
	u64 left = t->target.at.count - t->clock.position.count;
	struct detpmu_hint *hint = &t->hint;

	/* Something else has made the thread step. */
	if (detpmu_arch_has_hint(&t->arch)) {
		detpmu_hint_drop(t);
		return true;
	}
	if (t->inside || t->cost.traps < TRIAL)
		return false;

	hint->stride = 1;
	if (t->shortcuts && !t->watched)
		hint->stride = max_t(u32, LEAST_STRIDE,
				     div64_u64(t->cost.steps * TRAP_COST,
					       t->cost.traps * TRAP_COST + t->cost.steps));
	if (left < (u64)SETUP_COST * hint->stride ||
	    !detpmu_arch_set_hint(&t->arch, detpmu_regs_of(t), t->target.pc)) {
		detpmu_hint_drop(t);
		return false;
	}
	detpmu_settle(t);
	hint->even_at = t->clock.position.count - (u64)SPARE_HITS * HIT_COST * hint->stride;
	return true;
}

/* The breakpoint was hit short of the target. Returns false if steps would be cheaper. */
bool detpmu_hint_pays(struct detpmu_thread *t)
{
	struct detpmu_hint *hint = &t->hint;

	hint->even_at += (u64)HIT_COST * hint->stride;
	return (s64)(t->clock.position.count - hint->even_at) >= 0;
}
