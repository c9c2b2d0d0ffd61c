/* SPDX-License-Identifier: GPL-2.0 */
/* One run of the program: what is to be watched in it, and what came of it. */
#ifndef EXPLORE_RUN_H
#define EXPLORE_RUN_H

#include "effects.h"
#include "plan.h"
#include "trace.h"

/* None of this changes the schedule. */
struct watch {
	struct spans windows;	/* to trace; merged */
	uint64_t head;		/* trace this many ticks at the start of each slice too */
	uint64_t most;		/* if not zero, trace no more ticks than this */
	size_t fresh_slice;	/* and from this slice on, as many again */
	bool apart;		/* with @head: also in processes that have no threads */
	bool effects;		/* list those of what is traced, in place of its accesses */

	struct spans visits;	/* positions; sorted */
	void (*visit)(void *data, const struct span *at, const struct detpmu_thread_info *thread);
	/* At a fault or an abort, and for the thread that uses up the budget. */
	void (*trouble)(void *data, uint32_t number, const struct detpmu_thread_info *thread);
	/* With the threads that are left as they stand. */
	void (*deadlock)(void *data, const struct detpmu_sched *sched);
	void *data;
};

/* Part of a slice, with no system call inside it that the scheduler knows of. */
struct stretch {
	struct span span;
	uint64_t anchor;	/* names the code that it begins in; zero after a preemption */
	uint32_t slice;
	uint32_t rivals;	/* how many others could have run */
	bool threaded;		/* its process has had threads */
};

struct lifetime {
	uint32_t creator;	/* or zero */
	uint64_t born;		/* the creator's count */
	uint64_t descriptor;	/* see decode_descriptor() */
	size_t last_slice;	/* in which it exited, or SIZE_MAX */
};

enum verdict {
	VERDICT_VOID,		/* it was interrupted, or is among the losses */
	VERDICT_PASS,
	VERDICT_STATUS,		/* exited with one that is not zero */
	VERDICT_SIGNAL,
	VERDICT_DEADLOCK,
	VERDICT_BUDGET,
	VERDICT_OUTPUT,
	VERDICT_SANITIZER,	/* one has reported, and let the program exit with 0 */
};

struct run {
	enum verdict verdict;
	int code;		/* the status or the signal */
	uint64_t mark;		/* if failures are told apart: of the assertion, or the fault */
	uint64_t fault;		/* the address of the last instruction that raised a signal */
	uint64_t ticks, switches, idle_ns;
	uint64_t output;	/* a hash of stdout, if it passed */
	uint64_t visits;	/* that it has come to */
	uint64_t visits_before;	/* that earlier attempts have paid */
	bool threaded, forked;
	bool contested;		/* at some time, two threads could run or were asleep */
	bool idled;		/* a thread has yielded or spun */
	struct params params;
	struct slices slices;	/* as a plan's, they give this run again */
	struct accesses accesses;
	struct effects effects;
	struct {
		struct stretch *at;
		size_t count;
	} stretches;
	struct {
		struct lifetime *at;	/* by thread number */
		size_t count;
	} lives;
};

static inline bool run_failed(const struct run *run)
{
	return run->verdict > VERDICT_PASS;
}

static inline bool runs_end_alike(const struct run *a, const struct run *b)
{
	return a->verdict == b->verdict && a->code == b->code && a->mark == b->mark;
}

/* How @run ended, with its slices and no more. */
static inline struct run run_copy(const struct run *run)
{
	struct run copy = { .verdict = run->verdict, .code = run->code, .mark = run->mark };

	list_append(&copy.slices, &run->slices, run->slices.count);
	return copy;
}

static inline void run_free(struct run *run)
{
	list_free(&run->slices);
	list_free(&run->accesses);
	list_free(&run->effects);
	list_free(&run->stretches);
	list_free(&run->lives);
}

#endif /* EXPLORE_RUN_H */
