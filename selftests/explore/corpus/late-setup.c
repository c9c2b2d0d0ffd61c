// SPDX-License-Identifier: GPL-2.0
/* A thread is started before its input is ready. Preemptions: 1. */
#include "corpus.h"

static const char *volatile name;

static void *greet(void *unused)
{
	assert(name);	/* race */
	return unused;
}

static void test(void)
{
	if (fixed)
		name = "world";
	start(greet);
	name = "world";	/* race */
	join_all();
}
