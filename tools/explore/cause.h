/* SPDX-License-Identifier: GPL-2.0 */
/* Why a schedule fails, in the program's own terms: threads, stacks and variables. */
#ifndef EXPLORE_CAUSE_H
#define EXPLORE_CAUSE_H

#include "debuginfo.h"
#include "subject.h"

#define MOST_CAUSES	12

/* A thread before one instruction. Its thread is zero if there is no such thing to tell. */
struct moment {
	uint32_t thread;
	uint64_t count;
	struct stack stack;	/* empty if it could not be had */
	enum touch touch;	/* TOUCH_NONE if it is not told for its access */
	bool synchronises;
	uint64_t address;
	char *variable;
};

/* The order in which these are told. */
enum {
	MOMENT_PREEMPTED,
	MOMENT_HAD_DONE,	/* by that thread; with no preemption, what came too soon */
	MOMENT_ANSWER,		/* what another then did to the same memory */
	MOMENT_MEANWHILE,	/* what another did to the memory that the first had yet to touch */
	MOMENT_YET_TO_DO,
	NR_MOMENTS,
};

struct cause {
	uint32_t next;		/* the thread that ran instead */
	struct moment moments[NR_MOMENTS];
};

struct causes {
	struct cause *at;	/* one for each preemption; or, if there is none, at most one */
	size_t count;
	struct moment trouble;	/* the fault or the abort, or where the budget ran out */
};

/*
 * @failing needs only its slices. @passing is any run that passed, or NULL. Only the last
 * few preemptions are gone into.
 */
void causes_find(struct subject *subject, const struct run *failing, const struct run *passing,
		 struct causes *causes);
void causes_free(struct causes *causes);

/* The frame that a person wants first: the innermost of the program's own. Or NULL. */
const struct frame *moment_frame(const struct moment *moment);

#endif /* EXPLORE_CAUSE_H */
