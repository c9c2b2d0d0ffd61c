// SPDX-License-Identifier: GPL-2.0
/* Two transfers lock the same accounts in opposite orders. Preemptions: 1. */
#include "corpus.h"

static pthread_mutex_t accounts[] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

static void *transfer(void *number)
{
	uintptr_t first = fixed ? 0 : (uintptr_t)number;

	pthread_mutex_lock(&accounts[first]);	/* race */
	pthread_mutex_lock(&accounts[!first]);	/* race */
	pthread_mutex_unlock(&accounts[!first]);
	pthread_mutex_unlock(&accounts[first]);
	return NULL;
}

static void test(void)
{
	start(transfer);
	start(transfer);
	join_all();
}
