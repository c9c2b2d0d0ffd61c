// SPDX-License-Identifier: GPL-2.0
/* Stops in a loop land on the registers that arithmetic gives. */
#include "../lib/fixture.h"
#include "../lib/noise.h"

/* Room after the last target, so that a late interrupt still finds the thread in its loop. */
#define SLACK		(1ULL << 24)
#define TWO_TO_THE_32	(1ULL << 32)

BACKEND_FIXTURE(stop);
PMU_FIXTURE(skid);

static void start_loop(TEST_ARGS, const struct context *context, struct subject *subject,
		       struct loop *loop, uint64_t length)
{
	loop_init(loop, length);
	start(_metadata, context, subject, "loop", loop->rounds);
	reach(_metadata, subject, loop->first);
}

/* Returns false after an overshoot, which only a machine with late interrupts may have. */
static bool advance(TEST_ARGS, const struct subject *subject, const struct loop *loop,
		    uint64_t distance)
{
	uint64_t target = subject->state->position.count + distance;
	int reason = detpmu_thread_run_to(subject->thread, target);
	bool late = reason == DETPMU_EXIT_OVERSHOOT && lab_quirk("late-pmi");

	ASSERT_LE(0, reason);
	ASSERT_LE(target + late, subject->state->position.count);
	if (!late)
		expect_stop(_metadata, subject, DETPMU_EXIT_REACHED, target);
	expect_loop(_metadata, subject, loop);
	return !late;
}

BACKEND_TEST(stop, distance_of_one)
{
	struct subject subject = { 0 };
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, 200);
	while (subject.state->position.count < loop.last) {
		ASSERT_TRUE(advance(_metadata, &subject, &loop, 1));
		ASSERT_EQ(1, subject.state->cost.steps);
	}
	finish(_metadata, &subject, loop.count);
}

BACKEND_TEST(stop, distance_of_zero)
{
	struct subject subject = { 0 };
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, 100);
	ASSERT_TRUE(advance(_metadata, &subject, &loop, 10));
	ASSERT_TRUE(advance(_metadata, &subject, &loop, 0));
	finish(_metadata, &subject, loop.count);
}

BACKEND_TEST(stop, relative_target)
{
	uint64_t distance = sized(context, 100003, 103);
	struct subject subject = { 0 };
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, 3 * distance);
	for (int stop = 1; stop <= 3; stop++) {
		ASSERT_LE(0, run_with(&subject, distance, DETPMU_RUN_RELATIVE, 0));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, loop.first + stop * distance);
		expect_loop(_metadata, &subject, &loop);
	}
	finish(_metadata, &subject, loop.count);
}

static void random_stops(TEST_ARGS, const struct context *context, unsigned int stops,
			 uint64_t longest, uint64_t beyond, bool loaded)
{
	struct subject subject = { 0 };
	unsigned int exact = 0;
	struct loop loop;
	pid_t noise = 0;

	start_loop(_metadata, context, &subject, &loop, MIN(stops * longest + SLACK, 1ULL << 34));
	if (loaded)
		noise = noise_load(subject.pid);
	while (exact < stops || subject.state->position.count <= beyond)
		exact += advance(_metadata, &subject, &loop, random_magnitude(longest));
	TH_LOG("%u exact stops, the last at %" PRIu64, exact,
	       (uint64_t)subject.state->position.count);
	if (loaded)
		noise_end(noise);
	abandon(_metadata, &subject);
}

BACKEND_TEST(stop, random_positions)
{
	if (soaking())
		random_stops(_metadata, context, 10000, sized(context, 1 << 23, 1 << 9),
			     sized(context, TWO_TO_THE_32, 0), false);
	else
		random_stops(_metadata, context, 150, sized(context, 1 << 21, 1 << 9), 0, false);
}

BACKEND_TEST(stop, random_positions_under_load)
{
	random_stops(_metadata, context, soaking() ? 500 : 50, sized(context, 1 << 21, 1 << 9), 0,
		     true);
}

