// SPDX-License-Identifier: GPL-2.0
/* A shift by too much, which UndefinedBehaviorSanitizer reports and goes on. Preemptions: 1. */
#include "corpus/corpus.h"

static volatile int width = 8, mask;

static void *make_mask(void *unused)
{
	mend(true);
	if (width < 31)	/* race */
		mask = 1 << width;	/* race */
	mend(false);
	return unused;
}

static void *widen(void *unused)
{
	mend(true);
	width = 64;	/* race */
	mend(false);
	return unused;
}

static void test(void)
{
	start(make_mask);
	start(widen);
	join_all();
}
