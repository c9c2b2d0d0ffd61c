// SPDX-License-Identifier: GPL-2.0
/* A use after free that only AddressSanitizer notices. Preemptions: 1. */
#include "corpus/corpus.h"

static volatile int *volatile cache;

static void *look_up(void *unused)
{
	volatile int *entry;

	mend(true);
	entry = cache;	/* race */
	if (entry)
		(void)*entry;
	mend(false);
	return unused;
}

static void *evict(void *unused)
{
	volatile int *entry = cache;

	mend(true);
	cache = NULL;	/* race */
	free((void *)entry);
	mend(false);
	return unused;
}

static void test(void)
{
	cache = calloc(1, sizeof(*cache));
	start(look_up);
	start(evict);
	join_all();
}