BACKEND_TEST(stop, past_the_end_is_not_reached)
{
	uint64_t rounds = sized(context, 100000, 100);
	uint64_t count = workload_count("loop", "main", rounds);
	const uint64_t targets[] = { count, count + 1, count + 1000000, DETPMU_MAX_COUNT };

	for (size_t index = 0; index < ARRAY_SIZE(targets); index++) {
		struct subject subject = { 0 };

		start(_metadata, context, &subject, "loop", rounds);
		ASSERT_LE(0, detpmu_thread_run_to(subject.thread, targets[index]));
		expect_exit(_metadata, &subject, count);
	}
}

BACKEND_TEST(stop, before_the_last_instruction)
{
	uint64_t rounds = sized(context, 100000, 100);
	uint64_t count = workload_count("loop", "main", rounds);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "loop", rounds);
	reach(_metadata, &subject, count - 1);
	finish(_metadata, &subject, count);
}

/* Each thread has its own clock, and stops at its own targets. */
BACKEND_TEST(stop, in_parent_and_child)
{
	static const char *const names[] = { "thread", "fork" };
	uint64_t rounds = sized(context, 100000, 200);

	for (size_t index = 0; index < ARRAY_SIZE(names); index++) {
		const char *name = names[index];
		uint64_t per_round = workload_symbol(name, "child_per_round");
		uint64_t done = random_between(1, rounds - 1);
		struct subject parent = { 0 };
		struct subject child;

		start(_metadata, context, &parent, name, rounds);
		ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(parent.thread, DETPMU_FOREVER));
		EXPECT_EQ(0, parent.state->flags);
		adopt(_metadata, &parent, &child);
		EXPECT_EQ(workload_symbol(name, "cloned"), child.state->regs.pc);
		EXPECT_EQ(0, child.state->regs.r[REG_RESULT]);
		EXPECT_EQ(!strcmp(name, "thread"), child.state->pid == parent.pid);

		reach(_metadata, &parent, workload_symbol(name, "cloned_at"));
		EXPECT_EQ(workload_symbol(name, "cloned"), parent.state->regs.pc);
		EXPECT_EQ((uint64_t)child.state->tid, parent.state->regs.r[REG_RESULT]);

		reach(_metadata, &child,
		      workload_symbol(name, "child_round_at") + done * per_round);
		EXPECT_EQ(workload_symbol(name, "child_round"), child.state->regs.pc);
		EXPECT_EQ(rounds - done, child.state->regs.r[REG_LEFT]);
		finish(_metadata, &child, workload_count(name, "child", rounds));
		finish(_metadata, &parent, workload_count(name, "main", rounds));
	}
}

BACKEND_TEST(skid, distances_around_the_margin)
{
	struct subject subject = { 0 };
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, SLACK);
	for (int halves = 1; halves <= 4; halves++) {
		for (int offset = -2; offset <= 2; offset++) {
			uint64_t margin = session_margin(_metadata, context);

			ASSERT_LT(4, margin);
			advance(_metadata, &subject, &loop, margin * halves / 2 + offset);
		}
	}
	abandon(_metadata, &subject);
}

/* The PMU does the travelling: only the end of a long way is stepped. */
BACKEND_TEST(skid, only_the_margin_is_stepped)
{
	struct subject subject = { 0 };
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, 2 * SLACK);
	for (int stop = 0; stop < 5; stop++) {
		advance(_metadata, &subject, &loop, 1000000);
		EXPECT_LE(1, subject.state->cost.interrupts);
		EXPECT_GE(2 * subject.state->cost.margin, subject.state->cost.steps);
	}
	abandon(_metadata, &subject);
}

/* One run that wraps a 32-bit counter twice, and outlasts any counter's longest period. */
BACKEND_TEST(skid, one_leap_beyond_32_bits)
{
	struct subject subject = { 0 };
	struct loop loop;

	if (!soaking())
		SKIP(return, "only in a soak");
	start_loop(_metadata, context, &subject, &loop, TWO_TO_THE_32 + SLACK);
	advance(_metadata, &subject, &loop, TWO_TO_THE_32 + 12345);
	finish(_metadata, &subject, loop.count);
}

