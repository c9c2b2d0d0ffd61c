// SPDX-License-Identifier: MIT
/*
 * What the outside did at one point of a run. A replay takes an event only there: in that turn, for
 * that thread, at that position. One that has left its recording goes by moved-events.c.
 */
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "format.h"

/* Before an event's own bytes, in the machine's byte order. The record's source is its kind. */
struct stored_event {
	uint64_t switches;
	uint64_t count;
	uint64_t time_ns;
	uint64_t thread;
	uint64_t call;
};

struct events {
	struct inputs_cursor *cursor;
	uint64_t switches;	/* of the next */
	struct event next;
	bool taken, ended;
};

static void store(struct detpmu_sched *sched, const struct thread *thread, uint32_t kind,
		  char *record, size_t size)
{
	struct stored_event head = {
		.switches = sched->summary.switches,
		.count = thread ? thread->info.count : 0,
		.time_ns = sched_now(sched),
		.thread = thread ? thread->id : 0,
		.call = sched_call_name(thread),
	};

	if (record) {
		memcpy(record, &head, sizeof(head));
		sched_store(sched, INPUT_EVENT, kind, record, size);
	}
	free(record);
}

void sched_store_event(struct detpmu_sched *sched, const struct thread *thread, uint32_t kind,
		       const void *bytes, size_t length)
{
	size_t size = sizeof(struct stored_event) + length;
	char *record = sched_stores_inputs(sched) ? sched_alloc(sched, size) : NULL;

	if (record && length)
		memcpy(record + sizeof(struct stored_event), bytes, length);
	store(sched, thread, kind, record, size);
}

static void read_next(struct detpmu_sched *sched, struct events *events)
{
	const struct detpmu_inputs *inputs = sched->config.inputs;
	int ret = events->cursor ? 0 : inputs->open_cursor(inputs, &events->cursor);
	struct detpmu_input record = { 0 };
	struct stored_event head;

	while (ret >= 0 && (ret = inputs->next(events->cursor, &record)) > 0 &&
	       record.type != INPUT_EVENT)
		;
	if (ret > 0 && record.length < sizeof(head))
		ret = -EBADMSG;
	sched_check_read(sched, ret);
	events->ended = ret <= 0;
	events->taken = false;
	if (events->ended)
		return;
	memcpy(&head, record.bytes, sizeof(head));
	events->switches = head.switches;
	events->next = (struct event){
		.kind = record.source,
		.thread = head.thread,
		.count = head.count,
		.call = head.call,
		.time_ns = head.time_ns,
		.bytes = (const char *)record.bytes + sizeof(head),
		.length = record.length - sizeof(head),
	};
}

/* The first that has been neither taken nor left behind, or NULL. */
static struct events *first_left(struct detpmu_sched *sched, uint64_t switches)
{
	struct events *events = sched->events;

	if (!events) {
		events = sched_alloc(sched, sizeof(*events));
		if (!events)
			return NULL;
		sched->events = events;
		events->taken = true;
	}
	while (!events->ended && (events->taken || events->switches < switches))
		read_next(sched, events);
	return events->ended ? NULL : events;
}

const struct event *sched_remaining_event(struct detpmu_sched *sched)
{
	struct events *events = first_left(sched, 0);

	if (!events)
		return NULL;
	events->taken = true;
	return &events->next;
}

const struct event *sched_next_event(struct detpmu_sched *sched)
{
	const struct events *events;

	if (!sched_has_inputs(sched))
		return NULL;
	if (!sched->replaying)
		return sched_moved_event(sched, sched->current);
	events = first_left(sched, sched->summary.switches);
	return events && events->switches == sched->summary.switches ? &events->next : NULL;
}

uint64_t sched_switches_before_event(struct detpmu_sched *sched)
{
	const struct events *events =
		sched_has_inputs(sched) ? first_left(sched, sched->summary.switches) : NULL;

	return events ? events->switches : DETPMU_FOREVER;
}

const struct event *sched_event_at(struct detpmu_sched *sched, const struct thread *thread,
				   uint32_t kind)
{
	const struct event *event = sched_has_left_recording(sched) ?
				    sched_moved_event(sched, thread) : sched_next_event(sched);

	if (!event || event->kind != kind || event->thread != (thread ? thread->id : 0))
		return NULL;
	return !thread || !sched->replaying || event->count == thread->info.count ? event : NULL;
}

void sched_pass_event(struct detpmu_sched *sched)
{
	if (sched->replaying)
		sched->events->taken = true;
	else
		sched_pass_moved_event(sched);
}

bool sched_take_event(struct detpmu_sched *sched, const struct thread *thread, uint32_t kind,
		      void *bytes, size_t length)
{
	const struct event *event = sched_event_at(sched, thread, kind);

	if (!event)
		return false;
	if (event->length != length) {
		sched_refuse_inputs(sched);
		return false;
	}
	if (length)
		memcpy(bytes, event->bytes, length);
	sched_pass_event(sched);
	return true;
}

void sched_store_call_event(struct thread *thread, const struct call *call,
			    const struct outputs *outputs)
{
	char *record;
	size_t size;

	if (!sched_stores_inputs(thread->sched))
		return;
	size = sched_encode_call(thread, call, outputs, sizeof(struct stored_event), &record);
	store(thread->sched, thread, EVENT_CALL, record, size);
}

bool sched_draw_call_event(struct thread *thread, struct call *call, const struct outputs *outputs)
{
	struct detpmu_sched *sched = thread->sched;
	const struct event *event;

	sched_raise_pending(thread);
	event = sched_event_at(sched, thread, EVENT_CALL);
	thread->wait.replayed = event;
	if (!event)
		return false;
	sched_decode_call(thread, call, outputs, event->bytes, event->length);
	sched_store_event(sched, thread, EVENT_CALL, event->bytes, event->length);
	sched_pass_event(sched);
	return true;
}

long sched_attempt_outside(struct thread *thread, struct call *call)
{
	if (sched_draw_call_event(thread, call, NULL))
		return call->result;
	call->result = sched_attempt(thread, call->nr, call->args);
	if (thread->wait.outside)
		sched_store_call_event(thread, call, NULL);
	return call->result;
}

void sched_events_close(struct detpmu_sched *sched)
{
	sched_moved_events_close(sched);
	if (sched->events)
		sched->config.inputs->close_cursor(sched->events->cursor);
	free(sched->events);
}
