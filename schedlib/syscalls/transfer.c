// SPDX-License-Identifier: MIT
/* One read or write: its arguments, and storing it where the outside has a part in it. */
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format.h"
#include "net.h"
#include "transfer.h"
#include "virt.h"

/* The outputs of a transfer, in their stored order. */
enum {
	DATA,
	NAME,
	NAME_LENGTH,
	CONTROL,
	CONTROL_LENGTH,		/* and the flags that follow it */
};

static const struct transfer transfers[] = {
	{ SYS_read, SHAPE_PLAIN, .writes = false },
	{ SYS_write, SHAPE_PLAIN, .writes = true },
	{ SYS_readv, SHAPE_VECTOR, .writes = false },
	{ SYS_writev, SHAPE_VECTOR, .writes = true },
	{ SYS_pread64, SHAPE_PLAIN, .seeks = true },
	{ SYS_pwrite64, SHAPE_PLAIN, .writes = true, .seeks = true },
	{ SYS_preadv, SHAPE_VECTOR, .seeks = true },
	{ SYS_pwritev, SHAPE_VECTOR, .writes = true, .seeks = true },
	{ SYS_preadv2, SHAPE_VECTOR, .writes = false },
	{ SYS_pwritev2, SHAPE_VECTOR, .writes = true },
	{ SYS_recvfrom, SHAPE_PLAIN, .flags = 3 },
	{ SYS_sendto, SHAPE_PLAIN, .writes = true, .flags = 3 },
	{ SYS_recvmsg, SHAPE_MESSAGE, .flags = 2 },
	{ SYS_sendmsg, SHAPE_MESSAGE, .writes = true, .flags = 2 },
#ifdef SYS_recv
	{ SYS_recv, SHAPE_PLAIN, .flags = 3 },
	{ SYS_send, SHAPE_PLAIN, .writes = true, .flags = 3 },
#endif
	{ SYS_recvmmsg, SHAPE_NONE, .flags = 3 },
#ifdef SYS_recvmmsg_time64
	{ SYS_recvmmsg_time64, SHAPE_NONE, .flags = 3 },
#endif
	{ SYS_sendmmsg, SHAPE_NONE, .writes = true, .flags = 3 },
	/* accept, and whatever else takes something from its descriptor. */
	{ -1, SHAPE_NONE, .writes = false },
};

const struct transfer *sched_transfer_of(const struct call *call)
{
	const struct transfer *transfer = transfers;

	while (transfer->nr != call->nr && transfer->nr != -1)
		transfer++;
	return transfer;
}

unsigned long sched_transfer_flags(const struct call *call)
{
	const struct transfer *transfer = sched_transfer_of(call);

	return transfer->flags ? call->args[transfer->flags] : 0;
}

struct call sched_rest_of(const struct call *call, const struct buffers *buffers, uint64_t offset)
{
	const struct transfer *transfer = sched_transfer_of(call);
	struct iovec piece = sched_buffers_at(buffers, offset);
	struct call rest = {
		.args = { call->args[0], (unsigned long)piece.iov_base, piece.iov_len,
			  sched_transfer_flags(call) },
	};

	if (transfer->flags)
		rest.nr = transfer->writes ? SYS_sendto : SYS_recvfrom;
	else
		rest.nr = transfer->writes ? SYS_write : SYS_read;
	return rest;
}

static size_t name_length(struct thread *thread, const struct output *at)
{
	socklen_t length = 0;

	if (at[NAME].address)
		sched_read(thread, at[NAME_LENGTH].address, &length, sizeof(length));
	return length;
}

static void describe_message(struct thread *thread, unsigned long address, struct output *at)
{
	const size_t tail = offsetof(struct msghdr, msg_controllen);
	struct msghdr message = { 0 };

	sched_read(thread, address, &message, sizeof(message));
	at[NAME].address = (unsigned long)message.msg_name;
	at[NAME_LENGTH].address = address + offsetof(struct msghdr, msg_namelen);
	at[CONTROL] = OUTPUT((unsigned long)message.msg_control, message.msg_controllen);
	at[CONTROL_LENGTH] = OUTPUT(address + tail,
				    offsetof(struct msghdr, msg_flags) + sizeof(int) - tail);
}

void sched_received_before(struct thread *thread, const struct call *call,
			   struct received *received)
{
	const struct transfer *transfer = sched_transfer_of(call);
	struct output *at = memset(received->at, 0, sizeof(received->at));
	unsigned int name = sched_accepts(call) ? 1 : call->nr == SYS_recvfrom ? 4 : 0;

