// SPDX-License-Identifier: GPL-2.0
/* Five philosophers each take the left fork first. Preemptions: 1. */
#include "corpus.h"

#define SEATS	5

static pthread_mutex_t forks[SEATS];

static void *dine(void *number)
{
	uintptr_t left = (uintptr_t)number, right = (left + 1) % SEATS;
	bool swaps = fixed && !right;

	pthread_mutex_lock(&forks[swaps ? right : left]);	/* race */
	pthread_mutex_lock(&forks[swaps ? left : right]);	/* race */
	pthread_mutex_unlock(&forks[left]);
	pthread_mutex_unlock(&forks[right]);
	return NULL;
}

static void test(void)
{
	for (int i = 0; i < SEATS; i++)
		pthread_mutex_init(&forks[i], NULL);
	for (int i = 0; i < SEATS; i++)
		start(dine);
	join_all();
}
