/* SPDX-License-Identifier: MIT */
/* A turn that is under way. */
#ifndef SCHED_TURN_H
#define SCHED_TURN_H

#include "core.h"

struct course {
	struct thread *thread;
	struct detpmu_turn *turn;
	uint64_t first_count;
	uint64_t real_deadline;	/* or zero */
	uint64_t target;	/* of the last run */
	bool exact;		/* that was */
	bool wants_end;		/* as soon as its position can be named */
	uint64_t nudged_at;	/* its count when it was last interrupted, or DETPMU_FOREVER */
	bool over;
};

/* turn.c */
void sched_end_turn(struct course *course, uint32_t reason, const char *note);
void sched_revise(struct course *course, uint32_t incident);

/* serve.c */
void sched_on_syscall(struct course *course);
bool sched_on_blocked(struct course *course);
void sched_on_woken(struct course *course);

/* lifecycle.c */
void sched_on_cloned(struct thread *thread);
void sched_on_exec(struct course *course);
void sched_on_gone(struct course *course);

/* aim.c: the first two return as sched_await(). */
int sched_resume(struct course *course);
int sched_interrupt(struct course *course);
/* The count at which the turn is to end as things stand, or DETPMU_FOREVER. */
uint64_t sched_turn_end(const struct course *course);
uint64_t sched_halt_count(const struct thread *thread);

#endif /* SCHED_TURN_H */
