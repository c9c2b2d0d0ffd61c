// SPDX-License-Identifier: MIT
/* Reading and writing: files, the outside, and the pipes and sockets between members. */
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "core.h"
#include "families.h"
#include "format.h"
#include "net.h"
#include "virt.h"

/* Readiness does not always mean progress. After so many tries, the call really blocks. */
#define MAX_FUTILE	3
/* How long a replay waits for the rest of a recorded read. */
#define INPUT_PATIENCE	10

struct transfer {
	long nr;
	enum shape shape;
	bool writes;
	bool seeks;		/* it takes an offset */
	unsigned int flags;	/* the argument that holds MSG_*, or zero */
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
	{ SYS_sendmmsg, SHAPE_NONE, .writes = true, .flags = 3 },
	/* accept, and whatever else takes something from its descriptor. */
	{ -1, SHAPE_NONE, .writes = false },
};

static const struct transfer *transfer_of(const struct call *call)
{
	const struct transfer *transfer = transfers;

	while (transfer->nr != call->nr && transfer->nr != -1)
		transfer++;
	return transfer;
}

static unsigned long flags_of(const struct call *call)
{
	const struct transfer *transfer = transfer_of(call);

	return transfer->flags ? call->args[transfer->flags] : 0;
}

/* The call that moves the bytes of @call from @offset on, as far as one buffer goes. */
static struct call rest_of(const struct call *call, const struct buffers *buffers, uint64_t offset)
{
	const struct transfer *transfer = transfer_of(call);
	struct iovec piece = sched_buffers_at(buffers, offset);
	struct call rest = {
		.args = { call->args[0], (unsigned long)piece.iov_base, piece.iov_len,
			  flags_of(call) },
	};

	if (transfer->flags)
		rest.nr = transfer->writes ? SYS_sendto : SYS_recvfrom;
	else
		rest.nr = transfer->writes ? SYS_write : SYS_read;
	return rest;
}

static bool get_option(struct thread *thread, unsigned long fd, int name, void *value,
		       socklen_t size)
{
	unsigned long length_at = sched_scratch(thread, &size, sizeof(size));
	unsigned long value_at = length_at + sizeof(uint64_t);

	return length_at &&
	       !sched_call(thread, SYS_getsockopt, fd, SOL_SOCKET, name, value_at, length_at) &&
	       !sched_read(thread, value_at, value, size);
}

