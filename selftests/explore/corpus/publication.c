// SPDX-License-Identifier: GPL-2.0
/* The flag is raised before the data is written. Preemptions: 1. */
#include "corpus.h"

static volatile int ready, data;

static void *publish(void *unused)
{
	if (fixed)
		data = 42;
	ready = 1;	/* race */
	data = 42;	/* race */
	return unused;
}

static void *consume(void *unused)
{
	if (ready)	/* race */
		assert(data == 42);	/* race */
	return unused;
}

static void test(void)
{
	start(publish);
	start(consume);
	join_all();
}
