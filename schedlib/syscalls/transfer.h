/* SPDX-License-Identifier: MIT */
/* What the sources for read(2), write(2) and their kin share. */
#ifndef SCHED_TRANSFER_H
#define SCHED_TRANSFER_H

#include "core.h"

struct transfer {
	long nr;
	enum shape shape;
	bool writes;
	bool seeks;		/* it takes an offset */
	unsigned int flags;	/* the argument that holds MSG_*, or zero */
};

/* transfer.c */
const struct transfer *sched_transfer_of(const struct call *call);
unsigned long sched_transfer_flags(const struct call *call);
/* The call that moves the bytes of @call from @offset on, as far as one buffer goes. */
struct call sched_rest_of(const struct call *call, const struct buffers *buffers, uint64_t offset);

/* The memory that a transfer writes. */
struct received {
	struct buffers buffers;
	struct output at[5];
	struct outputs outputs;
};

/* Before the call, as much as it may write; after it, as much as it has. */
void sched_received_before(struct thread *thread, const struct call *call,
			   struct received *received);
void sched_received_after(struct thread *thread, const struct call *call,
			  struct received *received);

/*
 * As sched_attempt(), or unless @blocks as sched_perform(). What the outside has a part in is
 * stored, and in a replay drawn.
 */
long sched_attempt_transfer(struct thread *thread, struct call *call, bool blocks);
/* A read of /proc or /sys, likewise. */
long sched_read_made_up(struct thread *thread, struct call *call, const struct detpmu_file *file);

/* given.c: on a pipe, socket or terminal that the program was given. */
enum action sched_transfer_given(struct thread *thread, struct call *call,
				 const struct detpmu_file *file, bool blocks);
/* Read at once what cannot be read again. */
enum action sched_consume(struct thread *thread, struct call *call);

/* batch.c: recvmmsg(2) and sendmmsg(2). */
bool sched_is_batch(const struct call *call);
enum action sched_transfer_batch(struct thread *thread, struct call *call, bool blocks);

#endif /* SCHED_TRANSFER_H */