/* Whether a blocking call goes on until all its bytes are moved. */
static bool is_thorough(struct thread *thread, const struct call *call)
{
	int type;

	if (transfer_of(call)->writes)
		return true;
	return (flags_of(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
	       get_option(thread, call->args[0], SO_TYPE, &type, sizeof(type)) &&
	       type == SOCK_STREAM;
}

static void read_socket_timeout(struct thread *thread, const struct call *call)
{
	int name = transfer_of(call)->writes ? SO_SNDTIMEO_OLD : SO_RCVTIMEO_OLD;
	long time[2];

	if (get_option(thread, call->args[0], name, time, sizeof(time)) && (time[0] || time[1]))
		sched_set_timeout(thread, time[0] * NS_PER_SECOND + time[1] * 1000ULL);
}

static enum action finish(struct thread *thread, struct call *call, long result)
{
	return sched_done(call, sched_wait(thread)->done ? (long)sched_wait(thread)->done : result);
}

static enum action pump(struct thread *thread, struct call *call);

/* After a sleep in the call itself. */
static enum action resume_blocking(struct thread *thread, struct call *call)
{
	struct wait *wait = sched_wait(thread);

	wait->done += wait->sleep.result > 0 ? wait->sleep.result : 0;
	return finish(thread, call, wait->timed_out ? -EAGAIN : wait->sleep.result);
}

/* @next, which is @call or its rest, would block. */
static enum action await_peer(struct thread *thread, struct call *call, const struct call *next)
{
	struct wait *wait = sched_wait(thread);

	if (wait->signalled)
		return finish(thread, call, next->result);
	if (wait->timed_out)
		return finish(thread, call, -EAGAIN);
	/* A socket that has a timeout is never restarted. */
	if (next->result == -EINTR && wait->deadline == DETPMU_FOREVER)
		read_socket_timeout(thread, call);
	if (wait->futile >= MAX_FUTILE)
		return sched_sleep_in(thread, next, resume_blocking);
	return sched_sleep_on(thread, (int)call->args[0],
			      transfer_of(call)->writes ? POLLOUT : POLLIN, 0, pump);
}

/* Cut @next down to what a member's socket takes now. Returns false if that is nothing. */
static bool fit_in_room(struct thread *thread, const struct call *call,
			const struct buffers *buffers, struct call *next)
{
	uint64_t done = sched_wait(thread)->done, wanted = buffers->total - done;
	uint64_t room = sched_socket_room(thread, done ? next->args[2] : wanted);

	if (room < wanted) {
		*next = rest_of(call, buffers, done);
		next->args[2] = MIN(next->args[2], room);
	}
	return room;
}

/* Until the reader has the sleep cancelled, or the connection breaks. */
static enum action await_room(struct thread *thread, struct call *call)
{
	struct wait *wait = sched_wait(thread);

	if (wait->signalled)
		return finish(thread, call, wait->deadline == DETPMU_FOREVER ? -DETPMU_RESTART_SYS :
									       -EINTR);
	if (wait->timed_out)
		return finish(thread, call, -EAGAIN);
	if (wait->deadline == DETPMU_FOREVER)
		read_socket_timeout(thread, call);
	return sched_sleep_on(thread, (int)call->args[0], 0, 0, pump);
}

static enum action pump(struct thread *thread, struct call *call)
{
	struct wait *wait = sched_wait(thread);
	struct buffers buffers;

	sched_buffers_load(thread, call, transfer_of(call)->shape, &buffers);
	for (;;) {
		struct call next = wait->done ? rest_of(call, &buffers, wait->done) : *call;

		if (wait->writes && buffers.total && !fit_in_room(thread, call, &buffers, &next))
			return await_room(thread, call);
		next.result = sched_attempt(thread, next.nr, next.args);
		if (sched_was_cut_short(next.result))
			return await_peer(thread, call, &next);
		if (next.result <= 0)
			return finish(thread, call, next.result);
		wait->done += next.result;
		wait->futile = 0;
		if (wait->done >= buffers.total || !is_thorough(thread, call))
			break;
	}
	if (wait->digested && !transfer_of(call)->writes)
		sched_buffers_digest(thread, &buffers, wait->done);
	return finish(thread, call, 0);
}

static bool becomes_readable(struct thread *thread, int fd)
{
	struct {
		long timeout[2];
		struct pollfd wanted;
	} request = { { INPUT_PATIENCE, 0 }, { .fd = fd, .events = POLLIN } };
	unsigned long address = sched_scratch(thread, &request, sizeof(request));

	return sched_call(thread, SYS_ppoll, address + sizeof(request.timeout), 1, address) != 0;
}

/* However the outside cuts it up this time. Returns how many bytes there were. */
static long read_exactly(struct thread *thread, const struct call *call,
			 const struct buffers *buffers, uint64_t length)
{
	uint64_t done = 0;

	while (done < length) {
		struct call rest = rest_of(call, buffers, done);

		rest.args[2] = MIN(rest.args[2], length - done);
		rest.result = sched_attempt(thread, rest.nr, rest.args);
		if (sched_was_cut_short(rest.result) && !sched_wait(thread)->signalled &&
		    becomes_readable(thread, (int)call->args[0]))
			continue;
		if (rest.result <= 0)
			break;
		done += rest.result;
	}
	return (long)done;
}

static void note_input(struct thread *thread, const struct call *call,
		       const struct buffers *buffers)
{
	sched_note_result(thread, call->result);
	sched_note_buffers(thread, buffers, MAX(call->result, 0));
}

static bool take_input(struct thread *thread, struct call *call, uint64_t *length, bool exact)
{
	struct buffers buffers;

	sched_buffers_load(thread, call, transfer_of(call)->shape, &buffers);
	if (!exact)
		sched_note_obstacle(sched_of(thread), "the program reads input that the schedule has no line for");
	if (!sched_recall(thread, &call->result)) {
		if (exact && *length)
			call->result = read_exactly(thread, call, &buffers, *length);
		else
			call->result = sched_attempt(thread, call->nr, call->args);
		note_input(thread, call, &buffers);
	}
	if (sched_was_cut_short(call->result)) {
		if (!exact)
			return false;
		call->result = 0;
	}

	*length = MAX(call->result, 0);
	sched_buffers_digest(thread, &buffers, *length);
	if (*length && !exact)
		sched_warn(sched_of(thread),
			   "the program reads from a pipe, terminal or socket outside it: runs may differ, and a replay needs the same input");
	return true;
}

static enum action resume_input(struct thread *thread, struct call *call)
{
	return sched_wait(thread)->taken ? CALL_DONE : sched_done(call, -DETPMU_RESTART_SYS);
}

static enum action read_at_once(struct thread *thread, struct call *call)
{
	struct buffers buffers;

	if (sched_perform(thread, call) > 0) {
		sched_buffers_load(thread, call, transfer_of(call)->shape, &buffers);
		sched_buffers_digest(thread, &buffers, call->result);
		sched_pin_loading(thread, call);
	}
	return CALL_DONE;
}

/* Likewise, but what it reads cannot be read again. */
static enum action consume_at_once(struct thread *thread, struct call *call)
{
	struct buffers buffers;

	sched_buffers_load(thread, call, transfer_of(call)->shape, &buffers);
	if (!sched_recall(thread, &call->result)) {
		sched_perform(thread, call);
		note_input(thread, call, &buffers);
	}
	sched_buffers_digest(thread, &buffers, MAX(call->result, 0));
	return CALL_DONE;
}

static enum action write_once(struct thread *thread, struct call *call)
{
	if (!sched_recall(thread, &call->result))
		sched_note_result(thread, sched_perform(thread, call));
	return CALL_DONE;
}

static enum action with_outside(struct thread *thread, struct call *call, bool blocks)
{
	const struct transfer *transfer = transfer_of(call);
	struct wait *wait = sched_wait(thread);
	struct buffers buffers;

	if (transfer->seeks)
		return sched_done(call, -ESPIPE);
	if (transfer->writes) {
		sched_buffers_load(thread, call, transfer->shape, &buffers);
		sched_buffers_digest(thread, &buffers, buffers.total);
		return sched_has_journal(sched_of(thread)) ? write_once(thread, call) : CALL_OUTPUT;
	}
	if (!blocks) {
		sched_warn(sched_of(thread), "the program polls its input, so runs may differ");
		return consume_at_once(thread, call);
	}
	wait->input = true;
	wait->take = take_input;
	return sched_sleep_on(thread, (int)call->args[0], POLLIN, 0, resume_input);
}

static enum action on_transfer(struct thread *thread, struct call *call)
{
	const struct transfer *transfer = transfer_of(call);
	struct detpmu_file file;
	enum reach reach;
	bool blocks;

	if (sched_file(thread, (int)call->args[0], &file))
		return CALL_PROCEED;
	sched_wait(thread)->writes = transfer->writes;
	sched_wait(thread)->peeks = flags_of(call) & MSG_PEEK;
	if (S_ISSOCK(file.mode) && !sched_socket_begin(thread, call, &file))
		return CALL_DONE;
	reach = sched_reach(thread, &file);
	blocks = !(file.flags & O_NONBLOCK) && !(flags_of(call) & MSG_DONTWAIT);
	sched_wait(thread)->outside = reach >= REACH_EITHER;
	/* What leads outside in a recording may not in its replay. */
	sched_wait(thread)->digested = sched_follows_sockets(sched_setting(sched_of(thread))) ?
				       file.magic != PIPEFS_MAGIC : reach >= REACH_EITHER;

	if (reach == REACH_OUTSIDE && sched_await_foreground(thread, &file, transfer->writes))
		return sched_done(call, -EIO);
	if (reach == REACH_NONE && transfer->writes) {
		if (S_ISREG(file.mode))
			sched_pin_write(thread, &file);
		return CALL_PROCEED;
	}
	/* A pipe that stands in for the recording's file. */
	if (reach == REACH_NONE && !S_ISREG(file.mode) && sched_stdio(sched_of(thread), &file) >= 0)
		return consume_at_once(thread, call);
	if (reach == REACH_NONE)
		return sched_pin_read(thread, call, &file) ? CALL_DONE : read_at_once(thread, call);
	if (reach == REACH_OUTSIDE && transfer->shape != SHAPE_NONE)
		return with_outside(thread, call, blocks);
	if (reach == REACH_OUTSIDE)
		sched_note_obstacle(sched_of(thread), "the program uses an inherited socket");
	if (blocks)
		return pump(thread, call);
	return sched_perform(thread, call) == -EAGAIN ? CALL_YIELD : CALL_DONE;
}

/*
 * These move data past the digest, and to or from the standard descriptors they would
 * work only for some kinds. Programs fall back to read and write.
 */
static enum action on_copy(struct thread *thread, struct call *call)
{
	bool sends = call->nr != SYS_splice && call->nr != SYS_copy_file_range;
	unsigned long fds[2] = { call->args[sends], call->args[sends ? 0 : 2] };
	struct detpmu_file files[2];
	bool may_block = false;

	if (call->nr == SYS_tee) {
		fds[0] = call->args[0];
		fds[1] = call->args[1];
	}
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		enum reach reach;

		if (sched_file(thread, (int)fds[i], &files[i]))
			return CALL_PROCEED;
		reach = sched_reach(thread, &files[i]);
		if (reach == REACH_OUTSIDE)
			return sched_done(call, -EINVAL);
		may_block |= reach != REACH_NONE;
		sched_wait(thread)->outside |= reach == REACH_EITHER;
	}
	sched_wait(thread)->writes = true;
	sched_wait(thread)->endpoint = sched_endpoint(thread, (int)fds[1]);
	if (S_ISREG(files[1].mode))
		sched_pin_write(thread, &files[1]);
	if (!may_block)
		return CALL_PROCEED;

	call->result = sched_attempt(thread, call->nr, call->args);
	if (!sched_was_cut_short(call->result) || sched_wait(thread)->signalled)
		return CALL_DONE;
	if (sched_wait(thread)->futile >= MAX_FUTILE)
		return CALL_MAY_BLOCK;
	/* Either end may be the one that holds it up. */
	if (sched_wait(thread)->futile % 2)
		return sched_sleep_on(thread, (int)fds[1], POLLOUT, 0, on_copy);
	return sched_sleep_on(thread, (int)fds[0], POLLIN, 0, on_copy);
}

const struct rule sched_io_rules[] = {
	RULE(read, on_transfer),
	RULE(write, on_transfer),
	RULE(readv, on_transfer),
	RULE(writev, on_transfer),
	RULE(pread64, on_transfer),
	RULE(pwrite64, on_transfer),
	RULE(preadv, on_transfer),
	RULE(pwritev, on_transfer),
	RULE(preadv2, on_transfer),
	RULE(pwritev2, on_transfer),
	RULE(recvfrom, on_transfer),
	RULE(sendto, on_transfer),
	RULE(recvmsg, on_transfer),
	RULE(sendmsg, on_transfer),
#ifdef SYS_recv
	RULE(recv, on_transfer),
	RULE(send, on_transfer),
#endif
	RULE(recvmmsg, on_transfer),
	RULE(sendmmsg, on_transfer),
	RULE(accept, on_transfer),
	RULE(accept4, on_transfer),
	RULE(splice, on_copy),
	RULE(tee, on_copy),
	RULE(copy_file_range, on_copy),
	RULE(sendfile, on_copy),
#ifdef SYS_sendfile64
	RULE(sendfile64, on_copy),
#endif
	BLOCKING(vmsplice),
	{ 0 },
};
