// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's position, from its hardware counts.
 *
 * The compensated count (events less weighted traps) moves by one for each
 * ordinary tick. Whoever knows of an exception to that changes
 * clock->position, clock->expected or both; the rest of the difference between
 * the compensated count and clock->expected is then the thread's progress.
 */
#include <linux/bits.h>
#include <linux/lockdep.h>

#include "count.h"

static u64 ticks(const struct detpmu_clock *clock)
{
	return clock->counters.totals[DETPMU_CLOCK_SLOT];
}

static u64 compensated(const struct detpmu_clock *clock)
{
	return ticks(clock) -
	       (s64)clock->profile->trap_weight * detpmu_total(clock, clock->plan->traps);
}

static u64 retries(const struct detpmu_clock *clock)
{
	const struct detpmu_plan *plan = clock->plan;

	return detpmu_total(clock, plan->retries) - detpmu_total(clock, plan->successes);
}

static void check_core_type(struct detpmu_clock *clock)
{
	u32 proven = clock->profile->core_types;

	if (clock->pmu->counts && !(proven & BIT(clock->counters.core_type)))
		clock->doubts |= DETPMU_DOUBT_UNCALIBRATED;
}

static void raise_to(atomic_t *value, int floor)
{
	int old = atomic_read(value);

	while (old < floor && !atomic_try_cmpxchg(value, &old, floor))
		;
}

/* Keep the margin half as large again as any skid. Safe in an NMI. */
static void check_overflow(struct detpmu_clock *clock)
{
	u32 seen;

	if (!clock->overflow_at || ticks(clock) < clock->overflow_at)
		return;
	clock->skid = ticks(clock) - clock->overflow_at;
	clock->overflow_at = 0;

	seen = min_t(u64, clock->skid, DETPMU_MAX_LEARNED_MARGIN);
	raise_to(&clock->margin->max_skid, seen);
	raise_to(&clock->margin->ticks,
		 min(seen + seen / 2 + DETPMU_FIRST_MARGIN, DETPMU_MAX_LEARNED_MARGIN));
}

/* @clock is all zero, and the rest outlive it. */
void detpmu_clock_init(struct detpmu_clock *clock, const struct detpmu_pmu *pmu,
		       const struct detpmu_plan *plan, const struct detpmu_profile *profile,
		       struct detpmu_margin *margin)
{
	clock->pmu = pmu;
	clock->plan = plan;
	clock->profile = profile;
	clock->margin = margin;
	clock->on_branches = plan->clock == DETPMU_CLOCK_BRANCHES;
	clock->counters.layout = &plan->layout;
}

void detpmu_clock_load(struct detpmu_clock *clock)
{
	u64 period = clock->overflow_at ? clock->overflow_at - ticks(clock) : 0;

	lockdep_assert_irqs_disabled();
	if (period < clock->pmu->min_period) {
		clock->overflow_at = 0;
		period = DETPMU_MAX_PERIOD;
	}
	clock->pmu->load(&clock->counters, period);
	check_core_type(clock);
}

void detpmu_clock_save(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	if (!clock->pmu->intact(&clock->counters))
		clock->doubts |= DETPMU_DOUBT_LOST;
	clock->pmu->save(&clock->counters);
	check_overflow(clock);
}

void detpmu_clock_read(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	clock->pmu->read(&clock->counters);
	check_overflow(clock);
}

/*
 * A session chooses its own weights, and wrong ones can send the clock backwards.
 * It must not wrap, for a position of DETPMU_FOREVER would reach every target.
 */
static void check_wrap(struct detpmu_clock *clock)
{
	if (unlikely(clock->position.count > DETPMU_MAX_COUNT)) {
		clock->position.count = 0;
		clock->doubts |= DETPMU_DOUBT_MISMATCH;
	}
}

/* Move the position by what the hardware has counted. */
void detpmu_clock_follow(struct detpmu_clock *clock)
{
	u64 count = compensated(clock);

	if (clock->pmu->counts)
		clock->position.count += count - clock->expected;
	clock->expected = count;
	check_wrap(clock);
}

/* The position came from stepping, and the hardware must agree. */
void detpmu_clock_compare(struct detpmu_clock *clock)
{
	u64 count = compensated(clock);

	if (clock->pmu->counts && count != clock->expected)
		clock->doubts |= DETPMU_DOUBT_MISMATCH;
	clock->expected = count;
	check_wrap(clock);
}

/* Before a position is reported. */
void detpmu_clock_audit(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	if (!clock->pmu->intact(&clock->counters))
		clock->doubts |= DETPMU_DOUBT_LOST;
	if (retries(clock) != clock->retries)
		clock->doubts |= DETPMU_DOUBT_RETRY;
}

/* This is position 0. */
void detpmu_clock_reset(struct detpmu_clock *clock)
{
	clock->position = (struct detpmu_point){};
	clock->expected = compensated(clock);
	clock->retries = retries(clock);
	clock->doubts = 0;
	check_core_type(clock);
}

/* Returns false if the driver has to finish this in a park. */
bool detpmu_clock_arm(struct detpmu_clock *clock, u64 period)
{
	lockdep_assert_irqs_disabled();
	clock->overflow_at = ticks(clock) + period;
	return clock->pmu->arm(&clock->counters, period);
}
