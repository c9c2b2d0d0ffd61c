/* SPDX-License-Identifier: MIT */
/*
 * What the files of checkpoints share.
 *
 * A checkpoint has a template, as a snapshot does, but of a process with any number of threads.
 * The run's own state is not copied here: the debugger forks the scheduler, and in that fork the
 * same struct thread gets a new task. Strings are as in snapshot.h.
 */
#ifndef SCHED_CHECKPOINT_H
#define SCHED_CHECKPOINT_H

#include <poll.h>

#include "snapshot.h"

/* What a thread's calls have told of it, since one that sleeps cannot be asked. */
struct task {
	uint32_t space;			/* that the next two hold for */
	unsigned long tid_address;
	stack_t altstack;

	struct detpmu_state at_call;	/* its last that was caught */
	bool has_mask;			/* that call sleeps with another than this: */
	uint64_t mask;
	uint64_t order;			/* of its sleep, among all */
	struct pollfd polled;		/* what the scratch page had for it */
	bool is_requeued;
};

struct tasks {
	DECLARE_LIST(struct task, list);	/* as sched->threads */
	uint64_t sleeps;
};

struct saved_threads {
	DECLARE_LIST(struct saved_thread, list);	/* the leader first */
};

static inline bool is_futex(long nr)
{
#ifdef SYS_futex_time64
	if (nr == SYS_futex_time64)
		return true;
#endif
	return nr == SYS_futex;
}

/* checkpoint-tasks.c */
/* NULL once the run has ended for want of memory. */
struct task *task_of(struct tasks *tasks, const struct thread *thread);
/* For the first process. Returns what it does, if no later checkpoint could rebuild that. */
const char *tasks_note_call(struct tasks *tasks, struct thread *thread, const struct call *call);
void tasks_note_sleep(struct tasks *tasks, struct thread *thread, const struct call *sleep);
void tasks_watch_calls(uint32_t *calls);

/* checkpoint-pipes.c. The descriptors are ours, unless a thread is given. */
struct pipes {
	DECLARE_LIST(struct detpmu_file, refilled);	/* and not seen empty since */
	bool are_spliced;
};

/* In checkpoint.c. */
struct pipes *checkpoint_pipes(const struct detpmu_sched *sched);
bool pipe_can_be_saved(const struct detpmu_sched *sched, int fd);
bool pipe_save(int fd, struct contents *contents);
bool pipe_refill(struct thread *thread, int fd, const struct contents *contents);
/* Returns false if the call could tell a pipe that has been refilled from the old one. */
bool pipes_note_call(struct pipes *pipes, struct thread *thread, const struct call *call);

/* checkpoint-threads.c */
/* Stands for @handle in the calls that we have that make. It is in no call of its own. */
struct thread thread_with_handle(const struct thread *thread, struct detpmu_thread *handle);
const char *threads_save(struct saved_threads *saved, struct tasks *tasks,
			 struct detpmu_sched *sched);
/* Of the template. Returns false if that fails, with some threads left without a handle. */
bool threads_rebuild(struct saved_threads *saved, const struct template *template,
		     struct thread *model, int requests);

#endif /* SCHED_CHECKPOINT_H */
