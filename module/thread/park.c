// SPDX-License-Identifier: GPL-2.0
/*
 * The park: the one place where a controlled thread may sleep. It runs as task
 * work, after the kernel has done all else that it owes the thread but deliver
 * signals. Most parks report a stop and wait for the controller; some only do
 * what a trap handler cannot.
 */
#include <linux/task_work.h>

#include "trace.h"

/* Deaf to all signals but SIGKILL, and no obstacle to suspend or load for the average. */
#define TASK_PARKED_HERE	(TASK_KILLABLE | TASK_FREEZABLE | TASK_NOLOAD)

/* Fill in what every kind of stop has. */
void detpmu_describe(const struct detpmu_thread *t, struct detpmu_state *state, u32 reason)
{
	WRITE_ONCE(state->reason, reason);
	state->flags = 0;
	state->backend = t->session->backend;
	state->doubts = t->clock.doubts;
	state->position = detpmu_export(&t->clock, t->clock.position);
	state->digest = t->call.digest;
	detpmu_values_get(&t->clock, &state->values, 0);
	memset(&state->u, 0, sizeof(state->u));
}

/* For a stop that ends a run: also move what that has cost out of the thread. */
void detpmu_describe_stop(struct detpmu_thread *t, struct detpmu_state *state, u32 reason)
{
	detpmu_describe(t, state, reason);
	state->cost = t->run.cost;
	state->cost.margin = t->run.target.margin;
	state->cost.skid = t->clock.skid;
	t->run.interrupts += state->cost.interrupts;
	t->run.traps += state->cost.traps;
	t->run.cost = (struct detpmu_cost){};
	t->clock.skid = 0;
}

/* Nobody reads the report while the thread runs. */
static void describe_park(struct detpmu_thread *t, u32 reason)
{
	struct detpmu_state *report = &t->ctl.report;

	detpmu_clock_audit(&t->clock);
	detpmu_describe_stop(t, report, reason);
	detpmu_arch_get_regs(detpmu_regs_of(t), &report->regs);
	if (!detpmu_is_self(t))
		report->flags = DETPMU_STATE_PARKED | t->run.watch_hits;
	if (t->run.watch_hits)
		clear_bit(DETPMU_REQUEST_WATCH, &t->ctl.requests);
	t->run.watch_hits = 0;

	if (reason == DETPMU_EXIT_REACHED && detpmu_before(t->run.target.at, t->clock.position) &&
	    !(t->run.target.flags & DETPMU_RUN_INEXACT)) {
		report->flags |= DETPMU_STATE_MOVED;
	} else if (reason == DETPMU_EXIT_EXEC) {
		report->u.exec.previous = detpmu_export(&t->clock, t->clock.previous);
		report->u.exec.doubts = t->clock.previous_doubts;
	} else if (reason == DETPMU_EXIT_INTERRUPTED) {
		clear_bit(DETPMU_REQUEST_INTERRUPT, &t->ctl.requests);
	} else if (reason == t->park.pending.reason) {
		report->flags |= t->park.pending.flags;
		report->u = t->park.pending.u;
	}
	t->park.pending.reason = DETPMU_EXIT_NONE;
}

/* The calling thread stands at the stop in its report. */
void detpmu_set_stopped(struct detpmu_thread *t, enum detpmu_phase phase)
{
	lockdep_assert_held(&t->ctl.lock);
	t->ctl.at_call = t->call.phase == DETPMU_CALL_CAUGHT;
	t->ctl.at_fault = t->fault.raised;
	t->ctl.at_restart = t->call.restarting;
	WRITE_ONCE(t->ctl.phase, phase);
}

/* @t has a command. If the caller is about to sleep, @t may as well have this CPU. */
void detpmu_wake_parked(struct detpmu_thread *t, bool sleeps)
{
	if (sleeps)
		__wake_up_sync_key(&t->ctl.resumed, TASK_NORMAL, NULL);
	else
		wake_up(&t->ctl.resumed);
}

