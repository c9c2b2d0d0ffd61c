/* SPDX-License-Identifier: MIT */
/* What the families of calls in this folder share. */
#ifndef SCHED_FAMILIES_H
#define SCHED_FAMILIES_H

#include "core.h"

/* Where the other end of a descriptor is. */
enum reach {
	REACH_NONE,	/* it never blocks */
	REACH_INSIDE,
	REACH_EITHER,
	REACH_OUTSIDE,
};

/* Each ends with a row that has no name. */
extern const struct rule sched_sleep_rules[], sched_io_rules[], sched_poll_rules[],
	sched_process_rules[], sched_reach_rules[], sched_mapping_rules[];

/* What to do in place of its handler's @action, if the thread's call is one round of a poll. */
enum action sched_notice_polling(struct thread *thread, enum action action);

enum reach sched_reach(struct thread *thread, const struct detpmu_file *file);
/* Note in its wait whether a read or write of @file is stored. */
void sched_reach_transfer(struct thread *thread, const struct detpmu_file *file, enum reach reach);
/* Note in its wait what can end an epoll_wait(2) of the thread's. */
void sched_reach_epoll(struct thread *thread);

#endif /* SCHED_FAMILIES_H */
