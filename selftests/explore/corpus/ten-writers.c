// SPDX-License-Identifier: GPL-2.0
/* Nine threads set two fields alike, and a tenth compares them. Preemptions: 1. */
#include "corpus.h"

static volatile int width, height;

static void *resize(void *unused)
{
	mend(true);
	width = 8;	/* race */
	height = 8;	/* race */
	mend(false);
	return unused;
}

static void *draw(void *unused)
{
	mend(true);
	assert(width == height);	/* race */
	mend(false);
	return unused;
}

static void test(void)
{
	for (int i = 0; i < MOST_THREADS; i++)
		start(i == 4 ? draw : resize);
	join_all();
}
