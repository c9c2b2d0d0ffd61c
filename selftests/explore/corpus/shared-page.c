// SPDX-License-Identifier: GPL-2.0
/* Two processes map one file at different addresses, and take the same ticket. Preemptions: 1. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus.h"

#define SIZE	65536

static volatile int *map(int fd, size_t offset)
{
	char *start = mmap(NULL, SIZE + offset, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	assert(start != MAP_FAILED);
	return (volatile int *)start;
}

static void take_ticket(volatile int *tickets)
{
	int mine;

	if (fixed) {
		__sync_fetch_and_add(tickets, 1);
		return;
	}
	mine = *tickets;	/* race */
	*tickets = mine + 1;	/* race */
}

static void test(void)
{
	int fd = memfd_create("tickets", 0);

	assert(fd >= 0 && !ftruncate(fd, SIZE));
	for (size_t i = 0; i < 2; i++) {
		if (!fork()) {
			take_ticket(map(fd, i * SIZE));
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
	assert(*map(fd, 0) == 2);
}
