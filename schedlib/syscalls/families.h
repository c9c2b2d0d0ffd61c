/* SPDX-License-Identifier: MIT */
/* What the families of calls in this folder share. */
#ifndef SCHED_FAMILIES_H
#define SCHED_FAMILIES_H

#include "core.h"
#include "rows.h"

/* Where the other end of a descriptor is. */
enum reach {
	REACH_NONE,	/* it never blocks */
	REACH_INSIDE,
	REACH_EITHER,
	REACH_OUTSIDE,
};

/* Each ends with a row that has no name. */
extern const struct rule sched_sleep_rules[], sched_io_rules[], sched_poll_rules[],
	sched_process_rules[], sched_reach_rules[], sched_mapping_rules[],
	sched_request_rules[], sched_semaphore_rules[];
/* Version 1 has none of these. */
extern const struct rule sched_option_rules[], sched_query_rules[], sched_refusal_rules[],
	sched_limit_rules[], sched_lock_rules[], sched_ipc_rules[], sched_vmsplice_rules[];

/* treatments.c. A call that is refused gets the errno value @absent. */
enum action sched_treat(struct thread *thread, struct call *call, const struct row *row,
			int absent);
void sched_name_refused(struct thread *thread, const char *name);
/* The halves of sched_recorded_call(), between which the result may be pinned. */
bool sched_make_unless_drawn(struct thread *thread, struct call *call,
			     const struct outputs *outputs);
enum action sched_store_made(struct thread *thread, struct call *call,
			     const struct outputs *outputs);
/* Whether @call has succeeded in a run that must be told the same each time. */
bool sched_pins_result(struct thread *thread, const struct call *call);
int sched_fill(struct thread *thread, struct output output, unsigned char byte);

/* copy-range.c. From the first of @files to the second, neither of which blocks. */
enum action sched_copy_range(struct thread *thread, struct call *call,
			     const struct detpmu_file files[2]);

/* contention.c. An object is any number but zero. */
#define ANY_OBJECT	UINT64_MAX
/* Returns whether any were held, which sched_resume_contenders() must then undo. */
bool sched_hold_contenders(struct detpmu_sched *sched, uint64_t object);
/* Attempt a call that may end the waits for @object. */
void sched_attempt_among(struct thread *thread, struct call *call, uint64_t object);
/* After that: if it would block, wait with the others. */
enum action sched_contend(struct thread *thread, struct call *call, uint64_t object);
/* Sleep in @call as it is, and return what that does. */
enum action sched_sleep_through(struct thread *thread, struct call *call);

/* locks.c. The last two return true if they have done the call, or begun its wait. */
enum action sched_lock_by_fcntl(struct thread *thread, struct call *call);
bool sched_close_locked(struct thread *thread, struct call *call);
bool sched_await_lease(struct thread *thread, struct call *call);

/* Sleep in @call, whose @argument is a relative timeout, after which it fails with @error. */
enum action sched_sleep_timed(struct thread *thread, struct call *call, unsigned int argument,
			      int error);

/* At the first use of a new @master. It may be replaced. */
void sched_keep_terminal_number(struct thread *thread, struct detpmu_file *master);

/* What keeps a ptrace(2) from being scheduled, or NULL. */
const char *sched_ptrace_obstacle(const struct call *call);

/* What to do in place of its handler's @action, if the thread's call is one round of a poll. */
enum action sched_notice_polling(struct thread *thread, enum action action);

enum reach sched_reach(struct thread *thread, const struct detpmu_file *file);
/* Note in its wait whether a read or write of @file is stored. */
void sched_reach_transfer(struct thread *thread, const struct detpmu_file *file, enum reach reach);
/* Note in its wait what can end an epoll_wait(2) of the thread's. */
void sched_reach_epoll(struct thread *thread);
/* Whether it is members that make it ready. */
bool sched_is_members(struct thread *thread, const struct detpmu_file *file);

/* stored-polls.c: whether the answer that is in the thread's memory is true of members' files. */
bool sched_poll_still_holds(struct thread *thread, const struct call *call);
/* Of a select's set number @set, from 0. With no @address, the answer is that none is ready. */
bool sched_set_still_holds(struct thread *thread, int set, int count, const unsigned long *asked,
			   unsigned long address);
bool sched_epoll_still_holds(struct thread *thread, const struct call *call, long count);

#endif /* SCHED_FAMILIES_H */
