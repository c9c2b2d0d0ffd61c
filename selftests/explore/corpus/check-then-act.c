// SPDX-License-Identifier: GPL-2.0
/* The stock is checked under the lock, and taken under it again. Preemptions: 1. */
#include "corpus.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int stock = 1;

static void *buy(void *unused)
{
	bool available;

	pthread_mutex_lock(&lock);
	available = stock > 0;	/* race */
	if (!fixed) {
		pthread_mutex_unlock(&lock);
		pthread_mutex_lock(&lock);
	}
	if (available)
		stock--;	/* race */
	pthread_mutex_unlock(&lock);
	return unused;
}

static void test(void)
{
	start(buy);
	start(buy);
	join_all();
	assert(stock == 0);
}
