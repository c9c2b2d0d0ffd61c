// SPDX-License-Identifier: GPL-2.0
/*
 * Which of a session's threads can still do something unasked.
 *
 * A thread is active unless it is parked, blocked or gone. It becomes idle under
 * its task's pi_lock, which every waker holds when it reaches the sched_waking
 * tracepoint. So by the time a call that wakes it returns, it is active again.
 */
#include "trace.h"

/* The sleep of a parent in vfork. */
#define TASK_VFORK_WAIT		(TASK_KILLABLE | TASK_FREEZABLE)

static bool reports_blocks(const struct detpmu_thread *t)
{
	return t->config.exits & DETPMU_EXITS_BLOCKING;
}

static void dec_active(struct detpmu_session *session)
{
	/* The decrement is a full barrier, and pairs with that of prepare_to_wait(). */
	if (atomic_dec_and_test(&session->active) && waitqueue_active(&session->all_idle))
		wake_up(&session->all_idle);
}

void detpmu_activity_begin(struct detpmu_thread *t)
{
	if (reports_blocks(t))
		atomic_inc(&t->session->active);
}

/* The final stop has been reported. */
void detpmu_activity_end(struct detpmu_thread *t)
{
	irq_work_sync(&t->activity.work);
	if (reports_blocks(t) && !test_and_clear_bit(DETPMU_IS_IDLE, &t->activity.state))
		dec_active(t->session);
}

/* Returns true if the thread was idle. */
bool detpmu_activate(struct detpmu_thread *t)
{
	if (!test_bit(DETPMU_IS_IDLE, &t->activity.state) ||
	    !test_and_clear_bit(DETPMU_IS_IDLE, &t->activity.state))
		return false;
	atomic_inc(&t->session->active);
	return true;
}

/* If this returns true, the caller owes the session a dec_active(). */
static bool become_idle(struct detpmu_thread *t, bool blocked)
{
	struct task_struct *task = t->link.task;
	unsigned long flags;
	unsigned int state;
	bool idle;

	raw_spin_lock_irqsave(&task->pi_lock, flags);
	state = READ_ONCE(task->__state);
	/* A state that the thread set after it woke must not meet the mark of its last sleep. */
	smp_rmb();
	idle = state != TASK_RUNNING && state != TASK_WAKING &&
	       (!blocked || READ_ONCE(t->activity.asleep)) &&
	       !test_and_set_bit(DETPMU_IS_IDLE, &t->activity.state);
	if (idle && blocked && !test_and_set_bit(DETPMU_BLOCK_ANNOUNCED, &t->activity.state))
		set_bit(DETPMU_BLOCK_UNCOLLECTED, &t->activity.state);
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	return idle;
}

/* The calling thread has set its state, and is about to sleep in its park. */
void detpmu_activity_parking(struct detpmu_thread *t)
{
	if (reports_blocks(t) && become_idle(t, false))
		dec_active(t->session);
}

/* A switch-out holds the run-queue lock, under which nothing can be woken. */
static void announce_block(struct irq_work *work)
{
	struct detpmu_thread *t = container_of(work, struct detpmu_thread, activity.work);

	if (!become_idle(t, true))
		return;
	detpmu_queue_stopped(t);
	if (test_bit(DETPMU_BLOCK_UNCOLLECTED, &t->activity.state))
		wake_up_poll(&t->ctl.stopped, DETPMU_POLL_NEWS);
	dec_active(t->session);
}

void detpmu_activity_init(struct detpmu_thread *t)
{
	t->activity.work = IRQ_WORK_INIT(announce_block);
}

static void describe_block(struct detpmu_thread *t, bool stopped)
{
	struct detpmu_state *state = &t->activity.report;

	if (!t->call.in_syscall && !t->run.stepping) {
		detpmu_clock_read(&t->clock);
		detpmu_clock_follow(&t->clock);
	}
	detpmu_describe(t, state, DETPMU_EXIT_BLOCKED);
	state->flags = stopped ? DETPMU_STATE_STOPPED : detpmu_call_describe(t, state);
	detpmu_arch_get_regs(detpmu_regs_of(t), &state->regs);
	trace_detpmu_stop(t, state);
}

