// SPDX-License-Identifier: MIT
/*
 * Reading and writing the pipes, sockets and terminals that the program was given. A replay that
 * has the inputs reads none of them, and writes only to stdout and stderr.
 */
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "format.h"
#include "state.h"
#include "transfer.h"

/* How long a replay waits for the rest of a recorded read. */
#define INPUT_PATIENCE	10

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
		struct call rest = sched_rest_of(call, buffers, done);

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

static void note_input(struct thread *thread, const struct call *call, struct received *received)
{
	sched_received_after(thread, call, received);
	sched_store_call(thread, call, thread->wait.source, &received->outputs);
	sched_note_result(thread, call->result);
	sched_note_buffers(thread, &received->buffers, MAX(call->result, 0));
	for (size_t i = 1; call->result >= 0 && i < received->outputs.count; i++)
		sched_note_memory(thread, received->at[i].address, received->at[i].length);
}

/* From the inputs, or else from the journal. */
static bool recall_input(struct thread *thread, struct call *call, struct received *received)
{
	struct source source = thread->wait.source;

	sched_received_before(thread, call, received);
	if (sched_draw_call(thread, call, source, &received->outputs))
		return true;
	sched_miss_input(thread->sched, source.type == INPUT_TERMINAL ? MISSED_TERMINAL :
									MISSED_STREAM);
	if (!sched_has_inputs(thread->sched))
		return sched_recall(thread, &call->result);
	call->result = -EIO;
	sched_diverge_at_call(thread, "but the inputs have no more of what %s",
			      source.type == INPUT_TERMINAL ? "was typed" : "it reads");
	return true;
}

static bool take_input(struct thread *thread, struct call *call, uint64_t *length, bool exact)
{
	struct received received;

	if (!exact && !thread->wait.replayed)
		sched_note_obstacle(sched_of(thread), "the program reads input that the schedule has no line for");
	if (!recall_input(thread, call, &received)) {
		if (exact && *length)
			call->result = read_exactly(thread, call, &received.buffers, *length);
		else
			call->result = sched_attempt(thread, call->nr, call->args);
		note_input(thread, call, &received);
	}
	if (sched_was_cut_short(call->result)) {
		if (!exact || thread->wait.replayed)
			return false;
		call->result = 0;
	}

	*length = MAX(call->result, 0);
	sched_buffers_digest(thread, &received.buffers, *length);
	if (*length && !exact)
		sched_warn_of_outside(thread->sched,
				      "reads from a pipe, terminal or socket outside it");
	return true;
}

static enum action resume_input(struct thread *thread, struct call *call)
{
	return sched_wait(thread)->taken ? CALL_DONE : sched_done(call, -DETPMU_RESTART_SYS);
}

enum action sched_consume(struct thread *thread, struct call *call)
{
	struct received received;

	if (!recall_input(thread, call, &received)) {
		sched_perform(thread, call);
		note_input(thread, call, &received);
	}
	sched_buffers_digest(thread, &received.buffers, MAX(call->result, 0));
	return CALL_DONE;
}

/* The program may have made it non-blocking. */
static int write_out(struct detpmu_sched *sched, int fd, const char *bytes, size_t length)
{
	while (length && !sched_is_over(sched)) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (written < 0 && errno != EINTR)
			return -errno;
		bytes += MAX(written, 0);
		length -= MAX(written, 0);
	}
	return 0;
}

/* We write it ourselves, so that the program learns nothing of where it goes this time. */
static void show_output(struct thread *thread, int fd, const struct buffers *buffers, long length)
{
	char chunk[65536];
	int err = 0;

	for (long done = 0, part; !err && done < length; done += part) {
		struct iovec piece = sched_buffers_at(buffers, done);

		part = (long)MIN(MIN(piece.iov_len, sizeof(chunk)), (size_t)(length - done));
		if (!part || sched_read(thread, (unsigned long)piece.iov_base, chunk, part))
			return;
		err = write_out(thread->sched, fd, chunk, part);
	}
	if (err)
		sched_fail(thread->sched, "write the program's output", err);
}

/* Only a write that did not take all its bytes is stored. */
static enum action write_output(struct thread *thread, struct call *call, int stdio)
{
	struct detpmu_sched *sched = thread->sched;
	struct buffers buffers;
	long shown;

	sched_buffers_load(thread, call, sched_transfer_of(call)->shape, &buffers);
	sched_buffers_digest(thread, &buffers, buffers.total);
	if (sched_has_inputs(sched)) {
		if (!sched_draw_call_event(thread, call, NULL))
			call->result = (long)buffers.total;
		if (stdio >= 0 && !sched_recall(thread, &shown)) {
			show_output(thread, sched_given_fd(sched, stdio), &buffers, call->result);
			sched_note_result(thread, 0);
		}
		return CALL_DONE;
	}

	if (!sched_has_journal(sched) && !sched_stores_inputs(sched))
		return CALL_OUTPUT;
	if (!sched_recall(thread, &call->result))
		sched_note_result(thread, sched_perform(thread, call));
	if (call->result != (long)buffers.total)
		sched_store_call_event(thread, call, NULL);
	return CALL_DONE;
}

/* Named by the number that it had at the start. */
static struct source source_of(const struct detpmu_sched *sched, const struct detpmu_file *file,
			       int stdio)
{
	struct source source = { INPUT_TERMINAL, 0 };

	if (stdio >= 0 ? sched->setting.stdio[stdio] == DETPMU_STDIO_TERMINAL : S_ISCHR(file->mode))
		return source;
	source = (struct source){ INPUT_STREAM, MAX(stdio, 0) };
	for (size_t i = 0; stdio < 0 && i < sched->inherited.count; i++) {
		const struct detpmu_file *given = &sched->inherited.at[i];

		if (given->id == file->id)
			return (struct source){ INPUT_STREAM, given->fd };
		if (given->inode == file->inode && given->device == file->device)
			source.number = given->fd;
	}
	return source;
}

enum action sched_transfer_given(struct thread *thread, struct call *call,
				 const struct detpmu_file *file, bool blocks)
{
	const struct transfer *transfer = sched_transfer_of(call);
	struct detpmu_sched *sched = thread->sched;
	int stdio = sched_stdio(sched, file);
	struct wait *wait = &thread->wait;

	wait->source = source_of(sched, file, stdio);
	wait->replayed = sched_has_inputs(sched);
	if (!wait->replayed && sched_await_foreground(thread, file, transfer->writes))
		return sched_done(call, -EIO);
	if (transfer->seeks)
		return sched_done(call, -ESPIPE);
	if (transfer->writes)
		return write_output(thread, call, stdio);
	if (!blocks) {
		sched_warn_of_outside(sched, "polls its input");
		return sched_consume(thread, call);
	}
	wait->input = true;
	wait->take = take_input;
	return sched_sleep_on(thread, (int)call->args[0], POLLIN, 0, resume_input);
}
