// SPDX-License-Identifier: GPL-2.0
/* A sleep is all that waits for the other thread. Preemptions: 0. */
#include <unistd.h>

#include "corpus.h"

static volatile int result;

static void *produce(void *unused)
{
	result = 7;	/* race */
	return unused;
}

static void test(void)
{
	start(produce);
	if (fixed)
		join_all();
	usleep(100000);
	assert(result == 7);	/* race */
	join_all();
}
