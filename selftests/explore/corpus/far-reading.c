// SPDX-License-Identifier: GPL-2.0
/* A value is read twice between two long computations, and not written. Preemptions: 1. */
#include "corpus.h"

static volatile int generation;

static void *compute(void *unused)
{
	int first, second;

	work();
	first = generation;	/* race */
	second = fixed ? first : generation;	/* race */
	work();
	assert(first == second);
	return unused;
}

static void *advance(void *unused)
{
	generation = 1;	/* race */
	return unused;
}

static void test(void)
{
	start(compute);
	start(advance);
	join_all();
}
