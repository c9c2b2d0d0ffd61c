/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a PMU's counters to positions and values. Nothing here knows of threads, and all but the
 * rings also compiles in user space, for unit tests.
 */
#ifndef DETPMU_COUNT_H
#define DETPMU_COUNT_H

#include <linux/atomic.h>
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "pmu.h"

/* A position on a clock that is understood. */
struct detpmu_point {
	u64 count;
	u64 since;
};

/* An unknown @since is later than any other. */
static inline bool detpmu_before(struct detpmu_point a, struct detpmu_point b)
{
	return a.count < b.count || (a.count == b.count && a.since < b.since);
}

static inline bool detpmu_same(struct detpmu_point a, struct detpmu_point b)
{
	return a.count == b.count && a.since == b.since;
}

/*
 * Make the target @at absolute, for a thread that stands at @here, or with @passed is already on
 * its way from there. Returns -ERANGE if it cannot be reached.
 */
static inline int detpmu_place(struct detpmu_point *at, bool relative, struct detpmu_point here,
			       bool passed)
{
	if (at->count == DETPMU_FOREVER)
		return 0;
	if (relative) {
		if (!at->count && here.since == DETPMU_SINCE_UNKNOWN)
			return -ERANGE;
		at->since += at->count ? 0 : here.since;
		at->count += here.count;
	}
	if (at->count > DETPMU_MAX_COUNT || at->since > DETPMU_MAX_COUNT)
		return -ERANGE;
	return (passed ? detpmu_before(here, *at) : !detpmu_before(*at, here)) ? 0 : -ERANGE;
}

/* The first count past @now that is a whole number of intervals from @first, or DETPMU_FOREVER. */
static inline u64 detpmu_next_multiple(u64 first, u64 now, u64 interval)
{
	u64 next = first + (div64_u64(now - first, interval) + 1) * interval;

	return next > DETPMU_MAX_COUNT ? DETPMU_FOREVER : next;
}

/* How many of the ticks that are @left may pass before an interrupt; zero if all are stepped. */
static inline u32 detpmu_period(u64 left, u64 margin, bool exact, u32 min_period)
{
	if (exact)
		left = left > margin ? left - margin - 1 : 0;
	return left < min_period ? 0 : min_t(u64, left, DETPMU_MAX_PERIOD);
}

/* Until calibration has seen some interrupts. */
#define DETPMU_FIRST_MARGIN	16

/* What a session learns from its threads' interrupts. Both grow, in any context. */
struct detpmu_margin {
	atomic_t ticks;
	atomic_t max_skid;
};

/* group.c */
#define DETPMU_NO_SLOT	(-1)

/* What each of a thread's counters is for. */
struct detpmu_plan {
	u32 clock;			/* DETPMU_CLOCK_* */
	struct detpmu_layout layout;
	int traps;			/* the slot of DETPMU_EVENT_TRAPS, or DETPMU_NO_SLOT */
	int retries;			/* likewise, of DETPMU_EVENT_RETRIES */
	int successes;			/* and of DETPMU_EVENT_SUCCESSES */
	int errata;			/* and of DETPMU_EVENT_ERRATA */
	int witness;			/* and of a spare counter that repeats the clock's */
	u32 count;			/* the size of the group */
	u32 exact;			/* bit n is set if its event n should be exact */
	bool counts_more;		/* it has an event that needs a counter */
	struct detpmu_member {
		u16 type;		/* DETPMU_EVENT_* */
		s8 slot;		/* DETPMU_NO_SLOT for the clock's own instructions */
		bool less_traps;	/* as in struct detpmu_event_code */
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

/* What turns a thread's totals into its group's values. */
struct detpmu_group_state {
	u64 bias[DETPMU_MAX_EVENTS];	/* taken off each; while @paused, the value itself */
	u64 instructions;		/* of the programs before the last exec */
	u64 undone_branches;		/* counted, and then taken back */
	u32 doubts;			/* those from before the last exec */
	u32 inexact;			/* the set of DETPMU_EVENT_* that the module has upset */
	bool started;			/* the first position 0 has come */
	bool paused;			/* by DETPMU_PAUSE */
};

/* A thread's ways back to user mode since the last read, as software has counted them. */
struct detpmu_returns {
	u32 ordinary;
	u32 nmis;			/* counted as they come, so the last may be under way */
	bool in_nmi;			/* it may have been so at the last read */
};

/* One thread's counts. Used on its CPU with IRQs off, or by anyone once it has gone. */
struct detpmu_clock {
	/* Constant. */
	const struct detpmu_pmu *pmu;
	const struct detpmu_plan *plan;
	const struct detpmu_profile *profile;
	struct detpmu_margin *margin;
	bool on_branches;		/* it is the branch clock */

