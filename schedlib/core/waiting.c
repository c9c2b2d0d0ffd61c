// SPDX-License-Identifier: MIT
/*
 * Threads that wait, and how they come back.
 *
 * Those that a member or a timer wakes become runnable at once, in the order of their
 * ids. One that the outside wakes has only arrived: it is admitted at a point that the
 * schedule records, as a rule when nothing else can run.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "core.h"
#include "state.h"

/* What has just happened that can have woken a thread. */
enum cause {
	CAUSE_UNKNOWN,
	CAUSE_MEMBER,
	CAUSE_TIMER,
};

struct wait *sched_wait(struct thread *thread)
{
	return &thread->wait;
}

enum action sched_may_block_on_anyone(struct thread *thread)
{
	thread->wait.outside = true;
	return CALL_MAY_BLOCK;
}

static void time_out(struct detpmu_sched *sched, struct timer *timer)
{
	struct thread *thread = container_of(timer, struct thread, timer);

	thread->wait.timed_out = true;
	if (thread->arrived)
		sched_unblock(thread);
	else
		detpmu_thread_cancel(thread->info.handle);
}

/* The thread's turn is over, and it is asleep or has arrived already. */
void sched_block(struct thread *thread, const char *name)
{
	struct detpmu_sched *sched = thread->sched;

	thread->info.standing = DETPMU_WAITING;
	thread->info.call = name;
	for (size_t i = 0; i < ARRAY_SIZE(thread->info.args); i++)
		thread->info.args[i] = thread->call.args[i];
	thread->blocked_at = sched_now(sched);
	if (thread->wait.outside && !sched->outside_waits++)
		sched->polled_at = thread->blocked_at;
	thread->timer.fire = time_out;
	sched_timer_start(sched, &thread->timer, thread->wait.deadline);
	thread->info.deadline_ns = thread->timer.slot ? thread->wait.deadline : DETPMU_FOREVER;
}

void sched_await_outside_too(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;

	if (!thread->wait.outside && !sched->outside_waits++)
		sched->polled_at = sched_now(sched);
	thread->wait.outside = true;
}

void sched_arrive(struct thread *thread)
{
	struct thread **link = &thread->sched->arrivals;

	while (*link && (*link)->id < thread->id)
		link = &(*link)->next_arrival;
	thread->next_arrival = *link;
	*link = thread;
	thread->arrived = true;
}

void sched_forget_wait(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct thread **link = &sched->arrivals;

	if (thread->info.standing != DETPMU_WAITING)
		return;
	if (thread->arrived) {
		while (*link != thread)
			link = &(*link)->next_arrival;
		*link = thread->next_arrival;
	}
	thread->arrived = false;
	sched->outside_waits -= thread->wait.outside;
	sched_timer_cancel(sched, &thread->timer);
	thread->info.deadline_ns = DETPMU_FOREVER;
	thread->info.call = NULL;
}

/* It has stopped. Its turn begins by dealing with that stop. */
void sched_unblock(struct thread *thread)
{
	sched_forget_wait(thread);
	sched_advance(thread, thread->base + thread->state->position.count);
	thread->woken = true;
	thread->sched->company = true;
	sched_enqueue(thread);
}

bool sched_end_sleep(struct thread *thread)
{
	int reason;

	detpmu_thread_cancel(thread->info.handle);
	do
		reason = detpmu_thread_wait(thread->info.handle);
	while (reason == -EINTR || reason == DETPMU_EXIT_BLOCKED);
	if (reason != DETPMU_EXIT_WOKEN) {
		sched_release(thread);
		return false;
	}
	if (sched_was_cut_short((long)thread->state->u.call.result) &&
	    !(thread->state->flags & DETPMU_STATE_SIGNALLED))
		return true;
	sched_arrive(thread);
	return false;
}

static int by_id(const void *a, const void *b)
{
	uint32_t first = (*(struct thread *const *)a)->id;
	uint32_t second = (*(struct thread *const *)b)->id;

	return (first > second) - (first < second);
}

