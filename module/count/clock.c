// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's position, from its hardware counts.
 *
 * The compensated count (events less weighted traps) moves by one for each
 * ordinary tick. Whoever knows of an exception to that changes
 * clock->position, clock->expected or both; the rest of the difference between
 * the compensated count and clock->expected is then the thread's progress.
 *
 * The PMU's registers are slow, above all in a guest. So a thread that stays in
 * the kernel is read once, and is not loaded again until it is about to leave.
 */
#include <linux/bits.h>
#include <linux/lockdep.h>

#include "arch.h"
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

/* Whether software counts what the trap counter should. */
static bool counts_returns(const struct detpmu_clock *clock)
{
	return DETPMU_ARCH_SEES_RETURNS && clock->plan->traps != DETPMU_NO_SLOT &&
	       clock->profile->trap_weight;
}

/*
 * Each way into the kernel and back is one of the @traps. Any more were the program's own far
 * transfers, and have been taken off its count. A system call that has a weight may be none.
 */
static u32 check_returns(struct detpmu_clock *clock, u64 traps)
{
	struct detpmu_returns *returns = &clock->returns;
	u64 most = (u64)returns->ordinary + returns->nmis + returns->in_nmi;
	bool too_few = traps + !!clock->profile->syscall_weight < returns->ordinary;

	*returns = (struct detpmu_returns){ .in_nmi = returns->nmis && traps < most };
	if (!counts_returns(clock))
		return 0;
	return too_few ? DETPMU_DOUBT_DRIFT : traps > most ? DETPMU_DOUBT_FAR : 0;
}

static u32 check_witness(struct detpmu_clock *clock)
{
	u64 lead = detpmu_total(clock, clock->plan->witness) - ticks(clock);

	if (clock->plan->witness == DETPMU_NO_SLOT || lead == clock->lead)
		return 0;
	clock->lead = lead;
	return DETPMU_DOUBT_DRIFT;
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
	clock->counters.cross_checked = (profile->checks & DETPMU_DOUBT_DRIFT) &&
					plan->witness != DETPMU_NO_SLOT && !plan->counts_more &&
					counts_returns(clock);
}

static void load(struct detpmu_clock *clock)
{
	u64 period = DETPMU_MAX_PERIOD;

	/* No interrupt is aimed nearer than the shortest period, so this one is not late. */
	if (clock->overflow_at) {
		period = max_t(u64, clock->overflow_at - ticks(clock), clock->pmu->min_period);
		clock->overflow_at = ticks(clock) + period;
	}
	clock->loaded = true;
	clock->pmu->load(&clock->counters, period);
	check_core_type(clock);
}

/* The thread is switched in. */
void detpmu_clock_load(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	/* A driver whose calls sleep has had its counters loaded for it. */
	if (!clock->held || clock->pmu->prepare)
		load(clock);
}

static void check_intact(struct detpmu_clock *clock)
{
	if (clock->loaded && !clock->audited && !clock->pmu->intact(&clock->counters))
		clock->doubts |= DETPMU_DOUBT_LOST;
	clock->audited = clock->held;
}

void detpmu_clock_save(struct detpmu_clock *clock)
{
	if (!clock->loaded)
		return;
	detpmu_clock_hold(clock);
	check_intact(clock);
	clock->pmu->save(&clock->counters);
	clock->counters.drifted = false;
	clock->loaded = false;
}

static void read_counters(struct detpmu_clock *clock)
{
	u64 errata = detpmu_total(clock, clock->plan->errata);
	u64 traps = detpmu_total(clock, clock->plan->traps);
	u32 doubts;

	clock->pmu->read(&clock->counters);
	check_overflow(clock);

	doubts = check_witness(clock);
	doubts |= check_returns(clock, detpmu_total(clock, clock->plan->traps) - traps);
	if (detpmu_total(clock, clock->plan->errata) != errata)
		doubts |= DETPMU_DOUBT_ERRATUM;
	if (clock->counters.drifted)
		doubts |= DETPMU_DOUBT_DRIFT;
	doubts &= clock->profile->checks;
	clock->counters.drifted = doubts & DETPMU_DOUBT_DRIFT;
	clock->doubts |= doubts;
}

void detpmu_clock_read(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	if (!clock->held)
		read_counters(clock);
	if (READ_ONCE(clock->counters.spent))
		clock->overflow_at = 0;
}

/* Read, for a thread that runs no instruction before detpmu_clock_resume(). */
void detpmu_clock_hold(struct detpmu_clock *clock)
{
	detpmu_clock_read(clock);
	clock->held = true;
}

/* The thread may be about to return to user mode. */
void detpmu_clock_resume(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	clock->held = false;
	clock->audited = false;
	if (!clock->loaded)
		load(clock);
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

	/* An erratum explains it. */
	if (clock->pmu->counts && count != clock->expected &&
	    !(clock->doubts & DETPMU_DOUBT_ERRATUM))
		clock->doubts |= DETPMU_DOUBT_MISMATCH;
	clock->expected = count;
	check_wrap(clock);
}

/* Before a position is reported. */
void detpmu_clock_audit(struct detpmu_clock *clock)
{
	lockdep_assert_irqs_disabled();
	check_intact(clock);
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
	if (clock->loaded)
		check_core_type(clock);
}

/* Returns false if the driver has to finish this in a park. */
bool detpmu_clock_arm(struct detpmu_clock *clock, u64 period)
{
	lockdep_assert_irqs_disabled();
	clock->overflow_at = ticks(clock) + period;
	return !clock->loaded || clock->pmu->arm(&clock->counters, period);
}