/* Whether a sleep in @state is a block. Any other is a wait of the kernel's own. */
static bool is_block(const struct detpmu_thread *t, unsigned int state)
{
	if (state & (__TASK_STOPPED | __TASK_TRACED))
		return true;
	return READ_ONCE(t->call.in_syscall) &&
	       ((state & TASK_INTERRUPTIBLE) || (state == TASK_VFORK_WAIT && t->call.cloning));
}

/* The calling thread is being switched out. */
void detpmu_activity_out(struct detpmu_thread *t)
{
	unsigned int state = READ_ONCE(current->__state);
	bool stopped = state & (__TASK_STOPPED | __TASK_TRACED);

	if (!reports_blocks(t) || t->park.awaits_exec || !is_block(t, state) ||
	    task_is_runnable(current) || (current->flags & PF_EXITING))
		return;

	if (!t->activity.blocked) {
		describe_block(t, stopped);
		t->activity.blocked = true;
	}
	if (stopped && !t->call.in_syscall && t->call.phase == DETPMU_CALL_NONE)
		detpmu_park_soon(t);
	WRITE_ONCE(t->activity.asleep, true);
	irq_work_queue(&t->activity.work);
}

void detpmu_activity_in(struct detpmu_thread *t)
{
	/* One that was preempted on its way to sleep in its park is idle still. */
	if (!t->activity.asleep)
		return;
	WRITE_ONCE(t->activity.asleep, false);
	/* Pairs with the barrier in become_idle(). */
	smp_wmb();
	detpmu_activate(t);
}

/* The calling thread reports a stop, which ends any block. Returns DETPMU_STATE_*. */
u32 detpmu_activity_report(struct detpmu_thread *t)
{
	bool outside = t->activity.blocked && !READ_ONCE(t->activity.by_member);

	if (t->activity.blocked) {
		/* So that nobody is still copying the last block when the next is described. */
		spin_lock(&t->ctl.lock);
		clear_bit(DETPMU_BLOCK_UNCOLLECTED, &t->activity.state);
		clear_bit(DETPMU_BLOCK_ANNOUNCED, &t->activity.state);
		spin_unlock(&t->ctl.lock);
		t->activity.blocked = false;
	}
	return outside ? DETPMU_STATE_OUTSIDE : 0;
}

static bool can_stop(const struct detpmu_thread *t)
{
	return !detpmu_is_self(t) && !t->park.awaits_exec && !t->park.hands_over;
}

/* The caller, or an interrupt, is waking @task. */
void detpmu_activity_waking(struct task_struct *task)
{
	struct detpmu_thread *waker = in_task() ? __this_cpu_read(detpmu_running) : NULL;
	struct detpmu_thread *t;
	bool member;

	lockdep_assert_irqs_disabled();
	rcu_read_lock();
	t = detpmu_thread_of(task);
	if (t && reports_blocks(t)) {
		member = waker && waker->session == t->session;
		/*
		 * On its way out of a block the thread may yet wait for a lock or a grace
		 * period, and who ends that is beside the point. The state alone would miss
		 * a block that was frozen, the mark one that is not yet switched out.
		 */
		if (READ_ONCE(t->activity.asleep) || is_block(t, READ_ONCE(task->__state)))
			WRITE_ONCE(t->activity.by_member, member);
		if (detpmu_activate(t) && member && can_stop(waker)) {
			set_bit(DETPMU_HAS_WOKEN, &waker->activity.state);
			/*
			 * As in the last close of a file, which comes after the call's exit.
			 * With softirqs off, fput() would hand the token to a worker.
			 */
			if (!waker->call.in_syscall && !(current->flags & PF_EXITING) &&
			    !in_interrupt())
				detpmu_park_soon(waker);
		}
	}
	rcu_read_unlock();
}
