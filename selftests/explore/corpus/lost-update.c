// SPDX-License-Identifier: GPL-2.0
/* Two threads add to one balance with no lock. Preemptions: 1. */
#include "corpus.h"

static volatile int balance;

static void *deposit(void *unused)
{
	int before;

	mend(true);
	before = balance;	/* race */
	balance = before + 10;	/* race */
	mend(false);
	return unused;
}

static void test(void)
{
	start(deposit);
	start(deposit);
	join_all();
	assert(balance == 20);
}
