// SPDX-License-Identifier: MIT
/* Calls that move several messages. Each message is a call of its own, as inside Linux. */
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "net.h"
#include "transfer.h"

struct batch {
	bool blocks;
	uint64_t deadline;	/* looked at only after a message, so it ends no wait */
};

bool sched_is_batch(const struct call *call)
{
#ifdef SYS_recvmmsg_time64
	if (call->nr == SYS_recvmmsg_time64)
		return true;
#endif
	return call->nr == SYS_recvmmsg || call->nr == SYS_sendmmsg;
}

static enum action finish(struct thread *thread, struct call *call, long error)
{
	const struct wait *wait = sched_wait(thread);
	const struct batch *batch = wait->saved;
	uint64_t now = sched_now(sched_of(thread));

	if (!wait->done) {
		call->result = error;
		return error == -EAGAIN && !batch->blocks ? CALL_YIELD : CALL_DONE;
	}
	if (batch->deadline != DETPMU_FOREVER &&
	    sched_write_time(thread, call->nr, call->args[4], false,
			     batch->deadline - MIN(now, batch->deadline)))
		return sched_done(call, -EFAULT);
	return sched_done(call, (long)wait->done);
}

static enum action move_messages(struct thread *thread, struct call *call)
{
	struct wait *wait = sched_wait(thread);
	const struct batch *batch = wait->saved;
	unsigned long flags = call->args[3];
	unsigned int count = call->args[2];

	while (wait->done < (wait->writes ? MIN(count, IOV_MAX) : count)) {
		unsigned long entry = call->args[1] + wait->done * sizeof(struct mmsghdr);
		bool blocks = batch->blocks && !(wait->done && (flags & MSG_WAITFORONE));
		struct call one = {
			.nr = wait->writes ? SYS_sendmsg : SYS_recvmsg,
			.args = { call->args[0], entry,
				  (flags & ~MSG_WAITFORONE) | (blocks ? 0 : MSG_DONTWAIT) },
		};
		long result = sched_attempt_transfer(thread, &one, blocks);
		struct buffers buffers;
		unsigned int length = result;

		if (sched_was_cut_short(result) && wait->timed_out)
			return finish(thread, call, -EAGAIN);
		if (sched_was_cut_short(result) && !wait->signalled) {
			if (wait->deadline == DETPMU_FOREVER)
				sched_read_socket_timeout(thread, call->args[0], wait->writes);
			return sched_sleep_on(thread, (int)call->args[0],
					      wait->writes ? POLLOUT : POLLIN, 0, move_messages);
		}
		if (result < 0)
			return finish(thread, call, result);
		if (sched_write(thread, entry + offsetof(struct mmsghdr, msg_len), &length,
				sizeof(length)))
			return finish(thread, call, -EFAULT);

		sched_buffers_load(thread, &one, SHAPE_MESSAGE, &buffers);
		sched_buffers_digest(thread, &buffers, length);
		wait->done++;
		wait->deadline = DETPMU_FOREVER;
		wait->timed_out = false;
		if (wait->writes ? length < buffers.total :
				   sched_now(sched_of(thread)) >= batch->deadline)
			break;
	}
	return finish(thread, call, 0);
}

enum action sched_transfer_batch(struct thread *thread, struct call *call, bool blocks)
{
	struct batch *batch = sched_alloc(sched_of(thread), sizeof(*batch));
	uint64_t ns, now = sched_now(sched_of(thread));
	int err;

	sched_wait(thread)->saved = batch;
	if (!batch)
		return sched_done(call, -ENOMEM);
	*batch = (struct batch){ blocks, DETPMU_FOREVER };
	if (call->nr != SYS_sendmmsg && call->args[4]) {
		err = sched_read_time(thread, call->nr, call->args[4], false, &ns);
		if (err)
			return sched_done(call, err);
		batch->deadline = now + MIN(ns, DETPMU_FOREVER - now);
	}
	return move_messages(thread, call);
}
