// SPDX-License-Identifier: GPL-2.0
/* One thread uses what another is only assumed to have set up. Preemptions: 0. */
#include "corpus.h"

static volatile int limit;

static void *configure(void *unused)
{
	limit = 64;	/* race */
	return unused;
}

static void *serve(void *unused)
{
	assert(limit == 64);	/* race */
	return unused;
}

static void test(void)
{
	start(configure);
	if (fixed)
		join_all();
	start(serve);
	join_all();
}
