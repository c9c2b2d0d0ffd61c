// SPDX-License-Identifier: GPL-2.0
/* The main thread tears down and exits while a worker still runs. Preemptions: 1. */
#include "corpus.h"

static volatile bool open_for_logging = true;

static void *log_line(void *unused)
{
	assert(open_for_logging);	/* race */
	return unused;
}

static void test(void)
{
	start(log_line);
	if (fixed)
		join_all();
	open_for_logging = false;	/* race */
}
