/* SPDX-License-Identifier: MIT */
/*
 * Calls that may have to wait.
 *
 * What a woken call returns can depend on how far its waker has got. So a handler
 * first attempts the call without blocking. If it would block, the thread sleeps in
 * another call that consumes nothing, and attempts the first again on its own turn.
 * Timeouts are left out of both, and kept in virtual time.
 */
#ifndef SCHED_WAIT_H
#define SCHED_WAIT_H

#include "services.h"

/* Cleared before each call's handler. */
struct wait {
	/* What to sleep in, and what to do on the thread's next turn. */
	struct call sleep;
	enum verdict (*resume)(struct thread *thread, struct call *call);
	uint64_t deadline;	/* or DETPMU_FOREVER */
	bool outside;		/* something that is no member could end it */
	bool network;		/* a packet could */
	bool digested;		/* what it reads is */
	bool input;		/* it awaits the outside, and always ends the turn */
	/* Optional, with @input: read at most *@length bytes, or with @exact just so many. */
	bool (*take)(struct thread *thread, struct call *call, uint64_t *length, bool exact);
	/* Optional: make @sleep fit to be slept in again. See sched_confirm_arrival(). */
	void (*rearm)(struct thread *thread, struct call *call);

	/* How the last sleep or attempt ended. */
	bool timed_out;
	bool signalled;
	bool taken;		/* take() has left its result in the call */
	uint32_t futile;	/* sleeps in a row that did not block */

	struct endpoint *endpoint, *target;	/* the call's socket, and whom it sends to */
	uint64_t done;		/* for the handler */
	void *saved;		/* likewise; is freed */
};

/* Where the other end of a descriptor is. */
enum reach {
	REACH_NONE,	/* it never blocks */
	REACH_INSIDE,
	REACH_EITHER,
	REACH_OUTSIDE,
};

/* Each ends with a row that has no name. */
extern const struct rule sched_sleep_rules[], sched_io_rules[], sched_poll_rules[],
	sched_process_rules[], sched_reach_rules[];

struct wait *sched_wait(struct thread *thread);

/* Make a call, but end it where it would block. Sets wait->signalled. */
long sched_attempt(struct thread *thread, long nr, const unsigned long args[6]);

static inline bool sched_restarts(long result)
{
	return result <= -DETPMU_RESTART_SYS && result >= -DETPMU_RESTART_BLOCK;
}

static inline bool sched_was_cut_short(long result)
{
	return result == -EINTR || sched_restarts(result);
}

static inline enum verdict
sched_sleep_in(struct thread *thread, const struct call *sleep,
	       enum verdict (*resume)(struct thread *thread, struct call *call))
{
	sched_wait(thread)->sleep = *sleep;
	sched_wait(thread)->resume = resume;
	return CALL_WAITS;
}

/* Sleep until @fd has one of @events, with the signal mask at @mask if that is not zero. */
enum verdict sched_sleep_on(struct thread *thread, int fd, short events, unsigned long mask,
			    enum verdict (*resume)(struct thread *thread, struct call *call));

/* Set the deadline to @ns from now, and get what is left of that. */
void sched_set_timeout(struct thread *thread, uint64_t ns);
uint64_t sched_time_left(struct thread *thread);

enum reach sched_reach(struct thread *thread, const struct detpmu_file *file);
/* Note in its wait what can end an epoll_wait(2) of the thread's. */
void sched_reach_epoll(struct thread *thread);
/* CALL_MAY_BLOCK, for a call that waits for whoever else has the file, lock or System V object. */
enum verdict sched_may_block_on_sharers(struct thread *thread);

/* The thread has done what may wake others in ways that the module cannot see. */
void sched_stirred(struct thread *thread, bool stops);
void sched_cloning(struct thread *thread, unsigned long flags);

/* Digest @length bytes of the thread's memory. */
void sched_digest_memory(struct thread *thread, unsigned long address, size_t length);

#endif /* SCHED_WAIT_H */
