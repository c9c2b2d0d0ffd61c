// SPDX-License-Identifier: MIT
/*
 * Signals that the outside sends straight to a member. A recording notes where each first shows:
 * as it cuts a call short, as its handler starts, or as it kills. There a replay sends whichever
 * is not pending by then, so it does not matter if a member's own signal is noted too.
 */
#include <string.h>
#include <sys/wait.h>

#include "state.h"

#ifdef __x86_64__
#define SECOND_ARGUMENT		DETPMU_X86_RSI
#else
#define SECOND_ARGUMENT		4
#endif

struct pending {
	uint64_t own, shared;
};

struct delivery {
	int32_t number;
	uint32_t has_info;
	siginfo_t info;
};

struct death {
	uint32_t thread;
	int32_t number;
};

static int fatal_signal(const struct thread *thread)
{
	const struct detpmu_state *state = thread->state;

	return state->reason == DETPMU_EXIT_EXITED && WIFSIGNALED(state->u.exited.status) ?
	       WTERMSIG(state->u.exited.status) : 0;
}

static void store_pending(struct thread *thread, struct pending pending)
{
	if (pending.own || pending.shared)
		sched_store_event(thread->sched, thread, EVENT_PENDING, &pending, sizeof(pending));
}

void sched_note_pending(struct thread *thread)
{
	struct signal_sets sets;

	if (!sched_stores_inputs(thread->sched))
		return;
	if (fatal_signal(thread)) {
		store_pending(thread, (struct pending){ .own = SIGNAL_BIT(fatal_signal(thread)) });
		return;
	}
	sets = sched_signal_sets(thread->state->tid);
	store_pending(thread, (struct pending){ sets.own, sets.shared });
}

bool sched_is_sigwait(long nr)
{
#ifdef SYS_rt_sigtimedwait_time64
	if (nr == SYS_rt_sigtimedwait_time64)
		return true;
#endif
	return nr == SYS_rt_sigtimedwait;
}

void sched_note_waking_signal(struct thread *thread)
{
	long result = (long)thread->state->u.call.result;

	if (sched_is_sigwait(thread->call.nr) && result > 0 && result < NSIG)
		store_pending(thread, (struct pending){ .shared = SIGNAL_BIT(result) });
	else if (thread->state->flags & DETPMU_STATE_SIGNALLED)
		sched_note_pending(thread);
}

static void raise_missing(struct thread *thread, struct pending wanted)
{
	struct signal_sets sets = sched_signal_sets(thread->state->tid);
	uint64_t there = sets.own | sets.shared;

	for (int number = 1; number < NSIG; number++) {
		if (wanted.own & ~there & SIGNAL_BIT(number))
			detpmu_thread_signal(thread->info.handle, number);
		else if (wanted.shared & ~there & SIGNAL_BIT(number))
			kill(thread->state->pid, number);
	}
}

bool sched_raise_pending(struct thread *thread)
{
	const struct detpmu_state *state = thread->state;
	struct pending pending;
	bool any = false;

	while (sched_take_event(thread->sched, thread, EVENT_PENDING, &pending, sizeof(pending))) {
		/* It has taken that signal already. */
		if (!sched_is_sigwait(thread->call.nr) || state->reason != DETPMU_EXIT_WOKEN ||
		    (long)state->u.call.result <= 0)
			raise_missing(thread, pending);
		any = true;
	}
	return any;
}

static bool may_be_from_outside(const struct detpmu_state *state)
{
	int number = state->u.signal.number, code = state->u.signal.code;

	if (code == SI_USER || code == SI_QUEUE || code == SI_TKILL)
		return !state->u.signal.sender;
	if (code == SI_KERNEL)
		return number != SIGSEGV && number != SIGBUS && number != SIGTRAP;
	return code > 0 && (number == SIGIO || number >= SIGRTMIN);
}

