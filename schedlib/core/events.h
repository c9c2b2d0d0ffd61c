/* SPDX-License-Identifier: MIT */
/* Between events.c and moved-events.c. */
#ifndef SCHED_EVENTS_H
#define SCHED_EVENTS_H

#include "state.h"

/* Take the next of the recording's, whatever its place. Good until the next call. */
const struct event *sched_remaining_event(struct detpmu_sched *sched);

/* The number of @thread's last caught call, and how often it has made that; or zero. */
uint64_t sched_call_name(const struct thread *thread);

/* The next of @thread's present call or, if that is NULL, the next that is due between turns. */
const struct event *sched_moved_event(struct detpmu_sched *sched, const struct thread *thread);
void sched_pass_moved_event(struct detpmu_sched *sched);
void sched_moved_events_close(struct detpmu_sched *sched);

#endif /* SCHED_EVENTS_H */
