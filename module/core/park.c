// SPDX-License-Identifier: GPL-2.0
/*
 * The park: the one place where a controlled thread may sleep. It runs as task
 * work, after the kernel has done all else that it owes the thread but deliver
 * signals. Most parks report a stop and wait for the controller; some only do
 * what a trap handler cannot.
 */
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/task_work.h>

#include "core.h"

/* Deaf to all signals but SIGKILL, and no obstacle to suspend or load for the average. */
#define TASK_PARKED_HERE	(TASK_KILLABLE | TASK_FREEZABLE | TASK_NOLOAD)

/* Move what the last stretch cost out of the thread. IRQs off, or the thread is dead. */
void detpmu_take_cost(struct detpmu_thread *t, struct detpmu_cost *cost)
{
	*cost = t->cost;
	cost->margin = t->target.margin;
	t->interrupts += cost->interrupts;
	t->traps += cost->traps;
	memset(&t->cost, 0, sizeof(t->cost));
}

/* Nobody reads the report while the thread runs. IRQs off. */
static void describe_stop(struct detpmu_thread *t, u32 reason, u32 flags)
{
	struct detpmu_state *report = &t->report;

	detpmu_clock_audit(&t->clock);
	report->reason = reason;
	report->flags = flags;
	report->doubts = t->clock.doubts;
	report->position = detpmu_export(t, t->clock.position);
	report->digest = t->call.digest;
	detpmu_values_get(t, &report->values, 0);
	memset(&report->u, 0, sizeof(report->u));
	detpmu_take_cost(t, &report->cost);
}

static void describe_park(struct detpmu_thread *t, u32 reason)
{
	u32 flags = detpmu_is_self(t) ? 0 : DETPMU_STATE_PARKED;

	if (reason == DETPMU_EXIT_REACHED && detpmu_before(t->target.at, t->clock.position) &&
	    !(t->target.flags & DETPMU_RUN_INEXACT))
		flags |= DETPMU_STATE_MOVED;
	describe_stop(t, reason, flags);
	detpmu_arch_get_regs(detpmu_regs_of(t), &t->report.regs);

	if (reason == DETPMU_EXIT_EXEC) {
		t->report.u.exec.previous = detpmu_export(t, t->previous);
		t->report.u.exec.doubts = t->previous_doubts;
	} else if (reason == DETPMU_EXIT_INTERRUPTED) {
		clear_bit(DETPMU_REQUEST_INTERRUPT, &t->requests);
	} else if (reason == t->due.reason) {
		t->report.flags |= t->due.flags;
		t->report.u = t->due.u;
	}
	t->due.reason = DETPMU_EXIT_NONE;
}

/* Returns false if the descriptor is closed, so that nobody will take @child. */
static bool publish(struct detpmu_thread *t, struct detpmu_thread *child)
{
	bool open;

	t->held = true;
	t->report.flags |= detpmu_activity_report(t);
	spin_lock(&t->lock);
	t->at_call = t->call.phase == DETPMU_CALL_CAUGHT;
	t->at_fault = t->fault.raised;
	t->at_restart = t->restarting;
	open = !t->closed;
	if (open)
		t->child = child;
	WRITE_ONCE(t->phase, DETPMU_STOPPED);
	spin_unlock(&t->lock);

	/* A parked thread is about to sleep, so the controller may as well have this CPU. */
	if (child)
		wake_up_poll(&t->stopped, DETPMU_POLL_NEWS);
	else
		__wake_up_sync_key(&t->stopped, TASK_NORMAL, poll_to_key(DETPMU_POLL_NEWS));
	return open;
}

/*
 * From inside the clone call, since a vfork does not return until the child has
 * run. The parent parks when the call is over, unless it was resumed by then.
 */
void detpmu_report_clone(struct detpmu_thread *t, struct detpmu_thread *child)
{
	unsigned long flags;

	local_irq_save(flags);
	describe_stop(t, DETPMU_EXIT_CLONED, 0);
	local_irq_restore(flags);
	memset(&t->report.regs, 0, sizeof(t->report.regs));

	if (!publish(t, child))
		detpmu_thread_abandon(child);
}

static bool must_detach(const struct detpmu_thread *t)
{
	return t->error || test_bit(DETPMU_REQUEST_DETACH, &t->requests);
}

/* Returns false if the thread was killed instead. */
static bool sleep_until_resumed(struct detpmu_thread *t)
{
	DEFINE_WAIT(wait);
	bool killed;

	for (;;) {
		prepare_to_wait(&t->resumed, &wait, TASK_PARKED_HERE);
		killed = fatal_signal_pending(current);
		if (killed || READ_ONCE(t->phase) == DETPMU_RUNNING || must_detach(t))
			break;
		detpmu_rest(t);
		schedule();
	}
	finish_wait(&t->resumed, &wait);
	detpmu_activate(t);
	return !killed || must_detach(t);
}

static void obey(struct detpmu_thread *t, const struct detpmu_command *command)
{
	if (command->detour) {
		detpmu_call_detour(t, &command->call);
		return;
	}
	if (t->call.phase == DETPMU_CALL_CAUGHT && command->skip)
		detpmu_call_skip(t, command->result);
	else if (t->call.phase == DETPMU_CALL_CAUGHT)
		detpmu_call_repeat(t);
	else if (t->fault.raised && command->skip)
		detpmu_signal_drop_fault(t);
	t->fault.raised = false;
}

