// SPDX-License-Identifier: GPL-2.0
/* Positions, periods and values, on a PMU whose counts the test makes up. */
#include "count.h"
#include "harness.h"

#define TRAPS_SLOT	1
#define LOADS_SLOT	2
#define RETRIES_SLOT	3
#define WITNESS_SLOT	4
#define ERRATA_SLOT	5
#define MIN_PERIOD	2

static bool taken_away;
static u32 loaded_period;
static unsigned int accesses;
/* Since the last read. */
static u64 counted[DETPMU_MAX_SLOTS];

static void load(struct detpmu_counters *counters, u32 period)
{
	loaded_period = period;
	accesses++;
}

static void add_up(struct detpmu_counters *counters)
{
	for (int slot = 0; slot < DETPMU_MAX_SLOTS; slot++)
		counters->totals[slot] += counted[slot];
	memset(counted, 0, sizeof(counted));
	accesses++;
}

static void leave_alone(struct detpmu_counters *counters)
{
}

static bool arm(struct detpmu_counters *counters, u32 period)
{
	return true;
}

static bool intact(struct detpmu_counters *counters)
{
	return !taken_away;
}

static const struct detpmu_pmu pmu = {
	.counts = true, .min_period = MIN_PERIOD, .load = load, .save = leave_alone,
	.read = add_up, .arm = arm, .intact = intact,
};

static const struct detpmu_plan plan = {
	.traps = TRAPS_SLOT, .retries = RETRIES_SLOT, .successes = DETPMU_NO_SLOT,
	.witness = WITNESS_SLOT, .errata = ERRATA_SLOT, .count = 2, .exact = 3,
	.members = { { DETPMU_EVENT_INSTRUCTIONS, DETPMU_NO_SLOT, false },
		     { DETPMU_EVENT_LOADS, LOADS_SLOT, true } },
};

static struct detpmu_profile profile = { .core_types = 1, .exact_events = ~0U };
static struct detpmu_margin margin;
static struct detpmu_clock thread;
static u64 *const totals = thread.counters.totals;

/* At position 0, with whatever in the counters. */
static void start(void)
{
	thread = (struct detpmu_clock){ 0 };
	margin = (struct detpmu_margin){ 0 };
	detpmu_clock_init(&thread, &pmu, &plan, &profile, &margin);
	for (int slot = 0; slot <= RETRIES_SLOT; slot++)
		totals[slot] = any_number() / 4;
	totals[WITNESS_SLOT] = totals[DETPMU_CLOCK_SLOT];
	detpmu_clock_load(&thread);
	detpmu_clock_reset(&thread);
	detpmu_values_start(&thread);
}

/* Each trap adds to the count of loads, and by its weight to that of instructions. */
static void execute(u64 instructions, u64 loads, u64 traps)
{
	counted[DETPMU_CLOCK_SLOT] += instructions + profile.trap_weight * (s64)traps;
	counted[WITNESS_SLOT] += instructions + profile.trap_weight * (s64)traps;
	counted[LOADS_SLOT] += loads + traps;
	counted[TRAPS_SLOT] += traps;
	thread.returns.ordinary += traps;
	detpmu_clock_read(&thread);
}

TEST(traps_are_taken_out)
{
	for (profile.trap_weight = 0; profile.trap_weight < 3; profile.trap_weight++) {
		u64 position = 0;

		start();
		for (int round = 0; round < 1000; round++) {
			u64 instructions = any_number() >> 16;

			execute(instructions, 0, below(100));
			detpmu_clock_follow(&thread);
			detpmu_clock_audit(&thread);
			position += instructions;
			CHECK(thread.position.count == position && !thread.doubts);
		}
	}
}

