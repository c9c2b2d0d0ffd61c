// SPDX-License-Identifier: GPL-2.0
/* The signal comes between the test and the wait. Preemptions: 1. */
#include "corpus.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile bool done;

static void *await(void *unused)
{
	pthread_mutex_lock(&lock);
	while (!done)	/* race */
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
	return unused;
}

static void *finish(void *unused)
{
	if (fixed)
		pthread_mutex_lock(&lock);
	done = true;	/* race */
	pthread_cond_signal(&changed);
	if (fixed)
		pthread_mutex_unlock(&lock);
	return unused;
}

static void test(void)
{
	start(await);
	start(finish);
	join_all();
}