/* Returns false if the thread was killed or let go instead. */
static bool wait_for_run(struct detpmu_thread *t)
{
	struct detpmu_command command;
	bool regs_changed, commanded;

	/* The stop came before the breakpoint. */
	if (detpmu_arch_has_hint(&t->arch)) {
		local_irq_disable();
		detpmu_hint_drop(t);
		local_irq_enable();
		t->error = -detpmu_arch_prepare(&t->arch);
	}
	if (!sleep_until_resumed(t))
		return false;

	spin_lock(&t->lock);
	command = t->command;
	commanded = t->phase == DETPMU_RUNNING;
	regs_changed = t->regs_changed;
	t->regs_changed = false;
	if (t->call.phase == DETPMU_CALL_CAUGHT && !t->at_call)
		t->call.phase = DETPMU_CALL_NONE;
	spin_unlock(&t->lock);

	/* A thread that is let go keeps the registers and the result that it was given. */
	if (regs_changed)
		detpmu_arch_set_regs(detpmu_regs_of(t), &t->report.regs);
	if (commanded)
		obey(t, &command);
	if (regs_changed)
		detpmu_arch_reload_regs();
	if (must_detach(t))
		return false;

	local_irq_disable();
	detpmu_set_target(t, &command.target);
	t->held = false;
	local_irq_enable();
	return true;
}

/* Get all that the thread may need before its next park. */
static int provision(struct detpmu_thread *t)
{
	struct detpmu_thread *spare;

	if (!t->spare && !detpmu_is_self(t)) {
		spare = detpmu_thread_alloc(t->session, t->flags & DETPMU_THREAD_KILL_ON_CLOSE,
					    &t->clock.recipe);
		if (IS_ERR(spare))
			return PTR_ERR(spare);
		t->spare = spare;
	}
	return detpmu_arch_prepare(&t->arch);
}

/* Let the PMU driver do what it could not with IRQs off. */
static void prepare_counters(struct detpmu_thread *t)
{
	t->unprepared = false;
	t->error = -t->clock.pmu->prepare(&t->clock.counters);
}

/* The park is to report this. The caller adds any details. */
void detpmu_stop_due(struct detpmu_thread *t, u32 reason)
{
	t->due.reason = reason;
	t->due.flags = 0;
	memset(&t->due.u, 0, sizeof(t->due.u));
}

/* Whether the thread must stop for something other than its position. */
static bool event_is_due(struct detpmu_thread *t)
{
	/* One that is being killed would not stay parked. Its end says enough. */
	if (fatal_signal_pending(current))
		return false;
	if (t->due.reason)
		return true;
	if (t->call.phase != DETPMU_CALL_NONE || t->dormant)
		return false;
	if (t->sleep.began)
		detpmu_stop_due(t, DETPMU_EXIT_WOKEN);
	else if (test_bit(DETPMU_SIGN_WOKE, &t->signs))
		detpmu_stop_due(t, DETPMU_EXIT_RETURNED);
	return t->due.reason;
}

/* With IRQs off. Returns the stop to report, or DETPMU_EXIT_NONE if the thread is to go on. */
static u32 next_stop(struct detpmu_thread *t)
{
	u32 reason = t->dormant || detpmu_is_self(t) ? DETPMU_EXIT_NONE : t->birth;

	t->birth = DETPMU_EXIT_NONE;
	if (!reason && event_is_due(t)) {
		detpmu_settle(t);
		return t->due.reason;
	}
	reason = reason ?: detpmu_decide(t);
	while (reason) {
		detpmu_settle(t);
		if (!detpmu_sampler_take(t, reason))
			return reason;
		reason = detpmu_decide(t);
	}
	detpmu_clock_read(t);
	return DETPMU_EXIT_NONE;
}

/* Report stops until none is due. Returns true, with @token installed, if the thread goes on. */
static bool stop_and_go(struct detpmu_thread *t, struct detpmu_token *token)
{
	u32 reason;

	/* Any stepping was only to get here, and the alarm was never set. */
	if (t->unprepared && !t->inside) {
		local_irq_disable();
		detpmu_settle(t);
		t->clock.alarm = 0;
		t->unprepared = false;
		local_irq_enable();
	}
	if (t->clock.pmu->prepare && !t->clock.counters.priv && !must_detach(t))
		prepare_counters(t);

	while (!must_detach(t) && (!t->held || wait_for_run(t))) {
		local_irq_disable();
		reason = next_stop(t);
		if (reason) {
			describe_park(t, reason);
		} else if (detpmu_proceed(t)) {
			detpmu_signal_note(t);
			t->token = token;
			detpmu_trace(t);
			local_irq_enable();
			return true;
		}
		local_irq_enable();

		if (!reason)
			prepare_counters(t);
		else if (detpmu_is_self(t))
			detpmu_self_notify(t);
		else
			publish(t, NULL);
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
		t->error = t->error ?: -PTR_ERR(token);
		detpmu_thread_detach(t);
		return;
	}
	/* Task work runs last in, first out. Go behind the files that the call closed. */
	if (t->park_again) {
		t->park_again = false;
		spend(t, token);
		return;
	}

	if (t->birth == DETPMU_EXIT_EXEC)
		detpmu_thread_rename(t);
	if (!must_detach(t))
		t->error = -provision(t);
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

	if (t == this_cpu_read(detpmu_running) && !(current->flags & PF_EXITING))
		park_current(t);
	detpmu_thread_put(t);
}

/* In the thread's own context, with IRQs off. It runs no instruction before it parks. */
void detpmu_park_soon(struct detpmu_thread *t)
{
	struct detpmu_token *token = t->token;

	if (!token)
		return;
	t->token = NULL;
	t->park_again = task_work_pending(current);
	spend(t, token);
}
