// SPDX-License-Identifier: GPL-2.0
/* A reader trusts two copies that agree, and both are torn alike. Preemptions: 3. */
#include "corpus.h"

static volatile int low, high;

static void *count_up(void *unused)
{
	for (int i = 1; i <= 3; i++) {
		mend(true);
		low = i % 2;
		high = i % 2;
		mend(false);
	}
	return unused;
}

static void *read_twice(void *unused)
{
	int copies[2][2];

	mend(true);
	for (int i = 0; i < 2; i++) {
		copies[i][0] = low;	/* race */
		copies[i][1] = high;
	}
	mend(false);
	assert(copies[0][0] != 1 || copies[0][1] != 0 || copies[1][0] != 0 || copies[1][1] != 1);
	return unused;
}

static void test(void)
{
	start(count_up);
	start(read_twice);
	join_all();
}
