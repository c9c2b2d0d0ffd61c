// SPDX-License-Identifier: GPL-2.0
/* A flag is tested and set in two steps, so two threads get inside. Preemptions: 2. */
#include "corpus.h"

static volatile int locked;
static int inside;

static bool try_enter(void)
{
	if (fixed)
		return !__sync_lock_test_and_set(&locked, 1);
	if (locked)	/* race */
		return false;
	locked = 1;
	return true;
}

static void *visit(void *unused)
{
	if (try_enter()) {
		int others = __sync_fetch_and_add(&inside, 1);	/* race */

		assert(!others);
		__sync_fetch_and_sub(&inside, 1);
		locked = 0;
	}
	return unused;
}

static void test(void)
{
	start(visit);
	start(visit);
	join_all();
}
