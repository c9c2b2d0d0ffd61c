// SPDX-License-Identifier: GPL-2.0
/*
 * Many stops in several programs at once, each checked against arithmetic. It goes on for at least
 * STRESS_STOPS stops and STRESS_SECONDS seconds; stress-ng.sh sets both.
 */
#include <time.h>

#include "../lib/fixture.h"

#define LOOPS		3
/* Stops of each loop before it is replaced by a new process. */
#define BATCH		(soaking() ? 1000 : 40)
#define LONGEST		30000
#define REPORT_SECONDS	60

PMU_FIXTURE(stress);

struct tally {
	uint64_t stops;
	uint64_t interrupted;	/* those that took an overflow interrupt */
	uint64_t preempted;	/* those that were switched in more than once on the way */
	uint64_t programs;	/* other workloads that ran to their end */
};

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

/* One in sixteen is so short that it may be all steps. */
static uint64_t distance(uint64_t margin)
{
	return (random_between(0, 15) ? 2 * margin : 0) + random_magnitude(LONGEST);
}

static void stop_loops(TEST_ARGS, const struct context *context, struct tally *tally)
{
	uint64_t margin = session_margin(_metadata, context), targets[LOOPS];
	struct subject subjects[LOOPS] = { 0 };
	struct loop loop;

	loop_init(&loop, UINT32_MAX);
	for (int i = 0; i < LOOPS; i++) {
		start(_metadata, context, &subjects[i], "loop", loop.rounds);
		targets[i] = loop.first;
	}
	for (int stop = 0; stop < BATCH; stop++) {
		for (int i = 0; i < LOOPS; i++) {
			targets[i] += distance(margin);
			ASSERT_EQ(0, run_with(&subjects[i], targets[i], DETPMU_RUN_NOWAIT, 0));
		}
		for (int i = 0; i < LOOPS; i++) {
			ASSERT_LE(0, detpmu_thread_wait(subjects[i].thread));
			expect_stop(_metadata, &subjects[i], DETPMU_EXIT_REACHED, targets[i]);
			expect_loop(_metadata, &subjects[i], &loop);
			tally->stops++;
			tally->interrupted += !!subjects[i].state->cost.interrupts;
			tally->preempted += subjects[i].state->cost.switches > 1;
		}
	}
	for (int i = 0; i < LOOPS; i++)
		abandon(_metadata, &subjects[i]);
}

/* Arithmetic gives only the end of these, so their stops are not tallied. */
static void stop_another(TEST_ARGS, const struct context *context, struct tally *tally)
{
	static const char *const names[] = { "syscalls", "faults", "signals", "traps" };
	const char *name = names[tally->programs++ % ARRAY_SIZE(names)];
	uint64_t rounds = random_between(20, 150), count = workload_count(name, "main", rounds);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, name, rounds);
	for (uint64_t at = random_between(1, count / 4); at < count;
	     at += random_between(1, count / 4))
		reach(_metadata, &subject, at);
	finish(_metadata, &subject, count);
}

BACKEND_TEST(stress, no_stop_is_wrong)
{
	uint64_t stops = setting("STRESS_STOPS", 1), seconds = setting("STRESS_SECONDS", 0);
	uint64_t began = now(), reported = began;
	struct tally tally = { 0 };
	bool done;

	do {
		stop_loops(_metadata, context, &tally);
		stop_another(_metadata, context, &tally);
		done = tally.stops >= stops && now() - began >= seconds;
		if (!done && now() < reported + REPORT_SECONDS)
			continue;
		reported = now();
		TH_LOG("%" PRIu64 " s: %" PRIu64 " exact stops, %" PRIu64 " by interrupt, %" PRIu64
		       " preempted; %" PRIu64 " other programs", now() - began, tally.stops,
		       tally.interrupted, tally.preempted, tally.programs);
	} while (!done);
	EXPECT_LT(tally.stops / 2, tally.interrupted);
}

TEST_HARNESS_MAIN