	received->outputs = (struct outputs){ at, 0 };
	sched_buffers_load(thread, call, transfer->shape, &received->buffers);
	if (transfer->writes)
		return;
	received->outputs.count = DATA + 1;
	at[DATA] = (struct output){ call->args[1], received->buffers.total, &received->buffers };
	if (transfer->shape == SHAPE_MESSAGE) {
		received->outputs.count = CONTROL_LENGTH + 1;
		describe_message(thread, call->args[1], at);
	} else if (name && call->args[name]) {
		received->outputs.count = NAME_LENGTH + 1;
		at[NAME].address = call->args[name];
		at[NAME_LENGTH].address = call->args[name + 1];
	}
	at[NAME].length = name_length(thread, at);
	at[NAME_LENGTH].length = sizeof(socklen_t);
}

void sched_received_after(struct thread *thread, const struct call *call, struct received *received)
{
	struct output *at = received->at;

	at[DATA].length = MIN(at[DATA].length, (size_t)MAX(call->result, 0));
	at[NAME].length = MIN(at[NAME].length, name_length(thread, at));
	if (at[CONTROL].address)
		sched_read(thread, at[CONTROL_LENGTH].address, &at[CONTROL].length, sizeof(size_t));
}

static long make(struct thread *thread, struct call *call, bool blocks)
{
	call->result = (blocks ? sched_attempt : sched_call_as)(thread, call->nr, call->args);
	return call->result;
}

static void check_control(struct thread *thread, const struct call *call, const struct output *at)
{
	struct cmsghdr first;

	if (call->result >= 0 && at[CONTROL].address && at[CONTROL].length >= sizeof(first) &&
	    !sched_read(thread, at[CONTROL].address, &first, sizeof(first)) &&
	    first.cmsg_level == SOL_SOCKET && first.cmsg_type == SCM_RIGHTS)
		sched_warn(sched_of(thread), "the program is sent a descriptor from outside, which a replay will not have");
}

static void attempt_remote(struct thread *thread, struct call *call, bool blocks,
			   struct received *received)
{
	const struct endpoint *endpoint = sched_wait(thread)->endpoint;

	if (sched_draw_remote(thread, call, endpoint, &received->outputs))
		return;
	make(thread, call, blocks);
	sched_received_after(thread, call, received);
	check_control(thread, call, received->at);
	sched_store_remote(thread, call, endpoint, &received->outputs);
}

/* Members may use it too. A replay keeps its state up, where that sends nothing out. */
static void attempt_shared(struct thread *thread, struct call *call, bool blocks,
			   struct received *received)
{
	struct wait *wait = sched_wait(thread);
	bool first = wait->keeps_state && sched_has_inputs(sched_of(thread));

	if (first)
		make(thread, call, blocks);
	if (sched_draw_call_event(thread, call, &received->outputs))
		return;
	if (!first)
		make(thread, call, blocks);
	if (wait->endpoint ? !sched_socket_was_reached(thread, call) : !wait->stored)
		return;
	sched_received_after(thread, call, received);
	sched_store_call_event(thread, call, &received->outputs);
}

long sched_attempt_transfer(struct thread *thread, struct call *call, bool blocks)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct wait *wait = sched_wait(thread);
	struct received received;

	if (sched_has_inputs(sched) ? !sched_is_remote(wait->endpoint) && !sched_next_event(sched) :
				      !wait->stored) {
		wait->replayed = false;
		return make(thread, call, blocks);
	}
	sched_received_before(thread, call, &received);
	if (sched_is_remote(wait->endpoint))
		attempt_remote(thread, call, blocks, &received);
	else
		attempt_shared(thread, call, blocks, &received);
	if (wait->endpoint && sched_accepts(call) && call->result >= 0 && wait->replayed)
		sched_accept_stand_in(thread, call, wait->endpoint);
	return call->result;
}

/* These follow from the run itself, and would put its secrets in the wrong place. */
static bool shows_memory(struct thread *thread, int fd)
{
	char link[64], path[64] = "";
	const char *name;

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", sched_state(thread)->tid, fd);
	name = readlink(link, path, sizeof(path) - 1) > 0 ? strrchr(path, '/') : NULL;
	return name && (!strcmp(name, "/environ") || !strcmp(name, "/mem"));
}

long sched_read_made_up(struct thread *thread, struct call *call, const struct detpmu_file *file)
{
	struct detpmu_sched *sched = sched_of(thread);

	sched_wait(thread)->stored = sched_stores_inputs(sched) && !shows_memory(thread, file->fd);
	if (sched_is_real_world(sched))
		sched_miss_input(sched, MISSED_PROC);
	return sched_attempt_transfer(thread, call, false);
}
