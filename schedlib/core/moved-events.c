// SPDX-License-Identifier: MIT
/*
 * The events that are left when a run leaves its recording. Unless wait->members is set, those of a
 * call hold for that call wherever it now comes: its thread's Nth of that number. A signal that
 * was passed on comes at its virtual time, or when nothing else can happen. The others are dropped.
 */
#include <stdlib.h>
#include <string.h>

#include "events.h"

#define MAX_MOVED_BYTES		(256UL << 20)

struct moved {
	struct event event;	/* with bytes of its own */
	size_t order;
	size_t passed;		/* in the first of a call's: how many of them have been */
};

struct moved_events {
	struct moved *at;	/* by thread, call and order */
	size_t count;
	size_t bytes;
	struct moved *first;	/* of the call that was looked up last */
};

static struct call_count *find_count(const struct thread *thread)
{
	list_for_each(count, &thread->call_counts) {
		if (count->nr == thread->call.nr)
			return count;
	}
	return NULL;
}

void sched_count_call(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct call_count *count = find_count(thread), first = { thread->call.nr, 1 };

	if (count)
		count->times++;
	else if (sched_stores_inputs(sched) || sched_has_inputs(sched))
		sched_append(sched, &thread->call_counts, first);
}

uint64_t sched_call_name(const struct thread *thread)
{
	const struct call_count *count = thread ? find_count(thread) : NULL;

	return count ? count->times * DETPMU_MAX_CALLS + count->nr : 0;
}

static bool can_move(const struct event *event)
{
	if (event->kind == EVENT_PASSED)
		return true;
	return event->call && (event->kind == EVENT_CALL || event->kind == EVENT_WAKE ||
			       event->kind == EVENT_REMOTE || event->kind == EVENT_PORT);
}

static void keep(struct detpmu_sched *sched, struct moved_events *all, const struct event *event)
{
	struct moved moved = { .event = *event, .order = all->count };
	char *bytes;

	all->bytes += sizeof(moved) + event->length;
	if (all->bytes > MAX_MOVED_BYTES) {
		sched_end(sched, DETPMU_DIVERGED,
			  "the schedule leaves its recording with more than %lu MiB of events to come",
			  MAX_MOVED_BYTES >> 20);
		return;
	}
	bytes = sched_alloc(sched, event->length + 1);
	if (!bytes)
		return;
	moved.event.bytes = memcpy(bytes, event->bytes, event->length);
	if (!list_try_add(all, moved)) {
		free(bytes);
		sched_fail(sched, "read the inputs", -ENOMEM);
	}
}

static int by_call(const struct event *a, const struct event *b)
{
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->call, b->call);
}

static int by_order(const void *left, const void *right)
{
	const struct moved *a = left, *b = right;

	return by_call(&a->event, &b->event) ?: COMPARE(a->order, b->order);
}

static struct moved_events *load(struct detpmu_sched *sched)
{
	struct moved_events *all = sched_alloc(sched, sizeof(*all));
	const struct event *event;

	while (all && !sched->outcome && (event = sched_remaining_event(sched))) {
		if (can_move(event))
			keep(sched, all, event);
	}
	if (all)
		list_sort(all, by_order);
	return all;
}

/* Between turns: whether nothing is to happen before @event. */
static bool is_due(const struct detpmu_sched *sched, const struct event *event)
{
	return event->time_ns <= sched_now(sched) ||
	       (!sched->queue.count && !sched->arrivals &&
		event->time_ns < sched_next_deadline(sched));
}

const struct event *sched_moved_event(struct detpmu_sched *sched, const struct thread *thread)
{
	struct event wanted = {
		.thread = thread ? thread->id : 0,
		.call = sched_call_name(thread),
	};
	struct moved_events *all = sched->moved_events ?: load(sched);
	size_t low = 0, high = all ? all->count : 0, next;

	sched->moved_events = all;
	if (!high || (thread && thread->wait.members))
		return NULL;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_call(&all->at[middle].event, &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == all->count || by_call(&all->at[low].event, &wanted))
		return NULL;
	all->first = &all->at[low];
	next = low + all->first->passed;
	if (next == all->count || by_call(&all->at[next].event, &wanted))
		return NULL;
	return thread || is_due(sched, &all->at[next].event) ? &all->at[next].event : NULL;
}

void sched_pass_moved_event(struct detpmu_sched *sched)
{
	sched->moved_events->first->passed++;
}

void sched_moved_events_close(struct detpmu_sched *sched)
{
	list_for_each(thread, &sched->threads)
		list_free(&(*thread)->call_counts);
	if (!sched->moved_events)
		return;
	list_for_each(moved, sched->moved_events)
		free((void *)moved->event.bytes);
	free(sched->moved_events->at);
	free(sched->moved_events);
}
