// SPDX-License-Identifier: MIT
/* Signals that were sent to the scheduler, and that it passes on between two turns. */
#include <sys/eventfd.h>

#include "engine.h"
#include "errors.h"

/* Those with which people steer a program. */
#define STEERING	(SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGUSR1) | \
			 SIGNAL_BIT(SIGUSR2) | SIGNAL_BIT(SIGTERM))

/* The C library blocks all signals for a moment as it makes a thread, and that means nothing. */
static bool is_expected(const struct detpmu_sched *sched, int number)
{
	struct signal_sets sets = sched_signal_sets(sched->summary.pid);
	uint64_t held = sets.blocked & SIGNAL_BIT(SIGILL) ? 0 : sets.blocked;

	return sched->uses_sigwait || sched->has_signalfd ||
	       ((sets.caught | held) & SIGNAL_BIT(number));
}

bool detpmu_sched_signal(struct detpmu_sched *sched, int number)
{
	int saved = errno;
	bool takes;

	if (is_null(sched))
		return false;
	if (number <= 0 || number >= 32 || sched->replaying || sched->outcome || !sched->root)
		return false;
	takes = is_expected(sched, number) &&
		!(atomic_fetch_or(&sched->signals_to_pass, SIGNAL_BIT(number)) &
		  SIGNAL_BIT(number));
	if (takes)
		eventfd_write(sched->halt_fd, 1);
	errno = saved;
	return takes;
}

/* An interactive shell takes a group of its own, and its commands with it. */
static bool is_in_job(const struct detpmu_sched *sched, const struct process *process)
{
	pid_t group = getpgid(process->pid);

	return group == sched->child || (sched->root && group == getpgid(sched->root->pid));
}

static void send_signal(struct detpmu_sched *sched, int32_t number)
{
	bool to_job = number == SIGINT || number == SIGHUP;

	sched_store_event(sched, NULL, EVENT_PASSED, &number, sizeof(number));
	sched->passed_signals |= SIGNAL_BIT(number);
	list_for_each(thread, &sched->threads) {
		if ((*thread)->process)
			(*thread)->process->signalled = false;
	}
	list_for_each(thread, &sched->threads) {
		struct process *process = (*thread)->process;

		if (!process || process->signalled)
			continue;
		process->signalled = true;
		if (process == sched->root || (to_job && is_in_job(sched, process)))
			kill(process->pid, number);
	}
	sched_settle_after_timer(sched);
}

bool sched_pass_signals(struct detpmu_sched *sched)
{
	eventfd_t count;
	uint32_t wanted;

	if (!sched->signals_to_pass || sched->ahead)
		return false;
	eventfd_read(sched->halt_fd, &count);
	wanted = atomic_exchange(&sched->signals_to_pass, 0);
	/* Whoever wakes after this is taken for the signal's doing. */
	sched_poll_outside(sched, 0);
	for (int number = 1; number < 32; number++) {
		if (wanted & SIGNAL_BIT(number))
			send_signal(sched, number);
	}
	return true;
}

void sched_repeat_signals(struct detpmu_sched *sched)
{
	const struct event *event;
	int32_t number;

	while (!sched_is_over(sched) && (event = sched_next_event(sched)) && !event->thread &&
	       (event->kind == EVENT_PASSED || event->kind == EVENT_DEATH)) {
		sched_pass_time_to(sched, event->time_ns);
		if (!sched_take_event(sched, NULL, EVENT_PASSED, &number, sizeof(number)))
			sched_settle_after_timer(sched);
		else if (number > 0 && number < 32)
			send_signal(sched, number);
	}
}

bool sched_awaits_signal(const struct detpmu_sched *sched)
{
	list_for_each(entry, &sched->threads) {
		const struct thread *thread = *entry;
		long nr = thread->call.nr;

		if (thread->info.standing != DETPMU_WAITING)
			continue;
		if (sched_is_sigwait(nr) ||
		    ((nr == SYS_pause || nr == SYS_rt_sigsuspend) &&
		     (sched_signal_sets(thread->state->tid).caught & STEERING)))
			return true;
	}
	return false;
}
