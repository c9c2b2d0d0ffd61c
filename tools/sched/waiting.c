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

/* How long others may keep an arrival out, in virtual time. One of them may spin on it. */
#define PATIENCE_NS		(50 * NS_PER_MS)

struct wait *sched_wait(struct thread *thread)
{
	return &thread->wait;
}

enum verdict sched_may_block_on_anyone(struct thread *thread)
{
	thread->wait.outside = true;
	return CALL_MAY_BLOCK;
}

static void time_out(struct detpmu_sched *sched, struct timer *timer)
{
	struct thread *thread = container_of(timer, struct thread, timer);

	(void)sched;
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
		sched->listened_at = thread->blocked_at;
	thread->timer.fire = time_out;
	sched_timer_start(sched, &thread->timer, thread->wait.deadline);
	thread->info.deadline_ns = thread->timer.slot ? thread->wait.deadline : DETPMU_FOREVER;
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

static int by_id(const void *a, const void *b)
{
	uint32_t first = (*(struct thread *const *)a)->id;
	uint32_t second = (*(struct thread *const *)b)->id;

	return (first > second) - (first < second);
}

static void deal_with(struct thread *thread, bool our_doing)
{
	uint32_t reason = thread->state->reason;

	if (reason == DETPMU_EXIT_EXITED || reason == DETPMU_EXIT_DETACHED)
		sched_bury(thread);
	else if (reason == DETPMU_EXIT_BLOCKED || thread->info.standing != DETPMU_WAITING)
		return;
	else if ((thread->state->flags & DETPMU_STATE_OUTSIDE) && !our_doing)
		sched_arrive(thread);
	else
		sched_unblock(thread);
}

/* Collect the stops of all threads but the one in its turn. Returns whether there were any. */
static bool collect(struct detpmu_sched *sched, int timeout_ms, bool our_doing)
{
	struct list *woken = &sched->woken;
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
		qsort(woken->items, woken->count, sizeof(*woken->items), by_id);
	for (size_t i = 0; i < woken->count; i++) {
		if (!i || woken->items[i] != woken->items[i - 1])
			deal_with(woken->items[i], our_doing);
	}
	return woken->count;
}

static void settle(struct detpmu_sched *sched, bool our_doing)
{
	while (detpmu_session_settle(sched->config.session) == -EINTR && !sched->halting)
		;
	collect(sched, 0, our_doing);
}

void sched_settle(struct detpmu_sched *sched)
{
	settle(sched, false);
}

void sched_stirred(struct thread *thread, bool stops)
{
	thread->sched->stops_expected |= stops;
	sched_settle(thread->sched);
}

/* Give the outside up to @real_ns to do something. Returns whether it did. */
bool sched_listen(struct detpmu_sched *sched, uint64_t real_ns)
{
	uint64_t ms = real_ns / NS_PER_MS + !!(real_ns % NS_PER_MS);

	if (!collect(sched, ms > INT_MAX ? -1 : (int)ms, false))
		return false;
	sched_settle(sched);
	return true;
}

/* Let in a thread that has arrived. In a replay, it reads just what it is @recorded to have. */
void sched_admit(struct thread *thread, const struct detpmu_switch *recorded)
{
	struct detpmu_switch change = { .length = recorded ? recorded->length : 0 };
	struct wait *wait = &thread->wait;

	if (wait->take && (!recorded || (recorded->has & DETPMU_HAS_LENGTH)))
		wait->taken = wait->take(thread, &thread->call, &change.length, recorded);
	else if (!wait->take)
		sched_warn(thread->sched, "%s was ended from outside the program, so runs may differ",
			   thread->info.call ?: "a wait");
	change.has = wait->taken ? DETPMU_HAS_LENGTH : 0;
	change.length = wait->taken ? change.length : 0;
	change.note = thread->info.call;
	if (thread->info.standing == DETPMU_WAITING)
		sched_unblock(thread);
	sched_switch(thread, DETPMU_INPUT, &change);
}

/* A turn must end by this time, even if its thread is the only one that can run. */
uint64_t sched_next_listening(const struct detpmu_sched *sched)
{
	return sched->outside_waits ? sched->listened_at + PATIENCE_NS : DETPMU_FOREVER;
}

void sched_admit_overdue(struct detpmu_sched *sched)
{
	struct thread *thread, *next;

	if (!sched->queue.count || sched_now(sched) - sched->listened_at < PATIENCE_NS)
		return;
	sched->listened_at = sched_now(sched);
	sched_listen(sched, 0);
	for (thread = sched->arrivals; thread; thread = next) {
		next = thread->next_arrival;
		if (thread->arrived && sched_now(sched) - thread->blocked_at >= PATIENCE_NS)
			sched_admit(thread, NULL);
	}
}

/* Go on to the next deadline, if that is no later than @limit, and fire what is then due. */
bool sched_jump(struct detpmu_sched *sched, uint64_t limit)
{
	uint64_t deadline = sched_next_deadline(sched);
	struct timer *timer;

	if (deadline == DETPMU_FOREVER || deadline > limit)
		return false;
	if (deadline > sched_now(sched))
		sched_pass_time(sched, deadline - sched_now(sched));
	sched->real_waited = 0;

	/* The module cannot tell our own wake-ups from those of the outside. */
	if (sched->outside_waits)
		sched_listen(sched, 0);
	while (!sched_is_over(sched) && (timer = sched_due_timer(sched))) {
		timer->fire(sched, timer);
		settle(sched, true);
	}
	return true;
}

/* Let time pass until the thread can run. Returns false if that is not what it waits for. */
bool sched_hasten(struct thread *thread)
{
	for (unsigned int jumps = 0; thread->info.standing == DETPMU_WAITING; jumps++) {
		if ((!thread->timer.slot && jumps == MAX_IDLE_JUMPS) ||
		    sched_is_over(thread->sched) || !sched_jump(thread->sched, DETPMU_FOREVER))
			return false;
	}
	return thread->info.standing == DETPMU_RUNNABLE;
}

/* Returns false once it has waited in real time for as long as the next deadline is away. */
static bool await_outside(struct detpmu_sched *sched)
{
	uint64_t deadline = sched_next_deadline(sched), now = sched_now(sched);
	uint64_t away = deadline > now ? deadline - now : 0, began = sched_real_now();

	if (sched->real_waited >= away)
		return false;
	sched_listen(sched, away - sched->real_waited);
	if (deadline != DETPMU_FOREVER)
		sched->real_waited += sched_real_now() - began;
	return true;
}

/* Return when some thread can run, or none ever will. */
void sched_idle(struct detpmu_sched *sched)
{
	unsigned int jumps = 0;

	while (!sched->queue.count && sched->alive && !sched_is_over(sched)) {
		bool outside = sched->outside_waits || sched->strays;

		if (sched->arrivals) {
			sched_admit(sched->arrivals, NULL);
			continue;
		}
		if (outside && await_outside(sched))
			continue;
		if ((outside || jumps++ < MAX_IDLE_JUMPS) && sched_jump(sched, DETPMU_FOREVER))
			continue;
		if (sched_listen(sched, 0))
			continue;

		if (sched->root)
			sched_end(sched, DETPMU_DEADLOCKED, "deadlock: all threads are blocked");
		else
			sched_end(sched, DETPMU_ENDED, "the program has ended");
	}
}