/* Returns false if the descriptor is closed, so that nobody will take @child. */
bool detpmu_publish(struct detpmu_thread *t, struct detpmu_thread *child)
{
	bool open;

	trace_detpmu_stop(t, &t->ctl.report);
	t->park.awaits_run = true;
	t->ctl.report.flags |= detpmu_activity_report(t);
	spin_lock(&t->ctl.lock);
	open = !t->ctl.closed;
	if (open)
		t->ctl.child = child;
	detpmu_set_stopped(t, DETPMU_STOPPED);
	detpmu_queue_stopped(t);
	spin_unlock(&t->ctl.lock);

	/* A parked thread is about to sleep, so the controller may as well have this CPU. */
	if (child)
		wake_up_poll(&t->ctl.stopped, DETPMU_POLL_NEWS);
	else
		__wake_up_sync_key(&t->ctl.stopped, TASK_NORMAL, poll_to_key(DETPMU_POLL_NEWS));
	return open;
}

/* A self-armed thread gets a signal in place of a stop, and aims at its next target. */
static void notify_self(struct detpmu_thread *t)
{
	struct detpmu_target target = t->run.wanted;
	struct kernel_siginfo info;
	u64 next = DETPMU_FOREVER;

	trace_detpmu_stop(t, &t->ctl.report);
	spin_lock(&t->ctl.lock);
	detpmu_thread_show(t, &t->ctl.report);
	spin_unlock(&t->ctl.lock);

	if (t->park.signal) {
		clear_siginfo(&info);
		info.si_signo = t->park.signal;
		info.si_code = SI_QUEUE;
		info.si_int = t->ctl.report.reason;
		send_sig_info(t->park.signal, &info, current);
	}

	if (t->park.interval)
		next = detpmu_next_multiple(target.at.count, t->clock.position.count,
					    t->park.interval);
	target.at = (struct detpmu_point){ next };
	if (!(target.flags & (DETPMU_RUN_MARGIN | DETPMU_RUN_INEXACT)))
		target.margin = atomic_read(&t->session->margin.ticks);
	local_irq_disable();
	detpmu_set_target(t, &target);
	local_irq_enable();
}

static bool must_detach(const struct detpmu_thread *t)
{
	return t->park.error || test_bit(DETPMU_REQUEST_DETACH, &t->ctl.requests);
}

/* Returns false if the thread was killed instead. */
static bool sleep_until_resumed(struct detpmu_thread *t)
{
	DEFINE_WAIT(wait);
	bool killed;

	for (;;) {
		prepare_to_wait(&t->ctl.resumed, &wait, TASK_PARKED_HERE);
		killed = fatal_signal_pending(current);
		if (killed || READ_ONCE(t->ctl.phase) == DETPMU_RUNNING || must_detach(t))
			break;
		detpmu_activity_parking(t);
		schedule();
	}
	finish_wait(&t->ctl.resumed, &wait);
	detpmu_activate(t);
	return !killed || must_detach(t);
}

static void apply_command(struct detpmu_thread *t, const struct detpmu_command *command)
{
	struct detpmu_point *position = &t->clock.position;

	if ((command->target.flags & DETPMU_RUN_STEP) && position->since == DETPMU_SINCE_UNKNOWN)
		position->since = DETPMU_SINCE_STEPPED;
	if (command->detour || t->call.phase == DETPMU_CALL_CAUGHT)
		detpmu_call_resume(t, command);
	else if (t->fault.raised && command->skip)
		detpmu_signal_skip_fault(t);
	else if (t->fault.raised && command->retry)
		detpmu_signal_undo_fault(t);
	if (command->detour)
		return;
	t->fault.raised = false;
	t->run.unwatched = !detpmu_arch_set_watches(&t->arch, command->watches);
}

