// SPDX-License-Identifier: GPL-2.0
/* A lost update, in a test that wants its log to itself. Preemptions: 1. */
#include <fcntl.h>
#include <unistd.h>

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
	int log = open("hits.log", O_WRONLY | O_CREAT | O_APPEND, 0644);

	assert(write(log, "begun\n", 6) == 6 && lseek(log, 0, SEEK_CUR) == 6);
	start(count_hit);
	start(count_hit);
	join_all();
	assert(hits == 2);
}
