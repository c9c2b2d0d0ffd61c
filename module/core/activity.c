// SPDX-License-Identifier: GPL-2.0
/*
 * Which of a session's threads can still do something unasked.
 *
 * A thread is active unless it is parked, blocked or gone. It becomes idle under
 * its task's pi_lock, which every waker holds when it reaches the sched_waking
 * tracepoint. So by the time a call that wakes it returns, it is active again.
 */
#include <linux/poll.h>
#include <linux/sched/signal.h>

#include "core.h"

/* The sleep of a parent in vfork. */
#define TASK_VFORK_WAIT		(TASK_KILLABLE | TASK_FREEZABLE)

static bool is_watched(const struct detpmu_thread *t)
{
	return t->clock.recipe.exits & DETPMU_EXITS_BLOCKING;
}

static void one_fewer(struct detpmu_session *session)
{
	/* The decrement is a full barrier, and pairs with that of prepare_to_wait(). */
	if (atomic_dec_and_test(&session->active) && waitqueue_active(&session->settled))
		wake_up(&session->settled);
}

void detpmu_activity_begin(struct detpmu_thread *t)
{
	if (is_watched(t))
		atomic_inc(&t->session->active);
}

/* The final stop has been reported. */
void detpmu_activity_end(struct detpmu_thread *t)
{
	irq_work_sync(&t->sleep.work);
	if (is_watched(t) && !test_and_clear_bit(DETPMU_SIGN_IDLE, &t->signs))
		one_fewer(t->session);
}

/* Returns true if the thread was idle. */
bool detpmu_activate(struct detpmu_thread *t)
{
	if (!test_bit(DETPMU_SIGN_IDLE, &t->signs) ||
	    !test_and_clear_bit(DETPMU_SIGN_IDLE, &t->signs))
		return false;
	atomic_inc(&t->session->active);
	return true;
}

/* If this returns true, the caller owes the session a one_fewer(). */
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
	       (!blocked || READ_ONCE(t->sleep.asleep)) &&
	       !test_and_set_bit(DETPMU_SIGN_IDLE, &t->signs);
	if (idle && blocked && !test_and_set_bit(DETPMU_SIGN_SLEPT, &t->signs))
		set_bit(DETPMU_SIGN_BLOCKED, &t->signs);
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	return idle;
}

/* The calling thread has set its state, and is about to sleep in its park. */
void detpmu_rest(struct detpmu_thread *t)
{
	if (is_watched(t) && become_idle(t, false))
		one_fewer(t->session);
}

/* A switch-out holds the run-queue lock, under which nothing can be woken. */
static void announce_block(struct irq_work *work)
{
	struct detpmu_thread *t = container_of(work, struct detpmu_thread, sleep.work);

	if (!become_idle(t, true))
		return;
	if (test_bit(DETPMU_SIGN_BLOCKED, &t->signs))
		wake_up_poll(&t->stopped, DETPMU_POLL_NEWS);
	one_fewer(t->session);
}

void detpmu_activity_init(struct detpmu_thread *t)
{
	t->sleep.work = IRQ_WORK_INIT(announce_block);
}

static void describe_block(struct detpmu_thread *t, bool stopped)
{
	struct detpmu_state *state = &t->sleep.report;

	memset(&state->u, 0, sizeof(state->u));
	state->reason = DETPMU_EXIT_BLOCKED;
	state->flags = stopped ? DETPMU_STATE_STOPPED : detpmu_call_describe(t, state);
	if (!t->in_syscall && !t->stepping) {
		detpmu_clock_read(t);
		detpmu_clock_follow(&t->clock);
	}
	state->backend = t->session->backend;
	state->doubts = t->clock.doubts;
	state->position = detpmu_export(t, t->clock.position);
	state->digest = t->call.digest;
	detpmu_values_get(t, &state->values, 0);
	detpmu_arch_get_regs(detpmu_regs_of(t), &state->regs);
}

/* Whether a sleep in @state is a block. Any other is a wait of the kernel's own. */
static bool is_block(const struct detpmu_thread *t, unsigned int state)
{
	if (state & (__TASK_STOPPED | __TASK_TRACED))
		return true;
	return READ_ONCE(t->in_syscall) &&
	       ((state & TASK_INTERRUPTIBLE) || (state == TASK_VFORK_WAIT && t->cloning));
}

/* The calling thread is being switched out. */
void detpmu_activity_out(struct detpmu_thread *t)
{
	unsigned int state = READ_ONCE(current->__state);
	bool stopped = state & (__TASK_STOPPED | __TASK_TRACED);

	if (!is_watched(t) || t->dormant || !is_block(t, state) || task_is_runnable(current) ||
	    (current->flags & PF_EXITING))
		return;

	if (!t->sleep.began) {
		describe_block(t, stopped);
		t->sleep.began = true;
	}
	if (stopped && !t->in_syscall && t->call.phase == DETPMU_CALL_NONE)
		detpmu_park_soon(t);
	WRITE_ONCE(t->sleep.asleep, true);
	irq_work_queue(&t->sleep.work);
}

void detpmu_activity_in(struct detpmu_thread *t)
{
	/* One that was preempted on its way to sleep in its park is idle still. */
	if (!t->sleep.asleep)
		return;
	WRITE_ONCE(t->sleep.asleep, false);
	/* Pairs with the barrier in become_idle(). */
	smp_wmb();
	detpmu_activate(t);
}

/* The calling thread reports a stop, which ends any block. Returns DETPMU_STATE_*. */
u32 detpmu_activity_report(struct detpmu_thread *t)
{
	bool outside = t->sleep.began && !READ_ONCE(t->sleep.by_member);

	if (t->sleep.began) {
		/* So that nobody is still copying the last block when the next is described. */
		spin_lock(&t->lock);
		clear_bit(DETPMU_SIGN_BLOCKED, &t->signs);
		clear_bit(DETPMU_SIGN_SLEPT, &t->signs);
		spin_unlock(&t->lock);
		t->sleep.began = false;
	}
	return outside ? DETPMU_STATE_OUTSIDE : 0;
}

/* The caller, or an interrupt, is waking @task. IRQs are off. */
void detpmu_activity_waking(struct task_struct *task)
{
	struct detpmu_thread *waker = in_task() ? __this_cpu_read(detpmu_running) : NULL;
	struct detpmu_thread *t;
	bool member;

	rcu_read_lock();
	t = detpmu_tasks_find(task);
	if (t && is_watched(t)) {
		member = waker && waker->session == t->session;
		/*
		 * On its way out of a block the thread may yet wait for a lock or a grace
		 * period, and who ends that is beside the point. The state alone would miss
		 * a block that was frozen, the mark one that is not yet switched out.
		 */
		if (READ_ONCE(t->sleep.asleep) || is_block(t, READ_ONCE(task->__state)))
			WRITE_ONCE(t->sleep.by_member, member);
		if (detpmu_activate(t) && member) {
			set_bit(DETPMU_SIGN_WOKE, &waker->signs);
			/*
			 * As in the last close of a file, which comes after the call's exit.
			 * With softirqs off, fput() would hand the token to a worker.
			 */
			if (!waker->in_syscall && !(current->flags & PF_EXITING) && !in_interrupt())
				detpmu_park_soon(waker);
		}
	}
	rcu_read_unlock();
}

int detpmu_activity_settle(struct detpmu_session *session)
{
	return wait_event_interruptible(session->settled, !atomic_read(&session->active)) ?
	       -EINTR : 0;
}
