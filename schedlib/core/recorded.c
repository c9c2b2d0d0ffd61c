// SPDX-License-Identifier: MIT
/* Calls that are not repeatable: storing what they returned and wrote, and giving that again. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "format.h"
#include "state.h"

/* Each output follows, as a 32-bit length and so many bytes. All is in the machine's byte order. */
struct stored_result {
	int64_t result;
	uint32_t nr;
	uint32_t signalled;
};

/* What is not the program's to read has no length. */
static char *put_output(struct thread *thread, char *at, const struct output *output)
{
	uint32_t length = output->address ? output->length : 0, left = length;
	char *bytes = at + sizeof(length);
	int err = 0;

	if (!output->buffers)
		err = length ? sched_read(thread, output->address, bytes, length) : 0;
	while (output->buffers && left && !err) {
		struct iovec piece = sched_buffers_at(output->buffers, length - left);
		size_t part = MIN(piece.iov_len, left);

		err = !part || sched_read(thread, (unsigned long)piece.iov_base,
					  bytes + length - left, part);
		left -= part;
	}
	length = err ? 0 : length;
	memcpy(at, &length, sizeof(length));
	return bytes + length;
}

size_t sched_encode_call(struct thread *thread, const struct call *call,
			 const struct outputs *outputs, size_t offset, char **record)
{
	struct stored_result head = { call->result, call->nr, thread->wait.signalled };
	size_t count = outputs && call->result >= 0 ? outputs->count : 0;
	uint64_t size = offset + sizeof(head);
	char *at;

	*record = NULL;
	/* The call itself has raised SIGPIPE or SIGXFSZ, or the thread has died of that. */
	if ((head.signalled && (call->result == -EPIPE || call->result == -EFBIG)) ||
	    thread->state->reason == DETPMU_EXIT_EXITED)
		sched_note_pending(thread);
	for (size_t i = 0; i < count; i++)
		size += sizeof(uint32_t) + (outputs->at[i].address ? outputs->at[i].length : 0);
	if (size > DETPMU_MAX_INPUT)
		sched_end(thread->sched, DETPMU_FAILED,
			  "cannot store a call that returns more than %d MiB at once",
			  DETPMU_MAX_INPUT >> 20);
	else
		*record = sched_alloc(thread->sched, size);
	if (!*record)
		return 0;
	at = mempcpy(*record + offset, &head, sizeof(head));
	for (size_t i = 0; i < count; i++)
		at = put_output(thread, at, &outputs->at[i]);
	return at - *record;
}

static bool give_output(struct thread *thread, const struct output *output, const char *bytes,
			size_t length)
{
	if (length > output->length || (length && !output->address))
		return false;
	if (!output->buffers)
		return !length || !sched_write(thread, output->address, bytes, length);
	for (size_t done = 0, part; done < length; done += part) {
		struct iovec piece = sched_buffers_at(output->buffers, done);

		part = MIN(piece.iov_len, length - done);
		if (!part || sched_write(thread, (unsigned long)piece.iov_base, bytes + done, part))
			return false;
	}
	return true;
}

static const char *name_of(const struct detpmu_sched *sched, uint64_t nr)
{
	return nr < DETPMU_MAX_CALLS && sched->rules[nr] ? sched->rules[nr]->name : "another call";
}

void sched_decode_call(struct thread *thread, struct call *call, const struct outputs *outputs,
		       const char *bytes, size_t size)
{
	struct detpmu_sched *sched = thread->sched;
	const char *end = bytes + size;
	struct stored_result head;
	uint32_t length;

	call->result = -EIO;
	if (size < sizeof(head)) {
		sched_refuse_inputs(sched);
		return;
	}
	memcpy(&head, bytes, sizeof(head));
	if (head.nr != (uint32_t)call->nr) {
		sched_diverge_at_call(thread, "where the recording has %s",
				      name_of(sched, head.nr));
		return;
	}
	if (head.signalled && sched_has_left_recording(sched)) {
		sched_diverge_at_call(thread, "where the recording got a signal");
		return;
	}
	call->result = (long)head.result;
	thread->wait.signalled = head.signalled;
	thread->wait.replayed = true;
	bytes += sizeof(head);
	for (size_t i = 0; bytes < end; i++, bytes += length) {
		size_t left = end - bytes;

		length = 0;
		memcpy(&length, bytes, MIN(left, sizeof(length)));
		if (left < sizeof(length) || length > left - sizeof(length)) {
			sched_refuse_inputs(sched);
			return;
		}
		bytes += sizeof(length);
		if (!outputs || i >= outputs->count ||
		    !give_output(thread, &outputs->at[i], bytes, length)) {
			sched_diverge_at_call(thread, "with no room for what the recording got");
			return;
		}
	}
}

void sched_store_call(struct thread *thread, const struct call *call, struct source source,
		      const struct outputs *outputs)
{
	char *record;
	size_t size;

	if (!sched_stores_inputs(thread->sched))
		return;
	size = sched_encode_call(thread, call, outputs, 0, &record);
	if (size)
		sched_store(thread->sched, source.type, source.number, record, size);
	free(record);
}

bool sched_draw_call(struct thread *thread, struct call *call, struct source source,
		     const struct outputs *outputs)
{
	const struct detpmu_input *record;

	sched_raise_pending(thread);
	record = sched_draw(thread->sched, source.type, source.number);
	if (record)
		sched_decode_call(thread, call, outputs, record->bytes, record->length);
	return record;
}

enum action sched_recorded_call(struct thread *thread, struct call *call,
				const struct output *at, size_t count)
{
	struct source source = { INPUT_CALL, call->nr };
	struct outputs outputs = { at, count };

	if (!sched_draw_call(thread, call, source, &outputs)) {
		sched_perform(thread, call);
		sched_store_call(thread, call, source, &outputs);
	}
	return CALL_DONE;
}
