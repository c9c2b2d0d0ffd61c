// SPDX-License-Identifier: GPL-2.0
/* Stopping at faults and in handlers, and taking a fault's signal back. */
#include "internal.h"

static const int fault_signals[DETPMU_FAULT_SIGNALS] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE };

static bool reports_signals(const struct detpmu_thread *t)
{
	return (t->config.exits & DETPMU_EXITS_SIGNALS) && !t->park.awaits_exec;
}

static struct sigaction *action_of(int signal)
{
	return &detpmu_sighand()->action[signal - 1].sa;
}

/*
 * The kernel logs a fault that has no handler as a crash, before any notifier or tracepoint.
 * So while a thread with trapped instructions is in user mode, this stands in for SIG_DFL.
 * It is gone again before the thread makes a call, takes the signal or is let go.
 */
#define SIG_QUIET	((__force __sighandler_t)-2)

static void replace_segv_handler(__sighandler_t old, __sighandler_t new)
{
	struct sigaction *action = action_of(SIGSEGV);

	lockdep_assert_irqs_disabled();
	if (READ_ONCE(action->sa_handler) != old)
		return;
	spin_lock(&detpmu_sighand()->siglock);
	if (action->sa_handler == old)
		action->sa_handler = new;
	spin_unlock(&detpmu_sighand()->siglock);
}

void detpmu_signal_restore(const struct detpmu_thread *t)
{
	if (reports_signals(t))
		replace_segv_handler(SIG_QUIET, SIG_DFL);
}

/* Any task is about to take a signal, with its siglock held. */
void detpmu_signal_restore_action(struct sigaction *action)
{
	if (action->sa_handler == SIG_QUIET && action == action_of(SIGSEGV))
		action->sa_handler = SIG_DFL;
}

/*
 * A fault unblocks its signal and resets its handler before any tracepoint. So this
 * notes them whenever they may have changed: after each call, and in each park.
 */
void detpmu_signal_save(struct detpmu_thread *t)
{
	unsigned int i;

	if (!reports_signals(t) || t->fault.raised)
		return;
	t->fault.blocked = current->blocked;
	for (i = 0; i < DETPMU_FAULT_SIGNALS; i++)
		t->fault.handlers[i] = READ_ONCE(action_of(fault_signals[i])->sa_handler);
	if (detpmu_arch_has_traps() && !t->park.pending.reason)
		replace_segv_handler(SIG_DFL, SIG_QUIET);
}

static void report(struct detpmu_thread *t, u32 reason, const struct kernel_siginfo *info)
{
	detpmu_set_pending(t, reason);
	t->park.pending.u.signal.number = info->si_signo;
	t->park.pending.u.signal.code = info->si_code;
	if (reason == DETPMU_EXIT_FAULT)
		t->park.pending.u.signal.address = (unsigned long)info->si_addr;
	else if (info->si_code == SI_USER || info->si_code == SI_QUEUE ||
		 info->si_code == SI_TKILL || info->si_signo == SIGCHLD)
		t->park.pending.u.signal.sender = info->si_pid;
}

/* The calling thread has sent itself a signal. */
void detpmu_signal_generated(struct detpmu_thread *t, const struct kernel_siginfo *info)
{
	unsigned int i;

	lockdep_assert_held(&detpmu_sighand()->siglock);
	if (!reports_signals(t) || t->call.in_syscall || info->si_code <= 0)
		return;
	for (i = 0; i < DETPMU_FAULT_SIGNALS; i++) {
		if (fault_signals[i] == info->si_signo) {
			t->fault.raised = true;
			t->fault.index = i;
			report(t, DETPMU_EXIT_FAULT, info);
			detpmu_park_soon(t);
		}
	}
	if (detpmu_stays_in_user(t)) {
		detpmu_set_pending(t, DETPMU_EXIT_KERNEL);
		detpmu_park_soon(t);
	}
}

/* Whether the signal code is about to end an interrupted call with EINTR. */
static bool ends_call(long error, const struct sigaction *action)
{
	if (error == -ERESTARTSYS)
		return !(action->sa_flags & SA_RESTART);
	return error == -ERESTARTNOHAND || error == -ERESTART_RESTARTBLOCK;
}

/* Whether a handler will run before the thread's next instruction. */
bool detpmu_signal_is_due(void)
{
	__sighandler_t handler;
	sigset_t due;
	int signal;

	if (likely(!task_sigpending(current)))
		return false;
	sigorsets(&due, &current->pending.signal, &current->signal->shared_pending.signal);
	sigandnsets(&due, &due, &current->blocked);
	for (signal = 1; signal <= _NSIG; signal++) {
		handler = READ_ONCE(action_of(signal)->sa_handler);
		if (sigismember(&due, signal) && handler != SIG_DFL && handler != SIG_IGN)
			return true;
	}
	return false;
}

/* The frame of its handler is about to be built. */
void detpmu_signal_delivered(struct detpmu_thread *t, const struct kernel_siginfo *info,
			     const struct sigaction *action)
{
	lockdep_assert_held(&detpmu_sighand()->siglock);

	/* Keep the trace flag out of the frame, and take up again in the handler. */
	detpmu_end_stepping(t);
	if (t->call.restarting && ends_call(detpmu_arch_syscall_result(detpmu_regs_of(t)), action))
		detpmu_count_one(&t->clock);
	t->call.restarting = false;
	if (reports_signals(t)) {
		t->run.handler_at = t->clock.position;
		report(t, DETPMU_EXIT_SIGNAL, info);
	}
	detpmu_park_soon(t);
}

/* Take the fault's signal back. Those in @others stay for another thread to take. */
static void drop_fault(struct detpmu_thread *t, const sigset_t *others)
{
	__sighandler_t handler = t->fault.handlers[t->fault.index];
	int signal = fault_signals[t->fault.index];
	bool was_blocked = sigismember(&t->fault.blocked, signal);
	spinlock_t *siglock = &detpmu_sighand()->siglock;
	sigset_t blocked = current->blocked;

	spin_lock_irq(siglock);
	siginitsetinv(&current->blocked, sigmask(signal));
	spin_unlock_irq(siglock);
	kernel_dequeue_signal();

	if (was_blocked)
		sigaddset(&blocked, signal);
	spin_lock_irq(siglock);
	sigandnsets(&current->blocked, others, &current->pending.signal);
	sigorsets(&current->blocked, &current->blocked, &blocked);
	if ((was_blocked || handler == SIG_IGN) && action_of(signal)->sa_handler == SIG_DFL)
		action_of(signal)->sa_handler = handler;
	recalc_sigpending();
	current->blocked = blocked;
	spin_unlock_irq(siglock);
	t->fault.raised = false;
}

/* In the park: the controller has done the fault's instruction. */
void detpmu_signal_skip_fault(struct detpmu_thread *t)
{
	static const sigset_t none;

	drop_fault(t, &none);
	local_irq_disable();
	detpmu_count_one(&t->clock);
	local_irq_enable();
}

/* In the park: it is as if the instruction had yet to begin. */
void detpmu_signal_undo_fault(struct detpmu_thread *t)
{
	drop_fault(t, &current->signal->shared_pending.signal);
}
