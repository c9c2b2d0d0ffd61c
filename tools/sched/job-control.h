/* SPDX-License-Identifier: MIT */
/*
 * The shell's job control acts on the scheduler, and the program never sees it.
 *
 * A stop signal would take the program's threads out of their waits, and they would not
 * come back in the same order. So the program has a process group of its own and no
 * controlling terminal. It stands still because nobody gives it a turn.
 */
#ifndef SCHED_JOB_CONTROL_H
#define SCHED_JOB_CONTROL_H

#include "services.h"

/* In the child, with all signals blocked. This resets the actions of the stop signals. */
void sched_leave_job(void);

/*
 * Before the thread reads or writes @file. If that is our terminal and Linux would stop a
 * background job for it, stop ours. Returns zero, or -EIO if nobody could continue it.
 */
int sched_await_foreground(struct thread *thread, const struct detpmu_file *file, bool writes);

/* If @call is a kill(2) by which the program stops its own job, stop ours and return true. */
bool sched_stop_job(struct thread *thread, const struct call *call);

/*
 * What is typed at the shell wakes a thread that waits on the same terminal. Returns false,
 * with the thread asleep as before, if the input that it has arrived for is gone.
 */
bool sched_confirm_arrival(struct thread *thread);

bool sched_is_stop_signal(int number);

#endif /* SCHED_JOB_CONTROL_H */
