// SPDX-License-Identifier: MIT
/* A test that nearly always passes: two threads each take a ticket, and the two must differ. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int next_ticket = 1;

static void *take_ticket(void *ticket)
{
	int mine = next_ticket;

	next_ticket = mine + 1;
	*(int *)ticket = mine;
	return NULL;
}

int main(void)
{
	pthread_t threads[2];
	int tickets[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, take_ticket, &tickets[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);

	assert(tickets[0] != tickets[1]);
	puts("passed");
	return 0;
}
