/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of one run: which of them can run, and which comes first. */
#ifndef EXPLORE_RUNQ_H
#define EXPLORE_RUNQ_H

#include "run.h"

struct task {
	int64_t rank;		/* the highest comes first */
	uint32_t passed_over;	/* slices for which it has been kept waiting */
	uint32_t overruns;	/* slices that outlasted our patience */
	bool idle;		/* its last slice ended in a yield or a spin, or it lingers */
	uint32_t expired;	/* the number of the last preemption in which it was woken */
	bool preempted;		/* in its last slice */
	bool spun;
	bool lingered;
	bool threaded;
	uint64_t visited;	/* it has had its visits below this count */
	struct trail trail;
};

struct runq {
	struct detpmu_sched *sched;
	const struct params *params;
	struct run *run;
	uint64_t early_ns;	/* the longest sleep that may be cut short */

	struct {
		struct task *at;	/* by thread number */
		size_t count;
	} tasks;
	struct {
		uint32_t *at;
		size_t count;
	} alive, able;		/* @able are those that can run, but for the one in its turn */
	bool sleepers;		/* some thread has a timeout */
	int64_t last_rank;
	uint32_t preemptions;
	uint32_t idle_slices;	/* in a row */
	uint32_t stalls;	/* slices in a row that spun from their start, and wrote nothing */
};

/* Bring it up to date. New threads are @creator's, if that is not zero. */
void runq_update(struct runq *runq, uint32_t creator);
void runq_free(struct runq *runq);

bool runq_can_run(const struct runq *runq, uint32_t thread);
bool runq_is_awake(const struct runq *runq, uint32_t thread);
/* The @n'th that can run, counting round and leaving out @thread if there is another. */
uint32_t runq_rival(const struct runq *runq, uint32_t thread, uint32_t n);
/* Those but @thread that can run, as bits, as far as their numbers fit. */
uint32_t runq_rivals(const struct runq *runq, uint32_t thread);
/* One that can run comes before @thread. */
bool runq_outranked(const struct runq *runq, uint32_t thread);
/* Threads have only spun or yielded for a while, or one has been kept waiting for too long. */
bool runq_is_unfair(const struct runq *runq);
/* Who runs after @last, by the params. */
uint32_t runq_pick(const struct runq *runq, uint32_t last);

void runq_begin_slice(struct runq *runq, uint32_t thread);
void runq_send_back(struct runq *runq, uint32_t thread);

#endif /* EXPLORE_RUNQ_H */
