// SPDX-License-Identifier: GPL-2.0
/* A lost update, in a test that has a fixed port and never cleans up. Preemptions: 1. */
#include <netinet/in.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "corpus.h"

static volatile int hits;

static void *count_hit(void *unused)
{
	mend(true);
	hits = hits + 1;	/* race */
	mend(false);
	return unused;
}

static void test(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7070) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (mkdir("spool", 0700) || shmget(7070, 4096, IPC_CREAT | IPC_EXCL | 0600) < 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1))
		exit(3);
	start(count_hit);
	start(count_hit);
	join_all();
	assert(hits == 2);
}
