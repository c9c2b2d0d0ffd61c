// SPDX-License-Identifier: MIT
/* Between turns: when virtual time jumps, and when the outside is polled. */
#include <stdio.h>
#include <sys/param.h>

#include "engine.h"

/* How long others may keep an arrival out, in virtual time. One of them may spin on it. */
#define PATIENCE_NS		(50 * NS_PER_MS)
#define IDLE_SLICE_NS		(100 * NS_PER_MS)
/* Within this real time TCP tries again to send what had no room. */
#define WINDOW_PROBE_NS		(1000 * NS_PER_MS)

/* A turn must end by this time, even if its thread is the only one that can run. */
uint64_t sched_next_poll(const struct detpmu_sched *sched)
{
	return sched->outside_waits ? sched->polled_at + PATIENCE_NS : DETPMU_FOREVER;
}

uint64_t sched_quiet_until(const struct detpmu_sched *sched)
{
	return MIN(sched_next_deadline(sched),
		   sched->replaying ? DETPMU_FOREVER : sched->polled_at + PATIENCE_NS);
}

static void warn_of_arrival(struct thread *thread)
{
	const char *name = thread->info.call ?: "a wait";
	char does[64];

	snprintf(does, sizeof(does), "is woken from outside in %s", name);
	if ((thread->action == CALL_WAITS && !thread->wait.unrecorded) ||
	    (thread->state->flags & DETPMU_STATE_SIGNALLED) ||
	    sched_is_sigwait(thread->call.nr) || sched_has_inputs(thread->sched))
		sched_warn_of_outside(thread->sched, does);
	else
		sched_warn(thread->sched, "%s was ended from outside the program, so runs may differ",
			   name);
}

/* Let in a thread that has arrived. In a replay, it reads just what it is @recorded to have. */
void sched_admit(struct thread *thread, const struct detpmu_switch *recorded)
{
	struct detpmu_switch change = { .length = recorded ? recorded->length : 0 };
	struct wait *wait = &thread->wait;

	sched_note_waking_signal(thread);
	if (wait->take && (!recorded || (recorded->has & DETPMU_HAS_LENGTH) || wait->replayed)) {
		sched_generated_call(thread, &thread->call);
		wait->taken = wait->take(thread, &thread->call, &change.length, recorded);
	} else if (!wait->input) {
		warn_of_arrival(thread);
	}
	change.has = wait->taken ? DETPMU_HAS_LENGTH : 0;
	change.length = wait->taken ? change.length : 0;
	change.note = thread->info.call;
	if (thread->info.standing == DETPMU_WAITING)
		sched_unblock(thread);
	sched_switch(thread, DETPMU_INPUT, &change);
}

void sched_admit_overdue(struct detpmu_sched *sched)
{
	/* What the inputs have is at hand. */
	uint64_t patience = sched_has_inputs(sched) && sched->arrivals ? 0 : PATIENCE_NS;
	struct thread *thread, *next;

	if (!sched->queue.count || sched_now(sched) - sched->polled_at < patience)
		return;
	sched->polled_at = sched_now(sched);
	sched_poll_outside(sched, 0);
	for (thread = sched->arrivals; thread; thread = next) {
		next = thread->next_arrival;
		if (thread->arrived && sched_now(sched) - thread->blocked_at >= patience &&
		    sched_confirm_arrival(thread))
			sched_admit(thread, NULL);
	}
}

/* Go on to the next deadline, if that is no later than @limit, and fire what is then due. */
bool sched_fire_next(struct detpmu_sched *sched, uint64_t limit)
{
	uint64_t deadline = sched_next_deadline(sched);
	struct timer *timer;

	if (deadline == DETPMU_FOREVER || deadline > limit)
		return false;
	if (deadline > sched_now(sched))
		sched_pass_time(sched, deadline - sched_now(sched));
	sched->real_waited = 0;

	/* Whoever wakes after this is taken for a timer's doing. */
	if (sched->outside_waits)
		sched_poll_outside(sched, 0);
	while (!sched_is_over(sched) && (timer = sched_due_timer(sched))) {
		timer->fire(sched, timer);
		sched_settle_after_timer(sched);
	}
	return true;
}

/*
 * Go on to the next deadline that can wake a thread, if there is one. A timer that has fired and
 * woken none will not do so the next time either, and is left to catch up. *@quiet_since starts
 * as sched->timers_started.
 */
