// SPDX-License-Identifier: GPL-2.0
/* The life of a thread record: made, attached to a task, and let go or reaped. */
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "core.h"

/* Give back what only an attached thread needs. */
static void strip(struct detpmu_thread *t)
{
	detpmu_arch_destroy(&t->arch);
	if (t->clock.counters.priv)
		t->clock.pmu->destroy(&t->clock.counters);
	detpmu_token_return(&t->session->tokens, t->token);
	t->token = NULL;
	if (t->spare)
		detpmu_thread_put(t->spare);
	t->spare = NULL;
}

static void thread_free(struct kref *ref)
{
	struct detpmu_thread *t = container_of(ref, struct detpmu_thread, ref);
	struct detpmu_session *session = t->session;

	detpmu_token_return(&session->tokens, t->token);
	free_page((unsigned long)t->page);
	put_pid(t->tid);
	put_pid(t->pid);
	mutex_destroy(&t->mutex);
	/* A probe may still be looking at it. */
	kfree_rcu(t, rcu);
	detpmu_session_put(session);
}

/* May sleep. */
void detpmu_thread_put(struct detpmu_thread *t)
{
	kref_put(&t->ref, thread_free);
}

/* The task is unlinked. Report its final stop, and drop its reference. */
static void finish(struct detpmu_thread *t, u32 reason, s32 code)
{
	struct task_struct *task = t->link.task;

	strip(t);

	spin_lock(&t->lock);
	t->task = NULL;
	t->end.code = code;
	/* An exec that was never reported belongs to the old program. */
	if (t->birth == DETPMU_EXIT_EXEC) {
		t->end.position = t->previous;
		t->end.doubts = t->previous_doubts;
	} else if (!t->dormant) {
		t->end.position = t->clock.position;
		t->end.doubts = t->clock.doubts;
	}
	detpmu_values_get(t, &t->end.values, 0);
	detpmu_take_cost(t, &t->end.cost);
	WRITE_ONCE(t->end.reason, reason);
	spin_unlock(&t->lock);
	wake_up_poll(&t->stopped, DETPMU_POLL_NEWS);
	detpmu_activity_end(t);

	put_task_struct(task);
	detpmu_thread_put(t);
}

static void reap(struct work_struct *work)
{
	struct detpmu_thread *t = container_of(work, struct detpmu_thread, reap);

	irq_work_sync(&t->died);
	detpmu_tasks_remove(t);
	finish(t, DETPMU_EXIT_EXITED, t->exit_code);
}

/* The last switch-out holds the run-queue lock, under which nothing can be woken. */
static void died(struct irq_work *work)
{
	queue_work(detpmu_workqueue, &container_of(work, struct detpmu_thread, died)->reap);
}

/* Let the calling thread run free. The caller holds a reference of its own. */
void detpmu_thread_detach(struct detpmu_thread *t)
{
	local_irq_disable();
	detpmu_settle(t);
	detpmu_call_abandon(t);
	detpmu_clock_audit(&t->clock);
	detpmu_unload(t);
	detpmu_tasks_remove(t);
	local_irq_enable();

	finish(t, DETPMU_EXIT_DETACHED, t->error);
}

struct detpmu_thread *detpmu_thread_alloc(struct detpmu_session *session, u32 flags,
					  const struct detpmu_recipe *recipe)
{
	struct detpmu_token *token;
	struct detpmu_thread *t;

	t = kzalloc(sizeof(*t), GFP_KERNEL_ACCOUNT);
	if (!t)
		return ERR_PTR(-ENOMEM);
	token = detpmu_token_get(&session->tokens);
	if (IS_ERR(token)) {
		kfree(t);
		return ERR_CAST(token);
	}

	kref_init(&t->ref);
	kref_get(&session->ref);
	t->session = session;
	t->flags = flags;
	t->token = token;
	t->clock.pmu = session->pmu;
	t->clock.recipe = *recipe;
	t->clock.counters.layout = &t->clock.recipe.plan.layout;
	t->target.at.count = DETPMU_FOREVER;
	if (flags & DETPMU_THREAD_SELF)
		t->clock.recipe.exits = 0;
	detpmu_sampler_init(t);
	detpmu_activity_init(t);
	/* Calibration is about the hardware, and only the hardware counts for a group. */
	t->shortcuts = !(flags & (DETPMU_THREAD_PROBE | DETPMU_THREAD_READABLE)) &&
		       !recipe->plan.counts_more;
	t->report.backend = session->backend;
	t->dormant = flags & DETPMU_THREAD_AT_EXEC;
	/* A thread always joins inside a system call, and position 0 is its exit. */
	t->in_syscall = true;
	t->birth = DETPMU_EXIT_STARTED;
	t->died = IRQ_WORK_INIT_HARD(died);
	INIT_WORK(&t->reap, reap);
	mutex_init(&t->mutex);
	spin_lock_init(&t->lock);
	init_waitqueue_head(&t->stopped);
	init_waitqueue_head(&t->resumed);
	return t;
}

