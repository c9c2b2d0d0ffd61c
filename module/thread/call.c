// SPDX-License-Identifier: GPL-2.0
/*
 * Stopping before a system call, and making calls for the controller.
 *
 * A tracepoint is no place to park. So a chosen call is skipped, and the thread is
 * set back to its instruction and parked there. Every call that it then makes, its
 * own or a detour, starts from user mode again, and so passes through seccomp.
 */
#include <linux/freezer.h>
#include <linux/hash.h>
#include <linux/nospec.h>
#include <asm/syscall.h>

#include "internal.h"

static_assert(DETPMU_RESTART_SYS == ERESTARTSYS);
static_assert(DETPMU_RESTART_ALWAYS == ERESTARTNOINTR);
static_assert(DETPMU_RESTART_NO_HANDLER == ERESTARTNOHAND);
static_assert(DETPMU_RESTART_BLOCK == ERESTART_RESTARTBLOCK);

static bool is_restart(long error)
{
	return error == -ERESTARTSYS || error == -ERESTARTNOINTR || error == -ERESTARTNOHAND ||
	       error == -ERESTART_RESTARTBLOCK;
}

/* The call has begun as far as the program knows, so no signal may act before it. */
static void block_signals(struct detpmu_thread *t)
{
	struct detpmu_syscall *call = &t->call;

	spin_lock_irq(&detpmu_sighand()->siglock);
	sigemptyset(&call->others);
	if ((t->config.exits & DETPMU_EXITS_KEEP_TARGETS) && !task_sigpending(current))
		call->others = current->signal->shared_pending.signal;
	call->blocked = test_and_clear_restore_sigmask() ? current->saved_sigmask :
							   current->blocked;
	siginitsetinv(&current->blocked, sigmask(SIGKILL));
	/* This puts off a group stop too, which recalc_sigpending() would not. */
	if (!fatal_signal_pending(current) && !freezing(current))
		clear_thread_flag(TIF_SIGPENDING);
	spin_unlock_irq(&detpmu_sighand()->siglock);
}

static void unblock_signals(const struct detpmu_syscall *call)
{
	unsigned long flags;

	spin_lock_irqsave(&detpmu_sighand()->siglock, flags);
	sigandnsets(&current->blocked, &call->others, &current->pending.signal);
	sigorsets(&current->blocked, &current->blocked, &call->blocked);
	recalc_sigpending();
	current->blocked = call->blocked;
	spin_unlock_irqrestore(&detpmu_sighand()->siglock, flags);
}

static bool is_chosen(const struct detpmu_thread *t, long nr)
{
	const struct detpmu_session *session = t->session;

	if (!READ_ONCE(session->chooses_calls) || t->park.awaits_exec || detpmu_is_self(t))
		return false;
	if (detpmu_arch_syscall_is_foreign(nr))
		return true;
	return nr >= 0 && nr < DETPMU_MAX_CALLS &&
	       (READ_ONCE(session->calls[array_index_nospec(nr, DETPMU_MAX_CALLS) / 32]) &
		BIT(nr % 32));
}

/* In a call. Returns DETPMU_STATE_*. */
u32 detpmu_call_describe(const struct detpmu_thread *t, struct detpmu_state *state)
{
	unsigned long args[ARRAY_SIZE(state->u.call.args)];
	unsigned int i;

	syscall_get_arguments(current, detpmu_regs_of(t), args);
	state->u.call.nr = t->call.nr;
	for (i = 0; i < ARRAY_SIZE(args); i++)
		state->u.call.args[i] = args[i];
	return detpmu_arch_syscall_is_foreign(t->call.nr) ? DETPMU_STATE_FOREIGN : 0;
}

/* At a call's entry; @nr is -1 if the kernel has rejected it. */
void detpmu_call_enter(struct detpmu_thread *t, long nr)
{
	struct detpmu_syscall *call = &t->call;

	call->nr = nr;
	call->in_syscall = true;
	call->restarting = false;
	call->exiting = detpmu_arch_syscall_exits(nr);
	t->clock.expected += t->config.profile.syscall_weight;
	if (detpmu_arch_syscall_is_vectored(detpmu_regs_of(t)))
		t->clock.expected += t->config.profile.scv_weight;
	detpmu_end_stepping(t);
	detpmu_signal_restore(t);
	detpmu_arch_syscall_entered(detpmu_regs_of(t));

	if (call->phase == DETPMU_CALL_REPEAT) {
		unblock_signals(call);
		call->phase = DETPMU_CALL_NONE;
	} else if (call->phase == DETPMU_CALL_OUTBOUND) {
		unblock_signals(call);
		/* Pairs with the barrier in detpmu_thread_request(). */
		smp_store_mb(call->phase, DETPMU_CALL_DETOUR);
		if (call->noblock || test_bit(DETPMU_REQUEST_DETACH, &t->ctl.requests))
			set_thread_flag(TIF_NOTIFY_SIGNAL);
	} else if (nr != -1 && (is_chosen(t, nr) || detpmu_stays_in_user(t))) {
		detpmu_set_pending(t, detpmu_stays_in_user(t) ? DETPMU_EXIT_KERNEL :
								DETPMU_EXIT_SYSCALL);
		t->park.pending.flags = detpmu_call_describe(t, &t->park.pending);
		detpmu_arch_syscall_skip(detpmu_regs_of(t));
		call->phase = DETPMU_CALL_CAUGHT;
		call->exiting = false;
	}
}

