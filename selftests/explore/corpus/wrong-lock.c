// SPDX-License-Identifier: GPL-2.0
/* One thread of ten guards the counter with another lock. Preemptions: 1. */
#include "corpus.h"

static pthread_mutex_t locks[] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static volatile int hits;

static void *count(void *number)
{
	pthread_mutex_t *lock = &locks[!fixed && (uintptr_t)number == 6];
	int before;

	pthread_mutex_lock(lock);
	before = hits;	/* race */
	hits = before + 1;	/* race */
	pthread_mutex_unlock(lock);
	return NULL;
}

static void test(void)
{
	for (int i = 0; i < MOST_THREADS; i++)
		start(count);
	join_all();
	assert(hits == MOST_THREADS);
}
