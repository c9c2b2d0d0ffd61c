// SPDX-License-Identifier: MIT
#include <sys/param.h>
#include <sys/socket.h>

#include "core.h"

static int load_vector(struct thread *thread, unsigned long vector, size_t count,
		       struct buffers *buffers)
{
	if (count > IOV_MAX)
		return -EINVAL;
	if (sched_read(thread, vector, buffers->pieces, count * sizeof(struct iovec)))
		return -EFAULT;
	buffers->count = count;
	return 0;
}

int sched_buffers_load(struct thread *thread, const struct call *call, enum shape shape,
		       struct buffers *buffers)
{
	struct msghdr message;
	int err = 0;

	buffers->total = 0;
	buffers->count = 0;
	if (shape == SHAPE_PLAIN) {
		buffers->pieces[0] = (struct iovec){ (void *)call->args[1], call->args[2] };
		buffers->count = 1;
	} else if (shape == SHAPE_VECTOR) {
		err = load_vector(thread, call->args[1], call->args[2], buffers);
	} else if (shape == SHAPE_MESSAGE) {
		err = sched_read(thread, call->args[1], &message, sizeof(message)) ?:
		      load_vector(thread, (unsigned long)message.msg_iov, message.msg_iovlen,
				  buffers);
	}
	for (size_t i = 0; i < buffers->count; i++) {
		buffers->total += buffers->pieces[i].iov_len;
		if (buffers->pieces[i].iov_len > SSIZE_MAX)
			err = shape == SHAPE_PLAIN ? -EFAULT : -EINVAL;
	}
	return err;
}

struct iovec sched_buffers_at(const struct buffers *buffers, uint64_t offset)
{
	for (size_t i = 0; i < buffers->count; i++) {
		const struct iovec *piece = &buffers->pieces[i];

		if (offset < piece->iov_len)
			return (struct iovec){ (char *)piece->iov_base + offset,
					       piece->iov_len - offset };
		offset -= piece->iov_len;
	}
	return (struct iovec){ 0 };
}

void sched_buffers_digest(struct thread *thread, const struct buffers *buffers, uint64_t length)
{
	for (size_t i = 0; i < buffers->count && length; i++) {
		size_t part = MIN(length, buffers->pieces[i].iov_len);

		sched_digest_memory(thread, (unsigned long)buffers->pieces[i].iov_base, part);
		length -= part;
	}
}