/* The scheduler's timers send theirs from outside the program's pid namespace too. */
static bool is_ours(const struct thread *thread, int number)
{
	/* For a member's own terminal or lease. */
	if (thread->state->u.signal.code > 0 &&
	    (sched_has_own_terminals(thread->sched) || thread->sched->leases))
		return true;
	return number == SIGALRM || number == SIGVTALRM || number == SIGPROF ||
	       (thread->sched->passed_signals & SIGNAL_BIT(number));
}

/* On the branch clock, a position between two ticks is known only where it was stepped to. */
static bool can_be_found(const struct thread *thread)
{
	return !thread->state->position.since;
}

static void store_delivery(struct thread *thread, const struct delivery *delivery)
{
	if (can_be_found(thread))
		sched_store_event(thread->sched, thread, EVENT_SIGNAL, delivery, sizeof(*delivery));
}

void sched_on_handler(struct thread *thread)
{
	unsigned long address = thread->state->regs.r[SECOND_ARGUMENT];
	int number = thread->state->u.signal.number;
	struct detpmu_sched *sched = thread->sched;
	struct delivery delivery = { 0 };

	if (!may_be_from_outside(thread->state))
		return;
	if (sched_take_event(sched, thread, EVENT_SIGNAL, &delivery, sizeof(delivery)) &&
	    delivery.has_info)
		sched_write(thread, address, &delivery.info, sizeof(delivery.info));
	if (sched_stores_inputs(sched)) {
		delivery.number = number;
		delivery.has_info = !sched_read(thread, address, &delivery.info,
						sizeof(delivery.info)) &&
				    delivery.info.si_signo == number;
		if (!delivery.has_info)
			memset(&delivery.info, 0, sizeof(delivery.info));
		store_delivery(thread, &delivery);
	}
	if (is_ours(thread, number) || thread->state->u.signal.code == SI_QUEUE)
		return;
	if (can_be_found(thread))
		sched_warn_of_outside(sched, "gets a signal from outside");
	else if (!sched->replaying)
		sched_warn(sched, "signal %d (%s) came from outside between two ticks of the branch clock, and cannot be replayed",
			   number, strsignal(number));
}

void sched_note_killed(struct thread *thread)
{
	struct delivery delivery = { .number = fatal_signal(thread) };

	if (delivery.number)
		store_delivery(thread, &delivery);
}

/* Whether the thread is to run no instruction of its own before it gets to @count. */
static bool stands_at(const struct thread *thread, uint64_t count)
{
	bool ends_call = thread->in_call ? thread->action != CALL_PROCEED :
			 thread->inside && thread->state->reason == DETPMU_EXIT_WOKEN;

	return count == thread->info.count || (ends_call && count == thread->info.count + 1);
}

uint64_t sched_raise_due(struct thread *thread)
{
	const struct event *event = sched_next_event(thread->sched);
	struct delivery delivery;

	if (!event || event->kind != EVENT_SIGNAL || event->thread != thread->id ||
	    event->length != sizeof(delivery) || event->count < thread->info.count)
		return DETPMU_FOREVER;
	if (!stands_at(thread, event->count))
		return event->count;
	memcpy(&delivery, event->bytes, sizeof(delivery));
	if (delivery.number > 0 && delivery.number < NSIG)
		raise_missing(thread, (struct pending){ .own = SIGNAL_BIT(delivery.number) });
	return DETPMU_FOREVER;
}

void sched_note_death(struct thread *victim)
{
	struct death death = { victim->id, fatal_signal(victim) };

	if (death.number)
		sched_store_event(victim->sched, victim->sched->current, EVENT_DEATH, &death,
				  sizeof(death));
}

bool sched_kill_due(struct detpmu_sched *sched)
{
	struct death death;
	bool any = false;

	while (sched_take_event(sched, sched->current, EVENT_DEATH, &death, sizeof(death))) {
		const struct thread *victim = sched_find(sched, death.thread);

		any |= victim && victim->process && !kill(victim->process->pid, death.number);
	}
	return any;
}
