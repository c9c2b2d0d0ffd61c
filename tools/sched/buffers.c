// SPDX-License-Identifier: MIT
#include <sys/param.h>
#include <sys/socket.h>

#include "buffers.h"
#include "wait.h"

void sched_buffers_load(struct thread *thread, const struct call *call, enum shape shape,
			struct buffers *buffers)
{
	unsigned long vector = call->args[1];
	size_t count = call->args[2];
	struct msghdr message;

	buffers->total = 0;
	buffers->count = 0;
	if (shape == SHAPE_MESSAGE) {
		if (sched_read(thread, call->args[1], &message, sizeof(message)))
			return;
		vector = (unsigned long)message.msg_iov;
		count = message.msg_iovlen;
	}

	if (shape == SHAPE_PLAIN) {
		buffers->pieces[0] = (struct iovec){ (void *)call->args[1], call->args[2] };
		buffers->count = 1;
	} else if (shape != SHAPE_NONE && count <= IOV_MAX &&
		   !sched_read(thread, vector, buffers->pieces, count * sizeof(struct iovec))) {
		buffers->count = count;
	}
	for (size_t i = 0; i < buffers->count; i++)
		buffers->total += buffers->pieces[i].iov_len;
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
