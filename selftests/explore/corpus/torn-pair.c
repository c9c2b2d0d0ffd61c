// SPDX-License-Identifier: GPL-2.0
/* A reader finds the writer idle, and then meets it in mid-update. Preemptions: 2. */
#include "corpus.h"

static volatile int busy, low, high;

static void *write_pair(void *unused)
{
	mend(true);
	busy = 1;
	low = 1;	/* race */
	high = 1;
	busy = 0;
	mend(false);
	return unused;
}

static void *read_pair(void *unused)
{
	mend(true);
	if (!busy) {	/* race */
		int second = high;

		assert(low <= second || high);
	}
	mend(false);
	return unused;
}

static void test(void)
{
	start(write_pair);
	start(read_pair);
	join_all();
}
