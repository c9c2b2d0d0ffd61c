// SPDX-License-Identifier: GPL-2.0
/* A consumer that is woken does not look at the queue again. Preemptions: 0. */
#include "corpus.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static volatile int queued;

static void *consume(void *unused)
{
	pthread_mutex_lock(&lock);
	while (!queued) {
		pthread_cond_wait(&filled, &lock);
		if (!fixed)
			break;
	}
	assert(queued > 0);	/* race */
	queued--;
	pthread_mutex_unlock(&lock);
	return unused;
}

static void *produce(void *unused)
{
	pthread_mutex_lock(&lock);
	queued++;
	pthread_cond_signal(&filled);
	pthread_mutex_unlock(&lock);
	return unused;
}

static void test(void)
{
	start(consume);
	start(produce);
	start(produce);
	start(consume);
	join_all();
}