	struct detpmu_counters counters;
	bool loaded;			/* they are on the PMU */
	bool held;			/* in the kernel since they were read: they cannot move */
	bool audited;			/* and the driver has vouched for them since */
	struct detpmu_returns returns;
	u64 lead;			/* of the witness over the clock's counter */
	struct detpmu_point position;	/* as of the last update */
	u32 doubts;			/* DETPMU_DOUBT_* */
	u64 expected;			/* the compensated count that goes with @position */
	u64 retries;			/* the failed conditional stores before position 0 */
	u64 overflow_at;		/* the total at which an interrupt is due, or zero */
	u64 skid;			/* of the last overflow */
	struct detpmu_point previous;	/* the last position before an exec */
	u32 previous_doubts;
	struct detpmu_group_state group;
};

static inline u64 detpmu_total(const struct detpmu_clock *clock, int slot)
{
	return slot == DETPMU_NO_SLOT ? 0 : clock->counters.totals[slot];
}

static inline struct detpmu_position detpmu_export(const struct detpmu_clock *clock,
						   struct detpmu_point point)
{
	return (struct detpmu_position){ clock->plan->clock, 0, point.count, point.since };
}

/* The position after @count more instructions that are no branches. */
static inline struct detpmu_point detpmu_after(const struct detpmu_clock *clock, u32 count)
{
	struct detpmu_point point = clock->position;

	if (!clock->on_branches)
		point.count += count;
	else if (point.since != DETPMU_SINCE_UNKNOWN)
		point.since += count;
	return point;
}

/* An instruction has completed that is no part of the compensated count. */
static inline void detpmu_count_one(struct detpmu_clock *clock)
{
	clock->position = detpmu_after(clock, 1);
}

/* clock.c. Each of the last six follows a read. */
void detpmu_clock_init(struct detpmu_clock *clock, const struct detpmu_pmu *pmu,
		       const struct detpmu_plan *plan, const struct detpmu_profile *profile,
		       struct detpmu_margin *margin);
void detpmu_clock_load(struct detpmu_clock *clock);
void detpmu_clock_save(struct detpmu_clock *clock);
void detpmu_clock_read(struct detpmu_clock *clock);
void detpmu_clock_hold(struct detpmu_clock *clock);
void detpmu_clock_resume(struct detpmu_clock *clock);
void detpmu_clock_follow(struct detpmu_clock *clock);
void detpmu_clock_compare(struct detpmu_clock *clock);
void detpmu_clock_audit(struct detpmu_clock *clock);
void detpmu_clock_reset(struct detpmu_clock *clock);
bool detpmu_clock_arm(struct detpmu_clock *clock, u64 period);

/* values.c: likewise. */
void detpmu_values_start(struct detpmu_clock *clock);
void detpmu_values_get(const struct detpmu_clock *clock, struct detpmu_values *values, u32 ahead);
void detpmu_values_pause(struct detpmu_clock *clock, bool paused);
void detpmu_values_expose(struct detpmu_clock *clock);

/* buffer.c: the memory of a ring. */
struct vm_area_struct;

struct detpmu_buffer *detpmu_buffer_alloc(u32 size);
void detpmu_buffer_free(struct detpmu_buffer *buffer);
void *detpmu_buffer_start(const struct detpmu_buffer *buffer);
int detpmu_buffer_map(const struct detpmu_buffer *buffer, struct vm_area_struct *vma);

/* ring.c: the samples or steps that a session shares with its reader. */
struct wait_queue_head;

struct detpmu_ring_buffer *detpmu_ring_alloc(struct detpmu_sampling *config,
					     struct wait_queue_head *readers);
void detpmu_ring_free(struct detpmu_ring_buffer *ring);
int detpmu_ring_map(struct detpmu_ring_buffer *ring, struct vm_area_struct *vma);
bool detpmu_ring_is_ready(struct detpmu_ring_buffer *ring);
void *detpmu_ring_begin(struct detpmu_ring_buffer *ring);
void detpmu_ring_end(struct detpmu_ring_buffer *ring, const void *place, u64 missed);

#endif /* DETPMU_COUNT_H */
