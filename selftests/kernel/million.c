// SPDX-License-Identifier: GPL-2.0
/*
 * Random stops as a user gets them: on the default back end, with the default margin. Each is
 * checked against arithmetic. A soak makes a million, or MILLION_STOPS.
 */
#include "../lib/fixture.h"

/* With AMD's margin, a million take about an hour in the lab. */
#undef SOAK_PATIENCE
#define SOAK_PATIENCE	10000

#define LONGEST		30000
#define REPORT_EVERY	100000

PLAIN_FIXTURE(million);

struct tally {
	uint64_t stops;
	uint64_t interrupted;	/* those that took an overflow interrupt */
	uint64_t overshoots;
	uint64_t doubts;
};

/* Make up to @stops more in one process. A doubt lasts, so it ends the process. */
static void stop_loop(TEST_ARGS, const struct context *context, struct tally *tally, uint64_t stops)
{
	uint64_t margin = session_margin(_metadata, context);
	struct subject subject = { 0 };
	struct loop loop;

	loop_init(&loop, UINT32_MAX);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	while (stops-- && subject.state->position.count < loop.last / 2) {
		const struct detpmu_state *state = subject.state;
		/* One in sixteen is so short that it may be all steps. */
		uint64_t target = state->position.count + random_magnitude(LONGEST) +
				  (random_between(0, 15) ? 2 * margin : 0);

		ASSERT_LE(0, detpmu_thread_run_to(subject.thread, target));
		tally->stops++;
		tally->interrupted += !!state->cost.interrupts;
		if (state->doubts) {
			TH_LOG("doubts %#x at stop %" PRIu64, state->doubts, tally->stops);
			tally->doubts++;
			break;
		}
		if (state->reason == DETPMU_EXIT_OVERSHOOT) {
			ASSERT_LT(target, state->position.count);
			tally->overshoots++;
			margin = session_margin(_metadata, context);
		} else {
			expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		}
		expect_loop(_metadata, &subject, &loop);
	}
	abandon(_metadata, &subject);
}

AUTO_TEST(million, stops_are_right)
{
	const char *asked = getenv("MILLION_STOPS");
	uint64_t stops = asked ? strtoull(asked, NULL, 0) : soaking() ? 1000000 : 50;
	struct tally tally = { 0 };

	ASSERT_EQ(0, detpmu_session_open(DETPMU_BACKEND_AUTO, &context->session));
	context->backend = detpmu_session_backend(context->session);
	ASSERT_NE(DETPMU_BACKEND_STEP, context->backend);
	while (tally.stops < stops) {
		stop_loop(_metadata, context, &tally, MIN(stops - tally.stops, REPORT_EVERY));
		TH_LOG("%" PRIu64 " stops on %s with margin %u, none wrong: %" PRIu64
		       " by interrupt, %" PRIu64 " overshoots, %" PRIu64 " in doubt", tally.stops,
		       context->backend == DETPMU_BACKEND_DIRECT ? "direct" : "shared",
		       session_margin(_metadata, context), tally.interrupted, tally.overshoots,
		       tally.doubts);
	}
	EXPECT_LT(tally.stops / 2, tally.interrupted);
	EXPECT_GT(tally.stops / 2, tally.doubts);
}

TEST_HARNESS_MAIN
