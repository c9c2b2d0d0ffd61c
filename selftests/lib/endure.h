/* SPDX-License-Identifier: GPL-2.0 */
/* For tests of something that happens while a thread is counting, being stepped, and parked. */
#ifndef SELFTESTS_ENDURE_H
#define SELFTESTS_ENDURE_H

#include "fixture.h"

enum activity {
	COUNTING,
	STEPPING,
	PARKED,
	NR_ACTIVITIES,
};

typedef void trouble_t(TEST_ARGS, struct subject *subject, enum activity activity);

/* Returns the position that the subject is on its way to, or stands at. */
static inline uint64_t set_going(TEST_ARGS, const struct context *context,
				 const struct subject *subject, enum activity activity)
{
	uint64_t target = subject->state->position.count;

	if (activity == PARKED) {
		target += 100;
		reach(_metadata, subject, target);
	} else if (activity == STEPPING) {
		target += 5000;
		ASSERT_EQ(0, run_with(subject, target, DETPMU_RUN_NOWAIT | DETPMU_RUN_MARGIN,
				      5000));
	} else {
		target += sized(context, 5000000, 5000);
		ASSERT_EQ(0, run_with(subject, target, DETPMU_RUN_NOWAIT, 0));
	}
	usleep(random_magnitude(3000));
	return target;
}

/* Each stop is exact afterwards, and the program, once let go, ends as it should. */
static inline void endure_times(TEST_ARGS, const struct context *context, trouble_t *trouble,
				int times)
{
	int rounds = NR_ACTIVITIES * times;
	struct subject subject = { .survives = true };
	struct loop loop;

	loop_init(&loop, (times + 1) * sized(context, 5100000, 11000));
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	for (int round = 0; round < rounds; round++) {
		enum activity activity = round % NR_ACTIVITIES;
		uint64_t target = set_going(_metadata, context, &subject, activity);

		trouble(_metadata, &subject, activity);
		ASSERT_LE(0, detpmu_thread_wait(subject.thread));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		expect_loop(_metadata, &subject, &loop);
	}
	/* A trace flag that was left would kill it. */
	set_going(_metadata, context, &subject, STEPPING);
	detpmu_thread_close(subject.thread);
	ASSERT_EQ(0, reap(_metadata, subject.pid));
}

static inline void endure(TEST_ARGS, const struct context *context, trouble_t *trouble)
{
	endure_times(_metadata, context, trouble, soaking() ? 10 : 1);
}

#endif /* SELFTESTS_ENDURE_H */
