// SPDX-License-Identifier: GPL-2.0
/* A spinning thread is let go one store too soon. Preemptions: 1. */
#include "corpus.h"

static volatile int go, task;

static void *spin(void *unused)
{
	while (!go)	/* race */
		continue;
	assert(task == 5);	/* race */
	return unused;
}

static void *hand_over(void *unused)
{
	if (fixed)
		task = 5;
	go = 1;	/* race */
	task = 5;	/* race */
	return unused;
}

static void test(void)
{
	start(spin);
	start(hand_over);
	join_all();
}