static void complete_call(struct detpmu_thread *t, long result)
{
	struct detpmu_syscall *call = &t->call;

	if (is_restart(result)) {
		t->call.restarting = true;
	} else if (result != -EINTR || !fatal_signal_pending(current)) {
		detpmu_count_one(&t->clock);
		call->digest = (rol64(call->digest, 23) ^ call->nr ^ rol64(result, 10)) *
			       GOLDEN_RATIO_64;
	}
}

static void report_return(struct detpmu_thread *t, long result)
{
	detpmu_set_pending(t, t->activity.blocked ? DETPMU_EXIT_WOKEN : DETPMU_EXIT_RETURNED);
	t->park.pending.flags = task_sigpending(current) ? DETPMU_STATE_SIGNALLED : 0;
	t->park.pending.u.call.nr = t->call.nr;
	t->park.pending.u.call.result = result;
}

static void leave_call(struct detpmu_thread *t)
{
	struct pt_regs *regs = detpmu_regs_of(t);
	struct detpmu_syscall *call = &t->call;
	long result = detpmu_arch_syscall_result(regs);

	if (call->phase == DETPMU_CALL_CAUGHT) {
		call->caught = call->nr;
		call->caught_vectored = detpmu_arch_syscall_is_vectored(regs);
		if (!detpmu_arch_syscall_rewind(regs, call->nr)) {
			pr_warn_once("this kernel cannot skip a system call from a tracepoint\n");
			t->park.error = ENOSYS;
		}
		if (t->park.pending.reason == DETPMU_EXIT_KERNEL)
			call->phase = DETPMU_CALL_NONE;
	} else if (call->phase == DETPMU_CALL_DETOUR) {
		report_return(t, result);
		detpmu_arch_set_regs(regs, &call->saved_regs);
		t->clock.position.since = call->saved_since;
		WRITE_ONCE(call->phase, call->saved_phase);
	} else {
		complete_call(t, result);
		if (t->activity.blocked || test_bit(DETPMU_HAS_WOKEN, &t->activity.state))
			report_return(t, result);
	}
}

void detpmu_call_exit(struct detpmu_thread *t)
{
	/* A call that seccomp or a debugger rejected has no entry tracepoint. */
	if (!t->call.in_syscall)
		detpmu_call_enter(t, -1);
	t->call.in_syscall = false;
	t->call.cloning = false;

	if (t->park.start_reason) {
		detpmu_thread_start(t);
		return;
	}
	leave_call(t);
	detpmu_signal_save(t);
	if (t->park.pending.reason)
		detpmu_park_soon(t);
	else
		detpmu_proceed_or_park(t);
}

static void begin_detour(struct detpmu_thread *t, const struct detpmu_call *request)
{
	struct detpmu_syscall *call = &t->call;

	call->saved_regs = t->ctl.report.regs;
	call->saved_phase = call->phase;
	call->saved_since = t->clock.position.since;
	call->noblock = request->flags & DETPMU_CALL_NOBLOCK;
	call->phase = DETPMU_CALL_OUTBOUND;
	block_signals(t);
	detpmu_arch_syscall_load(detpmu_regs_of(t), request);
}

static void skip_call(struct detpmu_thread *t, long result)
{
	struct detpmu_syscall *call = &t->call;

	local_irq_disable();
	call->nr = call->caught;
	call->phase = DETPMU_CALL_NONE;
	detpmu_arch_syscall_finish(detpmu_regs_of(t), call->nr, call->caught_vectored, result);
	complete_call(t, result);
	local_irq_enable();
	/* It is the signal code that restarts a call. */
	if (t->call.restarting)
		set_thread_flag(TIF_NOTIFY_SIGNAL);
}

/* In the park, with the registers of t->ctl.report: begin a detour, or deal with a caught call. */
void detpmu_call_resume(struct detpmu_thread *t, const struct detpmu_command *command)
{
	if (command->detour) {
		begin_detour(t, &command->call);
	} else if (command->skip) {
		skip_call(t, command->result);
	} else {
		t->call.phase = DETPMU_CALL_REPEAT;
		block_signals(t);
	}
}

/* The thread is being let go. */
void detpmu_call_abandon(struct detpmu_thread *t)
{
	struct detpmu_syscall *call = &t->call;

	if (call->phase == DETPMU_CALL_REPEAT || call->phase == DETPMU_CALL_OUTBOUND)
		unblock_signals(call);
	if (call->phase == DETPMU_CALL_OUTBOUND)
		detpmu_arch_set_regs(detpmu_regs_of(t), &call->saved_regs);
	if (call->phase != DETPMU_CALL_NONE)
		detpmu_arch_reload_regs();
	call->phase = DETPMU_CALL_NONE;
}

/* From any task: end an interruptible sleep. The flag is cleared on the way to user mode. */
void detpmu_call_cancel(struct detpmu_thread *t)
{
	spin_lock(&t->ctl.lock);
	if (t->ctl.task && READ_ONCE(t->call.in_syscall)) {
		struct wait_queue_entry sleeper = { .private = t->ctl.task };

		set_tsk_thread_flag(t->ctl.task, TIF_NOTIFY_SIGNAL);
		/* This is wake_up_state(), which is not exported. */
		default_wake_function(&sleeper, TASK_INTERRUPTIBLE, 0, NULL);
	}
	spin_unlock(&t->ctl.lock);
}