/* Returns false if the descriptor was closed first. */
static bool bind(struct detpmu_thread *t, struct task_struct *task)
{
	bool open;

	spin_lock(&t->lock);
	open = !t->closed;
	if (open) {
		kref_get(&t->ref);
		t->task = get_task_struct(task);
		t->link.task = task;
		t->tid = get_pid(task_pid(task));
		t->pid = get_pid(task_tgid(task));
		detpmu_activity_begin(t);
	}
	spin_unlock(&t->lock);
	return open;
}

int detpmu_thread_attach(struct detpmu_thread *t)
{
	if (!bind(t, current))
		return -ENOENT;

	local_irq_disable();
	detpmu_values_hide(t);
	detpmu_tasks_add(t);
	detpmu_switched_in(t);
	local_irq_enable();
	return 0;
}

/* @task is a child that has yet to run. Does not sleep. */
void detpmu_thread_adopt(struct detpmu_thread *t, struct task_struct *task)
{
	bind(t, task);
	detpmu_tasks_add(t);
}

/* A thread that execs takes over its leader's id. */
void detpmu_thread_rename(struct detpmu_thread *t)
{
	struct pid *tid = get_pid(task_pid(current));

	spin_lock(&t->lock);
	swap(t->tid, tid);
	spin_unlock(&t->lock);
	put_pid(tid);
}

/* Make the thread look at @request soon, wherever it is. Does not sleep. */
void detpmu_thread_request(struct detpmu_thread *t, int request)
{
	int cpu = -1;

	set_bit(request, &t->requests);
	/* Pairs with the scheduler's barrier: after a move to another CPU the switch-in sees it. */
	smp_mb__after_atomic();
	wake_up(&t->resumed);

	spin_lock(&t->lock);
	if (t->task)
		cpu = task_cpu(t->task);
	spin_unlock(&t->lock);
	if (cpu >= 0)
		smp_call_function_single(cpu, detpmu_poke_running, NULL, 1);
}

/* Have the thread let go of itself, as soon as it is in no call of its own. */
void detpmu_thread_release(struct detpmu_thread *t)
{
	detpmu_thread_request(t, DETPMU_REQUEST_DETACH);
	if (READ_ONCE(t->call.phase) == DETPMU_CALL_DETOUR)
		detpmu_call_cancel(t);
}

/* Kill the thread or let it go. Returns the child of an uncollected stop. */
static struct detpmu_thread *disown(struct detpmu_thread *t)
{
	struct detpmu_thread *child;

	spin_lock(&t->lock);
	t->closed = true;
	child = t->child;
	t->child = NULL;
	if (t->task && (t->flags & DETPMU_THREAD_KILL_ON_CLOSE) && !t->spared)
		send_sig(SIGKILL, t->task, 1);
	spin_unlock(&t->lock);

	detpmu_thread_release(t);
	return child;
}

/* Close a child that has yet to run, without sleeping: the task keeps it alive. */
void detpmu_thread_abandon(struct detpmu_thread *t)
{
	disown(t);
	detpmu_thread_put(t);
}

/* Drop the descriptor's reference, or the one held for a descriptor that was never made. */
void detpmu_thread_close(struct detpmu_thread *t)
{
	struct detpmu_thread *child;

	for (; t; t = child) {
		child = disown(t);
		/* So that the caller can attach anew, or unload the module, at once. */
		if (t == this_cpu_read(detpmu_running) && !(current->flags & PF_EXITING))
			detpmu_thread_detach(t);
		flush_work(&t->reap);
		detpmu_thread_put(t);
	}
}
