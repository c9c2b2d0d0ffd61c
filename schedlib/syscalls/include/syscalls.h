/* SPDX-License-Identifier: MIT */
/* The system calls that the scheduler handles. */
#ifndef SCHED_SYSCALLS_H
#define SCHED_SYSCALLS_H

#include "core.h"

/* Fill in the run's table, and have the module catch them. Returns a negative errno value. */
int sched_install_rules(struct detpmu_sched *sched);

/* Run the handler of the call that the thread stands before. */
enum action sched_handle_call(struct thread *thread);

/* After a fork: populate the shared memory that the child has inherited. */
void sched_prefault(struct thread *child);

#endif /* SCHED_SYSCALLS_H */