/* The module knows a member's wake-ups, but not those of our timers or of the loopback. */
static bool was_woken_from_outside(const struct thread *thread, enum cause cause)
{
	if (!(thread->state->flags & DETPMU_STATE_OUTSIDE) || cause == CAUSE_TIMER)
		return false;
	if (thread->sched->current && thread->sched->current->wait.terminal && !thread->wait.input)
		return false;
	return !thread->sched->loopback.active || !thread->wait.network ||
	       (thread->state->flags & DETPMU_STATE_SIGNALLED) || cause == CAUSE_UNKNOWN;
}

static void deal_with(struct thread *thread, enum cause cause)
{
	uint32_t reason = thread->state->reason;

	/* No timer makes input ready. */
	if (thread->wait.take && (long)thread->state->u.call.result > 0)
		cause = CAUSE_UNKNOWN;
	if (reason == DETPMU_EXIT_EXITED && cause != CAUSE_TIMER)
		sched_note_death(thread);
	if (reason == DETPMU_EXIT_EXITED || reason == DETPMU_EXIT_DETACHED)
		sched_release(thread);
	else if (reason == DETPMU_EXIT_BLOCKED || thread->info.standing != DETPMU_WAITING)
		return;
	else if (was_woken_from_outside(thread, cause))
		sched_arrive(thread);
	else
		sched_unblock(thread);
}

/* Collect the stops of all threads but the one in its turn. Returns whether there were any. */
static bool collect(struct detpmu_sched *sched, int timeout_ms, enum cause cause)
{
	__auto_type woken = &sched->woken;
	struct epoll_event events[64];
	size_t before;
	int count;

	woken->count = 0;
	do {
		before = woken->count;
		count = epoll_wait(sched->epoll, events, ARRAY_SIZE(events), timeout_ms);
		timeout_ms = 0;
		for (int i = 0; i < count; i++) {
			struct thread *thread = events[i].data.ptr;

			if (thread && thread != sched->current &&
			    detpmu_thread_wait(thread->info.handle) > 0)
				sched_append(sched, woken, thread);
		}
		/* A thread that was killed at a stop has two to collect. */
	} while (woken->count > before);

	if (woken->count > 1)
		list_sort(woken, by_id);
	for (size_t i = 0; i < woken->count; i++) {
		if (!i || woken->at[i] != woken->at[i - 1])
			deal_with(woken->at[i], cause);
	}
	return woken->count;
}

static void settle(struct detpmu_sched *sched, enum cause cause)
{
	if (sched->loopback.active)
		sched_drain_loopback(&sched->loopback);
	while (detpmu_session_settle(sched->config.session) == -EINTR && !sched->halting)
		;
	collect(sched, 0, cause);
}

static void settle_and_kill(struct detpmu_sched *sched, enum cause cause)
{
	do
		settle(sched, cause);
	while (sched_kill_due(sched));
	sched_fill_wait_queues(sched);
}

void sched_settle(struct detpmu_sched *sched)
{
	settle_and_kill(sched, CAUSE_MEMBER);
}

void sched_settle_after_timer(struct detpmu_sched *sched)
{
	settle_and_kill(sched, CAUSE_TIMER);
}

void sched_note_wakeups(struct thread *thread, bool stops)
{
	thread->sched->stops_expected |= stops;
	sched_settle(thread->sched);
}

/* Give the outside up to @real_ns to do something. Returns whether it did. */
bool sched_poll_outside(struct detpmu_sched *sched, uint64_t real_ns)
{
	uint64_t ms = real_ns / NS_PER_MS + !!(real_ns % NS_PER_MS);

	if (!collect(sched, ms > INT_MAX ? -1 : (int)ms, CAUSE_UNKNOWN))
		return false;
	settle(sched, CAUSE_UNKNOWN);
	sched_fill_wait_queues(sched);
	return true;
}
