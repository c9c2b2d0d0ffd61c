/* SPDX-License-Identifier: GPL-2.0 */
/* Placing a clock and a group of events on a PMU's counters. */
#ifndef DETPMU_GROUP_H
#define DETPMU_GROUP_H

#include "pmu/pmu.h"

#define DETPMU_NO_SLOT	(-1)

/**
 * struct detpmu_plan - what each of a thread's counters is for
 * @clock: DETPMU_CLOCK_*
 * @layout: the counters
 * @traps: the slot of DETPMU_EVENT_TRAPS, or DETPMU_NO_SLOT
 * @retries: likewise, of DETPMU_EVENT_RETRIES
 * @successes: likewise, of DETPMU_EVENT_SUCCESSES
 * @count: the size of the group
 * @exact: bit n is set if its event n should be exact
 * @counts_more: it has an event that needs a counter
 * @members: the group
 * @members.type: DETPMU_EVENT_*
 * @members.slot: DETPMU_NO_SLOT for instructions that the clock itself counts
 * @members.less_traps: as in struct detpmu_meaning
 */
struct detpmu_plan {
	u32 clock;
	struct detpmu_layout layout;
	int traps;
	int retries;
	int successes;
	u32 count;
	u32 exact;
	bool counts_more;
	struct detpmu_member {
		u16 type;
		s8 slot;
		bool less_traps;
	} members[DETPMU_MAX_EVENTS];
};

/* Returns -EINVAL if @group is malformed. */
int detpmu_group_check(struct detpmu_group *group);

/*
 * Fill in @plan, of which @clock and @layout.workarounds are set, without using
 * the counters in @held. @group may be NULL. Returns -EOPNOTSUPP if the PMU has no
 * such clock, -EBUSY if that does not fit, and -ENOSPC if an event is refused.
 */
int detpmu_plan_make(struct detpmu_plan *plan, const struct detpmu_pmu *pmu, u32 held,
		     struct detpmu_group *group);

#endif /* DETPMU_GROUP_H */
