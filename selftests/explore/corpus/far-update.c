// SPDX-License-Identifier: GPL-2.0
/* A lost update lies between two long computations. Preemptions: 1. */
#include "corpus.h"

static volatile int finished;

static void *compute(void *unused)
{
	int before;

	work();
	mend(true);
	before = finished;	/* race */
	finished = before + 1;	/* race */
	mend(false);
	work();
	return unused;
}

static void test(void)
{
	start(compute);
	start(compute);
	join_all();
	assert(finished == 2);
}
