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

#include "core.h"

static u64 ticks(const struct detpmu_clock *clock)
{
	return clock->counters.totals[DETPMU_CLOCK_SLOT];
}

static u64 compensated(const struct detpmu_clock *clock)
{
	const struct detpmu_recipe *recipe = &clock->recipe;

	return ticks(clock) -
	       (s64)recipe->profile.trap_weight * detpmu_total(clock, recipe->plan.traps);
}

static u64 retries(const struct detpmu_clock *clock)
{
	const struct detpmu_plan *plan = &clock->recipe.plan;

	return detpmu_total(clock, plan->retries) - detpmu_total(clock, plan->successes);
}

static void check_core_type(struct detpmu_clock *clock)
{
	u32 proven = clock->recipe.profile.core_types;

	if (clock->pmu->counts && !(proven & BIT(clock->counters.core_type)))
		clock->doubts |= DETPMU_DOUBT_UNCALIBRATED;
}

static void check_alarm(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;

	if (!clock->alarm || ticks(clock) < clock->alarm)
		return;
	t->cost.skid = ticks(clock) - clock->alarm;
	clock->alarm = 0;
	detpmu_session_saw_skid(t->session, t->cost.skid);
}

void detpmu_clock_load(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;
	u64 period = clock->alarm ? clock->alarm - ticks(clock) : 0;

	if (period < clock->pmu->min_period) {
		clock->alarm = 0;
		period = DETPMU_MAX_PERIOD;
	}
	clock->pmu->load(&clock->counters, period);
	check_core_type(clock);
}

void detpmu_clock_save(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;

	if (!clock->pmu->intact(&clock->counters))
		clock->doubts |= DETPMU_DOUBT_LOST;
	clock->pmu->save(&clock->counters);
	check_alarm(t);
}

void detpmu_clock_read(struct detpmu_thread *t)
{
	t->clock.pmu->read(&t->clock.counters);
	check_alarm(t);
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

/* After a read: move the position by what the hardware has counted. */
void detpmu_clock_follow(struct detpmu_clock *clock)
{
	u64 count = compensated(clock);

	if (clock->pmu->counts)
		clock->position.count += count - clock->expected;
	clock->expected = count;
	check_wrap(clock);
}

/* After a read: the position came from stepping, and the hardware must agree. */
void detpmu_clock_check(struct detpmu_clock *clock)
{
	u64 count = compensated(clock);

	if (clock->pmu->counts && count != clock->expected)
		clock->doubts |= DETPMU_DOUBT_MISMATCH;
	clock->expected = count;
	check_wrap(clock);
}

/* After a read, before a position is reported. */
void detpmu_clock_audit(struct detpmu_clock *clock)
{
	if (!clock->pmu->intact(&clock->counters))
		clock->doubts |= DETPMU_DOUBT_LOST;
	if (retries(clock) != clock->retries)
		clock->doubts |= DETPMU_DOUBT_RETRY;
}

/* After a read: this is position 0. */
void detpmu_clock_reset(struct detpmu_clock *clock)
{
	clock->position = (struct detpmu_point){};
	clock->expected = compensated(clock);
	clock->retries = retries(clock);
	clock->doubts = 0;
	check_core_type(clock);
}

/* After a read. Returns false if the driver has to finish this in a park. */
bool detpmu_clock_arm(struct detpmu_clock *clock, u64 period)
{
	clock->alarm = ticks(clock) + period;
	return clock->pmu->arm(&clock->counters, period);
}
