/* SPDX-License-Identifier: GPL-2.0 */
/* Run a program and follow all its threads, forks and execs to their end. */
#ifndef TREE_H
#define TREE_H

#include <detpmu.h>
#include <sys/queue.h>

#include "options.h"

struct tree_thread {
	/* For the command. */
	const struct detpmu_state *state;
	struct detpmu_cost cost;	/* since the command last saw this thread */
	uint64_t target;		/* to be set by each hook that lets it run */
	uint64_t cursor;		/* the command's own; zero at each position 0 */
	void *data;			/* likewise, but NULL only at first */

	/* For tree.c. */
	struct detpmu_thread *handle;

	LIST_ENTRY(tree_thread) link;
};

struct tree {
	const struct options *options;
	struct detpmu_session *session;
	uint32_t run_flags;		/* DETPMU_RUN_INEXACT, or zero */
	void *data;			/* for the hooks */

	/* Optional: a thread is at position 0. Its target is DETPMU_FOREVER. */
	void (*begin)(void *data, struct tree_thread *thread);
	/* Needed if targets are set: a thread is at its target, or past it. */
	void (*arrive)(void *data, struct tree_thread *thread);
	/* Likewise: a clone, exec or exit came at @position, past all targets below @limit. */
	void (*miss)(void *data, struct tree_thread *thread, const struct detpmu_position *position,
		     uint64_t limit, uint32_t doubts);
	/* A thread's clock has ended at @count: it exited, execed or was let go. */
	void (*end)(void *data, struct tree_thread *thread, uint64_t count);
	/* For a session that samples: its ring has reached the watermark. */
	void (*drain)(void *data);

	/* If arrive() sets this, the run ends there: the program goes to gdb. */
	const struct tree_thread *for_gdb;

	/* Results. */
	uint64_t threads;		/* how many there were in all */
	uint32_t doubts;		/* about any of them: see doubts.h */
	bool failed;			/* the module ran out of resources */
};

/* Returns the program's exit status, or gdb's. */
int tree_run(struct tree *tree);

#endif /* TREE_H */