BACKEND_TEST(skid, beyond_the_margin_is_an_overshoot)
{
	uint64_t safe = 2 * (uint64_t)session_margin(_metadata, context);
	struct subject subject = { 0 };
	unsigned int overshoots = 0;
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, 2 * SLACK);
	for (int stop = 0; stop < 60; stop++) {
		uint64_t target = subject.state->position.count + random_between(5000, 50000);
		uint64_t margin = stop % 3;
		int reason = run_with(&subject, target, DETPMU_RUN_MARGIN, margin);

		if (reason == DETPMU_EXIT_OVERSHOOT) {
			ASSERT_LT(target, subject.state->position.count);
			overshoots++;
		} else {
			expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		}
		expect_loop(_metadata, &subject, &loop);
		ASSERT_EQ(margin, subject.state->cost.margin);
	}
	if (lab_machine())
		EXPECT_LT(0, overshoots);

	/* The clock has lost nothing, and a larger margin is the cure. */
	for (int stop = 0; stop < 3; stop++) {
		uint64_t distance = random_between(1, safe);
		uint64_t target = subject.state->position.count + distance;

		ASSERT_LE(0, run_with(&subject, target, DETPMU_RUN_MARGIN, safe));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		expect_loop(_metadata, &subject, &loop);
		EXPECT_EQ(distance, subject.state->cost.steps);
		/* On the shared back end, an interrupt that is set already may stand. */
		if (context->backend == DETPMU_BACKEND_DIRECT)
			EXPECT_EQ(0, subject.state->cost.interrupts);
	}
	finish(_metadata, &subject, loop.count);
}

BACKEND_TEST(skid, inexact_stop_reports_where_it_landed)
{
	struct subject subject = { 0 };
	uint64_t latest = 0;
	struct loop loop;

	start_loop(_metadata, context, &subject, &loop, 2 * SLACK);
	for (int stop = 0; stop < 60; stop++) {
		uint64_t target = subject.state->position.count + random_between(5000, 50000);

		ASSERT_EQ(DETPMU_EXIT_REACHED, run_with(&subject, target, DETPMU_RUN_INEXACT, 0));
		ASSERT_LE(target, subject.state->position.count);
		expect_loop(_metadata, &subject, &loop);
		latest = MAX(latest, subject.state->position.count - target);
	}
	if (lab_machine())
		EXPECT_LT(0, latest);
	abandon(_metadata, &subject);
}

/* A skid that no margin foresaw is reported, and the session learns from it. */
BACKEND_TEST(skid, margin_grows_after_an_overshoot)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	struct subject subject = { 0 };
	struct loop loop;
	int reason;

	if (!lab_machine())
		SKIP(return, "needs the lab's skid");
	ASSERT_EQ(0, detpmu_session_profile(context->session, &profile));
	profile.margin = 1;
	profile.max_skid = 0;
	ASSERT_EQ(0, ioctl(detpmu_session_fd(context->session), DETPMU_SET_PROFILE, &profile));

	loop_init(&loop, 2 * SLACK);
	start(_metadata, context, &subject, "loop", loop.rounds);
	for (int stop = 0; stop < 20; stop++) {
		uint64_t target = subject.state->position.count + 20000;

		reason = detpmu_thread_run_to(subject.thread, target);
		expect_loop(_metadata, &subject, &loop);
		ASSERT_LE(target, subject.state->position.count);
		ASSERT_EQ(target == subject.state->position.count ? DETPMU_EXIT_REACHED :
								    DETPMU_EXIT_OVERSHOOT, reason);
		ASSERT_LE(subject.state->cost.skid, session_margin(_metadata, context));
	}
	EXPECT_LT(1, session_margin(_metadata, context));
	abandon(_metadata, &subject);
}

TEST_HARNESS_MAIN
