/* SPDX-License-Identifier: MIT */
/* The system calls that the scheduler handles. */
#ifndef SCHED_SYSCALLS_H
#define SCHED_SYSCALLS_H

#include "core.h"

/* Fill in the run's table, and have the module catch them. Returns a negative errno value. */
int sched_install_rules(struct detpmu_sched *sched);

/* Run the handler of the call that the thread stands before. */
enum action sched_handle_call(struct thread *thread);

/* Whether a call that no handler has seen may sleep until another thread or the outside acts. */
bool sched_may_wait(uint64_t nr);

/* Whether the thread sleeps in an open that waits only for a file system, and so for no member. */
bool sched_opens_plain_file(struct thread *thread);

/* At the first program's start: store its limits and umask, or in a replay restore them. */
void sched_keep_limits(struct thread *thread);

/* Put back to sleep those that were held for the end of a process; see contention.c. */
void sched_resume_contenders(struct detpmu_sched *sched);

/* End the run. */
void sched_refuse_fuse(struct detpmu_sched *sched);

/* After a fork: populate the shared memory that the child has inherited. */
void sched_prefault(struct thread *child);

#endif /* SCHED_SYSCALLS_H */