static void take_position(struct detpmu_thread *t)
{
	const struct detpmu_state *report = &t->ctl.report;

	local_irq_disable();
	t->clock.position = (struct detpmu_point){ report->position.count, report->position.since };
	t->run.handler_at.count = DETPMU_FOREVER;
	t->call.digest = report->digest;
	local_irq_enable();
}

/* Returns false if the thread was killed or let go instead. */
static bool wait_for_run(struct detpmu_thread *t)
{
	struct detpmu_command command;
	bool regs_changed, position_changed, commanded;

	/* The stop came before the breakpoint. */
	if (detpmu_arch_has_hint(&t->arch)) {
		local_irq_disable();
		detpmu_hint_drop(t);
		local_irq_enable();
		t->park.error = -detpmu_arch_prepare(&t->arch);
	}
	if (!sleep_until_resumed(t))
		return false;

	spin_lock(&t->ctl.lock);
	command = t->ctl.command;
	commanded = t->ctl.phase == DETPMU_RUNNING;
	regs_changed = t->ctl.regs_changed;
	t->ctl.regs_changed = false;
	position_changed = t->ctl.position_changed;
	t->ctl.position_changed = false;
	if (t->call.phase == DETPMU_CALL_CAUGHT && !t->ctl.at_call)
		t->call.phase = DETPMU_CALL_NONE;
	spin_unlock(&t->ctl.lock);

	/* A thread that is let go keeps the registers and the result that it was given. */
	if (regs_changed)
		detpmu_arch_set_regs(detpmu_regs_of(t), &t->ctl.report.regs);
	if (position_changed)
		take_position(t);
	if (commanded)
		apply_command(t, &command);
	if (regs_changed)
		detpmu_arch_reload_regs();
	if (must_detach(t))
		return false;

	local_irq_disable();
	detpmu_set_target(t, &command.target);
	t->park.awaits_run = false;
	local_irq_enable();
	return true;
}

/* Get all that the thread may need before its next park. */
static int preallocate(struct detpmu_thread *t)
{
	struct detpmu_thread *spare;

	if (!t->park.spare && !detpmu_is_self(t)) {
		spare = detpmu_thread_alloc(t->session, t->flags & DETPMU_THREAD_KILL_ON_CLOSE,
					    &t->config);
		if (IS_ERR(spare))
			return PTR_ERR(spare);
		t->park.spare = spare;
	}
	return detpmu_arch_prepare(&t->arch);
}

/* Let the PMU driver do what it could not with IRQs off. */
static void prepare_counters(struct detpmu_thread *t)
{
	t->run.unprepared = false;
	t->park.error = -t->clock.pmu->prepare(&t->clock.counters);
}

/* The park is to report this. The caller adds any details. */
void detpmu_set_pending(struct detpmu_thread *t, u32 reason)
{
	t->park.pending.reason = reason;
	t->park.pending.flags = 0;
	memset(&t->park.pending.u, 0, sizeof(t->park.pending.u));
}

/* Whether the thread must stop for something other than its position. */
static bool has_pending_stop(struct detpmu_thread *t)
{
	/* One that is being killed would not stay parked. Its end says enough. */
	if (fatal_signal_pending(current))
		return false;
	if (t->park.pending.reason)
		return true;
	if (t->call.phase != DETPMU_CALL_NONE || t->park.awaits_exec)
		return false;
	if (t->activity.blocked)
		detpmu_set_pending(t, DETPMU_EXIT_WOKEN);
	else if (test_bit(DETPMU_HAS_WOKEN, &t->activity.state))
		detpmu_set_pending(t, DETPMU_EXIT_RETURNED);
	else if (detpmu_stays_in_user(t) && (detpmu_signal_is_due() || t->run.unwatched))
		detpmu_set_pending(t, DETPMU_EXIT_KERNEL);
	return t->park.pending.reason;
}

