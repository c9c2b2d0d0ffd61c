// SPDX-License-Identifier: GPL-2.0
/* An entry is freed between its look-up and its use. Preemptions: 1. */
#include "corpus.h"

#define LIVE	0x600d

static volatile int *volatile cache;

static void *look_up(void *unused)
{
	volatile int *entry;

	mend(true);
	entry = cache;	/* race */
	if (entry)
		assert(*entry == LIVE);	/* race */
	mend(false);
	return unused;
}

static void *evict(void *unused)
{
	volatile int *entry = cache;

	mend(true);
	cache = NULL;	/* race */
	*entry = 0;
	free((void *)entry);
	mend(false);
	return unused;
}

static void test(void)
{
	cache = malloc(sizeof(*cache));
	*cache = LIVE;
	start(look_up);
	start(evict);
	join_all();
}
