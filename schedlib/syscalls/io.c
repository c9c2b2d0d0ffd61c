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
#include "transfer.h"
#include "virt.h"

/* Readiness does not always mean progress. After so many tries, the call really blocks. */
#define MAX_FUTILE	3

/* Whether a blocking call goes on until all its bytes are moved. */
static bool is_thorough(struct thread *thread, const struct call *call)
{
	int type;

	if (sched_transfer_of(call)->writes)
		return true;
	return (sched_transfer_flags(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
	       sched_get_option(thread, call->args[0], SO_TYPE, &type, sizeof(type)) &&
	       type == SOCK_STREAM;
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
	short events = sched_transfer_of(call)->writes ? POLLOUT : POLLIN;
	struct wait *wait = sched_wait(thread);
	int fd = (int)call->args[0];

	if (wait->signalled)
		return finish(thread, call, next->result);
	if (wait->timed_out)
		return finish(thread, call, -EAGAIN);
	/* A socket that has a timeout is never restarted. */
	if (next->result == -EINTR && wait->deadline == DETPMU_FOREVER)
		sched_read_socket_timeout(thread, call->args[0], wait->writes);
	if (wait->futile >= MAX_FUTILE && !wait->stored && !wait->replayed) {
		sched_leave_wait_queue(thread);
		return sched_sleep_in(thread, next, resume_blocking);
	}
	return sched_wait_exclusively_on(thread, fd, events,
					 sched_sleep_on(thread, fd, events, 0, pump));
}

/* Cut @next down to what a member's socket takes now. Returns false if that is nothing. */
static bool fit_in_room(struct thread *thread, const struct call *call,
			const struct buffers *buffers, struct call *next)
{
	uint64_t done = sched_wait(thread)->done, wanted = buffers->total - done;
	uint64_t room = sched_socket_room(thread, done ? next->args[2] : wanted);

	if (room < wanted) {
		*next = sched_rest_of(call, buffers, done);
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
		sched_read_socket_timeout(thread, call->args[0], wait->writes);
	sched_leave_wait_queue(thread);
	return sched_sleep_on(thread, (int)call->args[0], 0, 0, pump);
}

static enum action pump(struct thread *thread, struct call *call)
{
	struct wait *wait = sched_wait(thread);
	struct buffers buffers;

	sched_buffers_load(thread, call, sched_transfer_of(call)->shape, &buffers);
	for (;;) {
		struct call next = wait->done ? sched_rest_of(call, &buffers, wait->done) : *call;
		/* A terminal takes nothing in an attempt. If stored, the write keeps the turn. */
		bool attempts = wait->futile < MAX_FUTILE || !wait->stored || !wait->writes;

		if (wait->writes && buffers.total && !fit_in_room(thread, call, &buffers, &next))
			return await_room(thread, call);
		if (sched_was_cut_short(sched_attempt_transfer(thread, &next, attempts)))
			return await_peer(thread, call, &next);
		if (next.result <= 0)
			return finish(thread, call, next.result);
		wait->done += next.result;
		wait->futile = 0;
		if (wait->done >= buffers.total || !is_thorough(thread, call))
			break;
	}
	if (wait->digested && !sched_transfer_of(call)->writes)
		sched_buffers_digest(thread, &buffers, wait->done);
	return finish(thread, call, 0);
}

static enum action read_file(struct thread *thread, struct call *call,
			     const struct detpmu_file *file)
{
	struct buffers buffers;

	if (sched_pin_read(thread, call, file))
		return CALL_DONE;
	/* In a replay, it may stand in for a file that the kernel made up. */
	if (sched_is_made_up(file) || sched_event_at(sched_of(thread), thread, EVENT_CALL))
		sched_read_made_up(thread, call, file);
	else
		sched_perform(thread, call);
	if (call->result > 0) {
		sched_buffers_load(thread, call, sched_transfer_of(call)->shape, &buffers);
		sched_buffers_digest(thread, &buffers, call->result);
		sched_pin_loading(thread, call);
	}
	return CALL_DONE;
}

static enum action with_file(struct thread *thread, struct call *call,
			     const struct detpmu_file *file)
{
	/* It would tell what is in the page cache, and tmpfs lacks it. */
	if ((call->nr == SYS_preadv2 || call->nr == SYS_pwritev2) && (call->args[5] & RWF_NOWAIT) &&
	    S_ISREG(file->mode) && sched_hides_file_systems(sched_setting(sched_of(thread))))
		return sched_done(call, -EOPNOTSUPP);
	if (sched_wait(thread)->writes) {
		if (S_ISREG(file->mode))
			sched_pin_write(thread, file);
		return CALL_PROCEED;
	}
	/* A pipe that stands in for the recording's file. */
	if (!S_ISREG(file->mode) && sched_stdio(sched_of(thread), file) >= 0)
		return sched_consume(thread, call);
	return read_file(thread, call, file);
}

static enum action with_peer(struct thread *thread, struct call *call, bool blocks)
{
	struct wait *wait = sched_wait(thread);
	struct buffers buffers;

	if (sched_is_batch(call) && sched_splits_batches(sched_setting(sched_of(thread))))
		return sched_transfer_batch(thread, call, blocks);
	if (wait->writes && sched_is_remote(wait->endpoint)) {
		sched_buffers_load(thread, call, sched_transfer_of(call)->shape, &buffers);
		sched_note_sent(thread, &buffers);
	}
	if (blocks)
		return pump(thread, call);
	return sched_attempt_transfer(thread, call, false) == -EAGAIN ? CALL_YIELD : CALL_DONE;
}

static enum action on_transfer(struct thread *thread, struct call *call)
{
	const struct transfer *transfer = sched_transfer_of(call);
	struct detpmu_sched *sched = sched_of(thread);
	struct wait *wait = sched_wait(thread);
	struct detpmu_file file;
	enum reach reach;
	bool blocks;

	if (sched_file(thread, (int)call->args[0], &file))
		return CALL_PROCEED;
	wait->transfers = true;
	wait->writes = transfer->writes;
	wait->peeks = sched_transfer_flags(call) & MSG_PEEK;
	if (S_ISSOCK(file.mode) && !sched_socket_begin(thread, call, &file))
		return CALL_DONE;
	reach = sched_reach(thread, &file);
	if (reach == REACH_NONE)
		return with_file(thread, call, &file);

	blocks = !(file.flags & O_NONBLOCK) && !(sched_transfer_flags(call) & MSG_DONTWAIT);
	wait->outside = reach >= REACH_EITHER;
	/* What leads outside in a recording may not in its replay. */
	wait->digested = sched_follows_sockets(sched_setting(sched)) ? file.magic != PIPEFS_MAGIC :
								       wait->outside;
	if (reach == REACH_OUTSIDE && transfer->shape != SHAPE_NONE)
		return sched_transfer_given(thread, call, &file, blocks);
	if (reach == REACH_OUTSIDE && !sched_has_inputs(sched))
		sched_note_obstacle(sched, "the program uses an inherited socket");
	if (reach == REACH_OUTSIDE)
		sched_socket_was_given(thread, call);
	sched_reach_transfer(thread, &file, reach);
	return with_peer(thread, call, blocks);
}

/* It keeps the turn, as output does: Linux gives up a splice at once if it is only attempted. */
static enum action send_file_out(struct thread *thread, struct call *call)
{
	size_t width = call->nr == SYS_sendfile ? sizeof(long) : sizeof(uint64_t);
	struct outputs outputs = { &OUTPUT(call->args[2], width), 1 };
	struct wait *wait = sched_wait(thread);

	if (!sched_draw_remote(thread, call, wait->endpoint, &outputs)) {
		sched_perform(thread, call);
		sched_store_remote(thread, call, wait->endpoint, &outputs);
	} else if (call->result > 0 && !call->args[2]) {
		sched_call(thread, SYS_lseek, call->args[1], call->result, SEEK_CUR);
	}
	return call->result == -EAGAIN ? CALL_YIELD : CALL_DONE;
}

/* Whether a splice(2) or tee(2) from a pipe waits for no pipe. */
static bool spares_pipes(const struct call *call, const struct detpmu_file files[2])
{
	return (call->args[call->nr == SYS_tee ? 3 : 5] & SPLICE_F_NONBLOCK) ||
	       (files[0].flags & O_NONBLOCK) ||
	       (S_ISFIFO(files[1].mode) && (files[1].flags & O_NONBLOCK));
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
	if (sched_is_remote(sched_wait(thread)->endpoint) && sends && S_ISREG(files[0].mode))
		return send_file_out(thread, call);
	if (sched_is_remote(sched_wait(thread)->endpoint) ||
	    (S_ISSOCK(files[0].mode) && sched_is_remote(sched_endpoint(thread, (int)fds[0]))))
		return sched_done(call, -EINVAL);
	if (S_ISREG(files[1].mode))
		sched_pin_write(thread, &files[1]);
	if (!may_block)
		return call->nr == SYS_copy_file_range ? sched_copy_range(thread, call, files) :
							 CALL_PROCEED;
	/* A read of a pipe looks for a signal first, so an attempt would not tell. */
	if (S_ISFIFO(files[0].mode) && spares_pipes(call, files) &&
	    sched_closes_table(sched_setting(sched_of(thread)))) {
		if (S_ISSOCK(files[1].mode))
			return CALL_MAY_BLOCK;
		return sched_perform(thread, call) == -EAGAIN ? CALL_YIELD : CALL_DONE;
	}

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
#ifdef SYS_recvmmsg_time64
	RULE(recvmmsg_time64, on_transfer),
#endif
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
	{ 0 },
};
