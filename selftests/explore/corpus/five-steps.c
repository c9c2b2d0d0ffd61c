// SPDX-License-Identifier: GPL-2.0
/* A monitor misjudges a job that it sees in each of three passing states. Preemptions: 5. */
#include "corpus.h"

enum { IDLE, LOADING, WORKING, SAVING };

static volatile int state;

static void *run_job(void *unused)
{
	mend(true);
	state = LOADING;	/* race */
	state = WORKING;	/* race */
	state = SAVING;	/* race */
	state = IDLE;
	mend(false);
	return unused;
}

static void *monitor(void *unused)
{
	int first, second, third;

	mend(true);
	first = state;	/* race */
	second = state;	/* race */
	third = state;
	assert(first != LOADING || second != WORKING || third != SAVING);
	mend(false);
	return unused;
}

static void test(void)
{
	start(run_job);
	start(monitor);
	join_all();
}
