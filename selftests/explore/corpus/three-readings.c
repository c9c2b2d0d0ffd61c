// SPDX-License-Identifier: GPL-2.0
/* A monitor misjudges a job that it sees in each passing state. Preemptions: 3. */
#include "corpus.h"

enum { IDLE, LOADING, SAVING };

static volatile int state;

static void *run_job(void *unused)
{
	mend(true);
	state = LOADING;	/* race */
	state = SAVING;	/* race */
	state = IDLE;
	mend(false);
	return unused;
}

static void *monitor(void *unused)
{
	int first, second;

	mend(true);
	first = state;	/* race */
	second = state;
	assert(first != LOADING || second != SAVING);
	mend(false);
	return unused;
}

static void test(void)
{
	start(run_job);
	start(monitor);
	join_all();
}
