/* SPDX-License-Identifier: MIT */
/* The buffers of a read, a write or one of their kin. */
#ifndef SCHED_BUFFERS_H
#define SCHED_BUFFERS_H

#include <limits.h>
#include <sys/uio.h>

#include "services.h"

/* How a call's second and third arguments name them. */
enum shape {
	SHAPE_NONE,	/* in no way that we follow */
	SHAPE_PLAIN,
	SHAPE_VECTOR,
	SHAPE_MESSAGE,
};

struct buffers {
	uint64_t total;
	size_t count;
	struct iovec pieces[IOV_MAX];
};

/* Returns zero, or why the kernel would refuse them. Those that cannot be listed are empty. */
int sched_buffers_load(struct thread *thread, const struct call *call, enum shape shape,
		       struct buffers *buffers);

/* What is left of the piece that holds byte @offset. */
struct iovec sched_buffers_at(const struct buffers *buffers, uint64_t offset);

/* Digest their first @length bytes. */
void sched_buffers_digest(struct thread *thread, const struct buffers *buffers, uint64_t length);

#endif /* SCHED_BUFFERS_H */