TEST(nothing_doubtful_is_exact)
{
	static const u32 doubts[] = {
		DETPMU_DOUBT_MISMATCH, DETPMU_DOUBT_MISMATCH, DETPMU_DOUBT_RETRY,
		DETPMU_DOUBT_UNCALIBRATED, DETPMU_DOUBT_LOST,
	};

	for (size_t i = 0; i < ARRAY_SIZE(doubts); i++) {
		struct detpmu_values values;

		start();
		/* A count where a step saw none, and a clock that runs backwards. */
		execute(i == 0 ? 1 : i == 1 ? -1 : 0, 0, 0);
		(i == 0 ? detpmu_clock_compare : detpmu_clock_follow)(&thread);
		totals[RETRIES_SLOT] += doubts[i] == DETPMU_DOUBT_RETRY;
		thread.counters.core_type = doubts[i] == DETPMU_DOUBT_UNCALIBRATED;
		taken_away = doubts[i] == DETPMU_DOUBT_LOST;
		detpmu_clock_load(&thread);
		detpmu_clock_audit(&thread);
		detpmu_values_get(&thread, &values, 0);
		EQUAL(thread.doubts, doubts[i]);
		CHECK(!values.exact && thread.position.count <= DETPMU_MAX_COUNT);
		EQUAL(values.value[1], taken_away ? DETPMU_VALUE_LOST : 0);
	}
}

/* Some reads are in an NMI, whose own return comes after them. */
static void execute_among_nmis(void)
{
	bool in_nmi = false;

	for (int round = 0; round < 50; round++) {
		u64 ended = below(3) + in_nmi;

		thread.returns.nmis += ended - in_nmi;
		in_nmi = round < 49 && below(2);
		thread.returns.nmis += in_nmi;
		counted[TRAPS_SLOT] += ended;
		execute(below(1000), 0, below(3));
	}
}

TEST(a_miscount_of_one_is_caught)
{
	static const struct { int slot, error; u32 doubt; } cases[] = {
		{ DETPMU_CLOCK_SLOT, 0, 0 },
		{ DETPMU_CLOCK_SLOT, 1, DETPMU_DOUBT_DRIFT },
		{ DETPMU_CLOCK_SLOT, -1, DETPMU_DOUBT_DRIFT },
		{ TRAPS_SLOT, -1, DETPMU_DOUBT_DRIFT },
		{ TRAPS_SLOT, 1, DETPMU_DOUBT_FAR },
		{ ERRATA_SLOT, 1, DETPMU_DOUBT_ERRATUM },
	};

	profile.trap_weight = 1;
	for (int round = 0; round < 600; round++) {
		size_t i = round % ARRAY_SIZE(cases);

		describe_case("case %zu", i);
		profile.checks = below(4) ? DETPMU_DOUBT_OPTIONAL : 0;
		start();
		execute_among_nmis();
		EQUAL(thread.doubts, 0);
		counted[cases[i].slot] += cases[i].error;
		execute(100, 0, 2);
		EQUAL(thread.doubts, cases[i].doubt & profile.checks);
	}
}

TEST(a_thread_in_the_kernel_leaves_the_pmu_alone)
{
	start();
	detpmu_clock_hold(&thread);
	accesses = 0;
	for (int round = 0; round < 5; round++) {
		detpmu_clock_read(&thread);
		detpmu_clock_save(&thread);
		detpmu_clock_load(&thread);
	}
	detpmu_clock_arm(&thread, 1234);
	EQUAL(accesses, 0);
	detpmu_clock_resume(&thread);
	CHECK(accesses == 1 && loaded_period == 1234);
}

