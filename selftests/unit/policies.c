// SPDX-License-Identifier: GPL-2.0
/* The built-in policies, on a scheduler that is only a queue. */
#include <detpmu-sched.h>

#include "harness.h"

#define MS	1000000

/* The queue holds threads 2, 3 and so on. */
struct detpmu_sched {
	uint32_t runnable;
	struct detpmu_summary summary;
	struct detpmu_thread_info threads[8];
};

uint32_t detpmu_sched_nr_runnable(const struct detpmu_sched *sched)
{
	return sched->runnable;
}

uint32_t detpmu_sched_runnable(const struct detpmu_sched *sched, uint32_t index)
{
	CHECK(index < sched->runnable);
	return DETPMU_FIRST_THREAD + index;
}

const struct detpmu_thread_info *detpmu_sched_thread(const struct detpmu_sched *sched,
						     uint32_t thread)
{
	return &sched->threads[thread];
}

const struct detpmu_summary *detpmu_sched_summary(const struct detpmu_sched *sched)
{
	return &sched->summary;
}

static struct detpmu_turn choose(const struct detpmu_policy *policy, struct detpmu_slices *slices,
				 struct detpmu_sched *sched)
{
	struct detpmu_turn turn = { .thread = DETPMU_FIRST_THREAD, .until = DETPMU_FOREVER };

	policy->choose(slices, sched, &turn);
	return turn;
}

/* Stored seeds depend on this. These are the published outputs of SplitMix64. */
TEST(draws_are_splitmix64)
{
	uint64_t seed = 1234567;

	EQUAL(detpmu_draw(&seed, 0), 6457827717110365317ULL);
	EQUAL(detpmu_draw(&seed, 0), 3203168211198807973ULL);
	EQUAL(detpmu_draw(&seed, 0), 9817491932198370423ULL);
	EQUAL(detpmu_draw(&seed, 1000), 4593380528125082431ULL % 1000);
}

TEST(a_seed_names_one_turn)
{
	struct detpmu_slices slices = { .quantum = 500, .seed = 1234567 };
	struct detpmu_sched sched = { .runnable = 5 };
	struct detpmu_turn turn = choose(&detpmu_policy_random, &slices, &sched);

	EQUAL(turn.thread, DETPMU_FIRST_THREAD + 6457827717110365317ULL % 5);
	EQUAL(turn.until, 1 + 3203168211198807973ULL % 1000);
}

/* Each of the 3 by 6 outcomes is expected 1,000 times, and 200 is 6.5 standard deviations. */
TEST(random_is_even_among_the_others)
{
	struct detpmu_sched sched = { .runnable = 4, .summary.last_thread = 5 };
	struct detpmu_slices slices = { .quantum = 3, .seed = any_number() };
	unsigned int seen[3][6] = { 0 };

	for (uint32_t thread = 2; thread <= 5; thread++)
		sched.threads[thread].count = 100 * thread;
	for (int round = 0; round < 18000; round++) {
		struct detpmu_turn turn = choose(&detpmu_policy_random, &slices, &sched);
		uint64_t slice = turn.until - 100 * turn.thread;

		CHECK(turn.thread >= 2 && turn.thread <= 4 && slice >= 1 && slice <= 6);
		seen[turn.thread - 2][slice - 1]++;
	}
	for (int i = 0; i < 18; i++)
		CHECK(seen[i / 6][i % 6] > 800 && seen[i / 6][i % 6] < 1200);
}

TEST(round_robin_is_exact)
{
	for (int round = 0; round < 1000; round++) {
		struct detpmu_slices slices = { .quantum = any_number() };
		struct detpmu_sched sched = { .runnable = 3, .threads[2].count = any_number() / 2 };
		__uint128_t end = (__uint128_t)sched.threads[2].count + slices.quantum;
		struct detpmu_turn turn = choose(&detpmu_policy_round_robin, &slices, &sched);

		CHECK(turn.thread == 2 && !turn.flags && !turn.real_ns);
		EQUAL(turn.until, end < DETPMU_MAX_COUNT ? end : DETPMU_MAX_COUNT);
	}
}

TEST(a_slice_begins_with_company)
{
	static const struct detpmu_policy *const policies[] = {
		&detpmu_policy_random, &detpmu_policy_round_robin, &detpmu_policy_timed,
	};

	for (int i = 0; i < 3; i++) {
		struct detpmu_slices slices = { .quantum = 10, .seed = 7 };
		struct detpmu_sched sched = { .runnable = 1 };
		struct detpmu_turn turn = choose(policies[i], &slices, &sched);

		policies[i]->revise(&slices, &sched, DETPMU_CALLING, &turn);
		CHECK(turn.until == DETPMU_FOREVER && !turn.real_ns && slices.seed == 7);
		/* More company does not make it longer. */
		for (uint64_t count = 5000; count <= 5100; count += 100) {
			sched.threads[2].count = count;
			policies[i]->revise(&slices, &sched, DETPMU_COMPANY, &turn);
			CHECK(turn.until > 5000 && turn.until <= 5020);
		}
	}
}

TEST(real_slices_grow_from_1_to_16_ms)
{
	struct detpmu_sched sched = { .runnable = 2 };
	struct detpmu_slices slices = { 0 };
	uint64_t last = MS;

	EQUAL(choose(&detpmu_policy_timed, &slices, &sched).real_ns, MS);
	while (++sched.summary.by_reason[DETPMU_PREEMPTED] < 1000) {
		struct detpmu_turn turn = choose(&detpmu_policy_timed, &slices, &sched);

		CHECK(turn.flags == DETPMU_TURN_INEXACT && turn.until == DETPMU_FOREVER);
		CHECK(turn.real_ns >= last);
		last = turn.real_ns;
	}
	EQUAL(last, 16 * MS);
}