/* Returns the stop to report, or DETPMU_EXIT_NONE if the thread is to go on. */
static u32 next_stop(struct detpmu_thread *t)
{
	bool silent = t->park.awaits_exec || detpmu_is_self(t);
	u32 reason = silent ? DETPMU_EXIT_NONE : t->park.start_reason;

	t->park.start_reason = DETPMU_EXIT_NONE;
	if (!reason && has_pending_stop(t)) {
		detpmu_end_stepping(t);
		return t->park.pending.reason;
	}
	reason = reason ?: detpmu_stop_reason(t);
	while (reason) {
		detpmu_end_stepping(t);
		if (!detpmu_sampler_take(t, reason))
			return reason;
		reason = detpmu_stop_reason(t);
	}
	detpmu_clock_read(&t->clock);
	return DETPMU_EXIT_NONE;
}

/* Report stops until none is due. Returns true, with @token installed, if the thread goes on. */
static bool stop_and_go(struct detpmu_thread *t, struct detpmu_token *token)
{
	u32 reason;

	/* Any stepping was only to get here, and the interrupt was never set. */
	if (t->run.unprepared && !t->run.inside) {
		local_irq_disable();
		detpmu_end_stepping(t);
		t->clock.overflow_at = 0;
		t->run.unprepared = false;
		local_irq_enable();
	}
	if (t->clock.pmu->prepare && !t->clock.counters.priv && !must_detach(t))
		prepare_counters(t);

	while (!must_detach(t) && (!t->park.awaits_run || wait_for_run(t))) {
		local_irq_disable();
		reason = next_stop(t);
		if (reason) {
			describe_park(t, reason);
		} else if (detpmu_proceed(t)) {
			detpmu_signal_save(t);
			t->park.token = token;
			detpmu_log_next(t);
			local_irq_enable();
			return true;
		}
		local_irq_enable();

		if (!reason)
			prepare_counters(t);
		else if (detpmu_is_self(t))
			notify_self(t);
		else if (!detpmu_queue_advance(t))
			detpmu_publish(t, NULL);
	}
	return false;
}

static void park(void *data);

static void spend(struct detpmu_thread *t, struct detpmu_token *token)
{
	kref_get(&t->ref);
	detpmu_token_spend(token, park, t);
}

static void park_current(struct detpmu_thread *t)
{
	struct detpmu_token *token = detpmu_token_get(&t->session->tokens);

	if (IS_ERR(token)) {
		t->park.error = t->park.error ?: -PTR_ERR(token);
		detpmu_thread_detach(t);
		return;
	}
	/* Task work runs last in, first out. Go behind the files that the call closed. */
	if (t->park.again) {
		t->park.again = false;
		spend(t, token);
		return;
	}

	trace_detpmu_park(t);
	if (t->park.start_reason == DETPMU_EXIT_EXEC)
		detpmu_thread_rename(t);
	if (!must_detach(t))
		t->park.error = -preallocate(t);
	if (t->fault.raised && t->park.pending.reason == DETPMU_EXIT_KERNEL)
		detpmu_signal_undo_fault(t);
	if (stop_and_go(t, token))
		return;

	detpmu_token_return(&t->session->tokens, token);
	/* A thread that is being killed stays, so that its end is reported. */
	if (must_detach(t))
		detpmu_thread_detach(t);
}

static void park(void *data)
{
	struct detpmu_thread *t = data;

	might_sleep();
	if (t == this_cpu_read(detpmu_running) && !(current->flags & PF_EXITING))
		park_current(t);
	detpmu_thread_put(t);
}

/* In the thread's own context. It runs no instruction before it parks. */
void detpmu_park_soon(struct detpmu_thread *t)
{
	struct detpmu_token *token = t->park.token;

	lockdep_assert_irqs_disabled();
	lockdep_assert(!in_interrupt());
	if (!token)
		return;
	t->park.token = NULL;
	t->park.again = task_work_pending(current);
	spend(t, token);
}