TEST(the_margin_stays_ahead_of_the_skid)
{
	u64 worst = 0;

	start();
	for (int round = 0; round < 300; round++) {
		u64 period = 2 * MIN_PERIOD + below(100000), skid = below(10 * round + 1);

		/* A switch in between leaves the rest of the period to be loaded. */
		detpmu_clock_arm(&thread, period);
		execute(period / 2, 0, 0);
		detpmu_clock_save(&thread);
		detpmu_clock_load(&thread);
		detpmu_clock_resume(&thread);
		EQUAL(loaded_period, period - period / 2);
		execute(loaded_period + skid, 0, 0);
		worst = skid > worst ? skid : worst;
		CHECK(thread.skid == skid && (u64)margin.max_skid == worst);
		EQUAL(margin.ticks, worst * 3 / 2 + DETPMU_FIRST_MARGIN);
	}
	detpmu_clock_arm(&thread, MIN_PERIOD);
	execute(1ULL << 40, 0, 0);
	EQUAL(margin.ticks, DETPMU_MAX_LEARNED_MARGIN);
}

TEST(values_stand_still_in_a_pause)
{
	u64 instructions = 0, loads = 0;

	profile.trap_weight = 1;
	start();
	for (int round = 0; round < 1000; round++) {
		u64 more = below(1000), more_loads = below(more + 1);
		struct detpmu_values values;
		bool paused = below(2);

		detpmu_values_pause(&thread, paused);
		execute(more, more_loads, below(5));
		detpmu_clock_follow(&thread);
		instructions += paused ? 0 : more;
		loads += paused ? 0 : more_loads;
		detpmu_values_get(&thread, &values, 0);
		CHECK(values.value[0] == instructions && values.value[1] == loads);
		EQUAL(values.exact, 3);
	}
}

/* With a skid of the whole margin, the interrupt of an exact run still comes before its target. */
TEST(periods)
{
	for (int round = 0; round < 20000; round++) {
		u64 left = any_number() / 2, skid = below(2) ? below(20) : any_number();
		u32 period = detpmu_period(left, skid, true, MIN_PERIOD);
		__int128 longest = (__int128)left - skid - 1;

		describe_case("%ju left, and a margin of %ju", (uintmax_t)left, (uintmax_t)skid);
		EQUAL(period, longest < MIN_PERIOD ? 0 : min(longest, DETPMU_MAX_PERIOD));
		EQUAL(detpmu_period(left, skid, false, 1), min(left, DETPMU_MAX_PERIOD));
	}
}

TEST(multiples)
{
	for (int round = 0; round < 2000; round++) {
		u64 first = below(2) ? below(100) : DETPMU_MAX_COUNT - 500 - below(100);
		u64 now = first + below(500), interval = 1 + below(200), next = first;

		while (next <= now)
			next += interval;
		EQUAL(detpmu_next_multiple(first, now, interval),
		      next > DETPMU_MAX_COUNT ? DETPMU_FOREVER : next);
	}
}

TEST(targets)
{
	static const struct {
		struct detpmu_point at, here;
		bool relative, passed;
		struct detpmu_point placed;	/* or zero if it is refused */
	} cases[] = {
		{ { 7, 2 }, { 7, 2 }, false, false, { 7, 2 } },
		{ { 7, 2 }, { 7, 2 }, false, true, { 0, 0 } },
		{ { 7, 1 }, { 7, 2 }, false, false, { 0, 0 } },
		{ { 8, 0 }, { 7, DETPMU_SINCE_UNKNOWN }, false, true, { 8, 0 } },
		{ { 0, 3 }, { 7, 2 }, true, true, { 7, 5 } },
		{ { 1, 3 }, { 7, 2 }, true, false, { 8, 3 } },
		{ { 0, 3 }, { 7, DETPMU_SINCE_UNKNOWN }, true, false, { 0, 0 } },
		{ { DETPMU_MAX_COUNT, 0 }, { 1, 0 }, true, false, { 0, 0 } },
		{ { DETPMU_FOREVER, 0 }, { 7, 2 }, true, true, { DETPMU_FOREVER, 0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct detpmu_point at = cases[i].at;
		int err = detpmu_place(&at, cases[i].relative, cases[i].here, cases[i].passed);

		describe_case("case %zu", i);
		if (cases[i].placed.count)
			CHECK(!err && detpmu_same(at, cases[i].placed));
		else
			EQUAL(err, -ERANGE);
	}
}