bool sched_skip_ahead(struct detpmu_sched *sched, uint64_t *quiet_since)
{
	uint64_t deadline = sched_next_deadline_before(sched, *quiet_since);
	uint32_t runnable = sched->queue.count, alive = sched->alive;

	if (deadline == DETPMU_FOREVER)
		return false;
	if (deadline > sched_now(sched))
		sched_pass_time(sched, deadline - sched_now(sched));
	sched_fire_next(sched, DETPMU_FOREVER);
	if (sched->queue.count != runnable || sched->alive != alive)
		*quiet_since = sched->timers_started;
	return true;
}

void sched_pass_time_to(struct detpmu_sched *sched, uint64_t time_ns)
{
	while (!sched_is_over(sched) && sched_fire_next(sched, time_ns))
		;
	if (time_ns > sched_now(sched) && (sched_is_real_world(sched) || sched_has_inputs(sched)))
		sched_pass_time(sched, time_ns - sched_now(sched));
}

/* The program has waited for the outside, and is to see that this took time. No timer gets due. */
static void catch_up(struct detpmu_sched *sched)
{
	uint64_t deadline = sched_next_deadline(sched), now = sched_now(sched);

	if (!sched_is_real_world(sched))
		return;
	if (deadline > now)
		sched_pass_time(sched, MIN(sched->real_waited, deadline - now - 1));
	sched->real_waited = 0;
}

/* Let time pass until the thread can run. Returns false if that is not what it waits for. */
bool sched_fast_forward(struct thread *thread)
{
	uint64_t quiet_since = thread->sched->timers_started;

	while (thread->info.standing == DETPMU_WAITING) {
		if (sched_is_over(thread->sched) || !sched_skip_ahead(thread->sched, &quiet_since))
			return false;
	}
	return thread->info.standing == DETPMU_RUNNABLE;
}

static void give_up(struct detpmu_sched *sched)
{
	const struct thread *thread = NULL;

	for (size_t i = sched->threads.count; i--;) {
		const struct thread *other = sched->threads.at[i];

		if (other->info.standing == DETPMU_WAITING && (other->wait.outside || !thread))
			thread = other;
	}
	sched_end(sched, DETPMU_STUCK,
		  "every thread is blocked, and thread %u waits in %s for something outside the program",
		  thread ? thread->id : 0, thread ? thread->info.call : "a call");
}

/* Returns false once it has waited in real time for as long as the next deadline is away. */
static bool await_outside(struct detpmu_sched *sched, uint64_t idle_since)
{
	uint64_t deadline = sched_next_deadline(sched), now = sched_now(sched);
	uint64_t away = deadline > now ? deadline - now : 0, began = sched_real_now();
	uint64_t limit = sched->config.idle_limit_ns, slice, waited;

	if (sched->real_waited >= away || (sched_has_inputs(sched) && deadline != DETPMU_FOREVER))
		return false;
	if (deadline == DETPMU_FOREVER && limit && sched->summary.idle_ns - idle_since >= limit) {
		give_up(sched);
		return true;
	}
	slice = limit ? MIN(away - sched->real_waited, IDLE_SLICE_NS) : away - sched->real_waited;
	sched_poll_outside(sched, slice);
	/* Any more, and we were stopped meanwhile. */
	waited = MIN(sched_real_now() - began, slice);
	sched->summary.idle_ns += waited;
	if (deadline != DETPMU_FOREVER || sched_is_real_world(sched))
		sched->real_waited += waited;
	return true;
}

/* Return when some thread can run, or none ever will. */
void sched_idle(struct detpmu_sched *sched)
{
	uint64_t idle_since = sched->summary.idle_ns;
	uint64_t quiet_since;

	if (!sched->root)
		sched_watch_descendants(sched);
	quiet_since = sched->timers_started;
	while (!sched->queue.count && sched->alive && !sched_is_over(sched)) {
		bool outside = sched->outside_waits || sched->unscheduled;

		if (sched->arrivals && sched_confirm_arrival(sched->arrivals)) {
			catch_up(sched);
			sched_admit(sched->arrivals, NULL);
			continue;
		}
		if (sched->signals_to_pass)
			catch_up(sched);
		if (sched->arrivals || sched_pass_signals(sched))
			continue;
		if (outside && await_outside(sched, idle_since))
			continue;
		if (outside ? sched_fire_next(sched, DETPMU_FOREVER) :
			      sched_skip_ahead(sched, &quiet_since))
			continue;
		if (sched_poll_outside(sched, sched->loopback.backlog ? WINDOW_PROBE_NS : 0))
			continue;
		if (sched->root && sched_is_real_world(sched) && sched_awaits_signal(sched) &&
		    await_outside(sched, idle_since))
			continue;

		if (sched->root)
			sched_end(sched, DETPMU_DEADLOCKED, "deadlock: all threads are blocked");
		else
			sched_end(sched, DETPMU_ENDED, "the program has ended");
	}
}
