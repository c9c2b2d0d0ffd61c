// SPDX-License-Identifier: GPL-2.0
/* The life of a thread record: made, attached to a task, and let go or reaped. */
#include <linux/moduleparam.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static bool shortcuts = true;
module_param(shortcuts, bool, 0644);
MODULE_PARM_DESC(shortcuts, "Do simple instructions in software while stepping (default: Y)");

struct workqueue_struct *detpmu_workqueue;

int detpmu_threads_init(void)
{
	detpmu_overflow_init();
	detpmu_workqueue = alloc_workqueue("detpmu", WQ_UNBOUND, 0);
	return detpmu_workqueue ? 0 : -ENOMEM;
}

/* Give back what only an attached thread needs. */
static void free_resources(struct detpmu_thread *t)
{
	might_sleep();
	detpmu_arch_destroy(&t->arch);
	if (t->clock.counters.priv)
		t->clock.pmu->destroy(&t->clock.counters);
	detpmu_token_return(&t->session->tokens, t->park.token);
	t->park.token = NULL;
	if (t->park.spare)
		detpmu_thread_put(t->park.spare);
	t->park.spare = NULL;
}

static void thread_free(struct kref *ref)
{
	struct detpmu_thread *t = container_of(ref, struct detpmu_thread, ref);
	struct detpmu_session *session = t->session;

	might_sleep();
	detpmu_token_return(&session->tokens, t->park.token);
	if (t->ctl.queue)
		detpmu_queue_put(t->ctl.queue);
	free_page((unsigned long)t->page);
	put_pid(t->ctl.tid);
	put_pid(t->ctl.pid);
	mutex_destroy(&t->ctl.mutex);
	/* A probe may still be looking at it. */
	kfree_rcu(t, rcu);
	kref_put(&session->ref, session->release);
}

void detpmu_thread_put(struct detpmu_thread *t)
{
	kref_put(&t->ref, thread_free);
}

/* The task is unlinked. Report its final stop, and drop its reference. */
static void finish(struct detpmu_thread *t, u32 reason, s32 code)
{
	struct task_struct *task = t->link.task;
	struct detpmu_state *end = &t->ctl.end;

	free_resources(t);

	spin_lock(&t->ctl.lock);
	t->ctl.task = NULL;
	detpmu_describe_stop(t, end, reason);
	if (reason == DETPMU_EXIT_EXITED)
		end->u.exited.status = code;
	else
		end->u.detached.error = code;
	/* An exec that was never reported belongs to the old program, if there is one. */
	if (t->park.start_reason == DETPMU_EXIT_EXEC || t->park.awaits_exec) {
		end->position = detpmu_export(&t->clock, t->clock.previous);
		end->doubts = t->clock.previous_doubts;
	}
	trace_detpmu_stop(t, end);
	detpmu_queue_stopped(t);
	spin_unlock(&t->ctl.lock);
	wake_up_poll(&t->ctl.stopped, DETPMU_POLL_NEWS);
	detpmu_activity_end(t);

	put_task_struct(task);
	detpmu_thread_put(t);
}

static void reap(struct work_struct *work)
{
	struct detpmu_thread *t = container_of(work, struct detpmu_thread, link.reap);

	irq_work_sync(&t->link.died);
	detpmu_unlink(t);
	finish(t, DETPMU_EXIT_EXITED, t->link.exit_code);
}

/* The last switch-out holds the run-queue lock, under which nothing can be woken. */
static void died(struct irq_work *work)
{
	queue_work(detpmu_workqueue, &container_of(work, struct detpmu_link, died)->reap);
}

/* Let the calling thread run free. The caller holds a reference of its own. */
void detpmu_thread_detach(struct detpmu_thread *t)
{
	local_irq_disable();
	detpmu_end_stepping(t);
	detpmu_signal_restore(t);
	detpmu_call_abandon(t);
	detpmu_clock_audit(&t->clock);
	detpmu_unload(t);
	detpmu_unlink(t);
	local_irq_enable();

	finish(t, DETPMU_EXIT_DETACHED, t->park.error);
}

struct detpmu_thread *detpmu_thread_alloc(struct detpmu_session *session, u32 flags,
					  const struct detpmu_config *config)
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
	t->park.token = token;
	t->config = *config;
	detpmu_clock_init(&t->clock, session->pmu, &t->config.plan, &t->config.profile,
			  &session->margin);
	t->run.target.at.count = DETPMU_FOREVER;
	if (flags & DETPMU_THREAD_SELF)
		t->config.exits = 0;
	detpmu_sampler_init(t);
	detpmu_activity_init(t);
	/* Calibration is about the hardware, and only the hardware counts for a group. */
	t->run.shortcuts = !(flags & (DETPMU_THREAD_PROBE | DETPMU_THREAD_READABLE)) &&
			   !config->plan.counts_more && READ_ONCE(shortcuts);
	t->park.awaits_exec = flags & DETPMU_THREAD_AT_EXEC;
	/* A thread always joins inside a system call, and position 0 is its exit. */
	t->call.in_syscall = true;
	t->park.start_reason = DETPMU_EXIT_STARTED;
	t->link.died = IRQ_WORK_INIT_HARD(died);
	INIT_WORK(&t->link.reap, reap);
	mutex_init(&t->ctl.mutex);
	spin_lock_init(&t->ctl.lock);
	init_waitqueue_head(&t->ctl.stopped);
	init_waitqueue_head(&t->ctl.resumed);
	return t;
}

/* Returns false if the descriptor was closed first. */
static bool bind(struct detpmu_thread *t, struct task_struct *task)
{
	bool open;

	spin_lock(&t->ctl.lock);
	open = !t->ctl.closed;
	if (open) {
		kref_get(&t->ref);
		t->ctl.task = get_task_struct(task);
		t->link.task = task;
		t->ctl.tid = get_pid(task_pid(task));
		t->ctl.pid = get_pid(task_tgid(task));
		detpmu_activity_begin(t);
	}
	spin_unlock(&t->ctl.lock);
	return open;
}

int detpmu_thread_attach(struct detpmu_thread *t)
{
	if (!bind(t, current))
		return -ENOENT;

	local_irq_disable();
	detpmu_counters_hide(&t->clock.counters);
	detpmu_link(t);
	detpmu_load(t);
	local_irq_enable();
	return 0;
}

/* The calling thread is leaving the call that ends at its position 0. */
void detpmu_thread_start(struct detpmu_thread *t)
{
	static const struct detpmu_target nowhere = { .at.count = DETPMU_FOREVER };

	detpmu_clock_hold(&t->clock);
	detpmu_clock_reset(&t->clock);
	if (!t->park.awaits_exec) {
		detpmu_values_start(&t->clock);
		detpmu_sampler_start(t);
	}
	detpmu_set_target(t, &nowhere);
	t->call.phase = DETPMU_CALL_NONE;
	t->run.handler_at = nowhere.at;
	detpmu_park_soon(t);
}

void detpmu_thread_execed(struct detpmu_thread *t, bool privileged)
{
	unsigned long flags;

	local_irq_save(flags);
	detpmu_clock_audit(&t->clock);
	if (!t->park.awaits_exec) {
		t->clock.previous = detpmu_after(&t->clock, 1);
		t->clock.previous_doubts = t->clock.doubts;
	}
	t->park.awaits_exec = false;
	t->park.start_reason = DETPMU_EXIT_EXEC;
	/* The kernel weakens such an exec for a debugger, but it does not know of us. */
	if (privileged || detpmu_is_self(t))
		t->park.error = EPERM;
	local_irq_restore(flags);
}

/* A thread that execs takes over its leader's id. */
void detpmu_thread_rename(struct detpmu_thread *t)
{
	struct pid *tid = get_pid(task_pid(current));

	spin_lock(&t->ctl.lock);
	swap(t->ctl.tid, tid);
	spin_unlock(&t->ctl.lock);
	put_pid(tid);
}

/* Copy @stop into the state page, with the thread's ids as the caller sees them. */
void detpmu_thread_show(struct detpmu_thread *t, const struct detpmu_state *stop)
{
	struct detpmu_state *page = t->page;

	lockdep_assert_held(&t->ctl.lock);
	*page = *stop;
	page->tid = pid_vnr(t->ctl.tid);
	page->pid = pid_vnr(t->ctl.pid);
	page->own_tid = pid_nr_ns(t->ctl.tid, ns_of_pid(t->ctl.tid));
	page->own_pid = pid_nr_ns(t->ctl.pid, ns_of_pid(t->ctl.pid));
}

/* Make the thread look at @request soon, wherever it is. Does not sleep. */
void detpmu_thread_request(struct detpmu_thread *t, int request)
{
	int cpu = -1;

	set_bit(request, &t->ctl.requests);
	/* Pairs with the scheduler's barrier: after a move to another CPU the switch-in sees it. */
	smp_mb__after_atomic();
	wake_up(&t->ctl.resumed);

	spin_lock(&t->ctl.lock);
	if (t->ctl.task)
		cpu = task_cpu(t->ctl.task);
	spin_unlock(&t->ctl.lock);
	if (cpu >= 0)
		smp_call_function_single(cpu, detpmu_kick_running, NULL, 1);
}

/* Have the thread let go of itself, as soon as it is in no call of its own. */
void detpmu_thread_release(struct detpmu_thread *t)
{
	detpmu_thread_request(t, DETPMU_REQUEST_DETACH);
	if (READ_ONCE(t->call.phase) == DETPMU_CALL_DETOUR)
		detpmu_call_cancel(t);
}

/* Kill the thread or let it go. Returns the child of an uncollected stop. */
static struct detpmu_thread *mark_closed(struct detpmu_thread *t)
{
	struct detpmu_thread *child;

	spin_lock(&t->ctl.lock);
	t->ctl.closed = true;
	child = t->ctl.child;
	t->ctl.child = NULL;
	if (t->ctl.task && (t->flags & DETPMU_THREAD_KILL_ON_CLOSE) && !t->ctl.detached)
		send_sig(SIGKILL, t->ctl.task, 1);
	spin_unlock(&t->ctl.lock);

	detpmu_thread_release(t);
	return child;
}

/*
 * The calling thread has made @task, which has yet to run. This is reported from inside the call,
 * since a vfork does not return until the child has run. The parent parks when the call is over,
 * unless it was resumed by then. Does not sleep.
 */
void detpmu_thread_forked(struct detpmu_thread *t, struct task_struct *task)
{
	struct detpmu_thread *child = t->park.spare;
	unsigned long flags;

	/* The park that follows every clone makes the next spare. */
	if (t->park.awaits_exec || detpmu_is_self(t) || WARN_ON_ONCE(!child))
		return;
	t->park.spare = NULL;
	t->call.cloning = true;
	if (t->call.phase == DETPMU_CALL_DETOUR)
		child->call.digest = t->call.digest;
	bind(child, task);
	detpmu_link(child);

	local_irq_save(flags);
	detpmu_clock_audit(&t->clock);
	detpmu_describe_stop(t, &t->ctl.report, DETPMU_EXIT_CLONED);
	local_irq_restore(flags);
	memset(&t->ctl.report.regs, 0, sizeof(t->ctl.report.regs));

	if (!detpmu_publish(t, child)) {
		mark_closed(child);
		/* Its task holds another reference. */
		detpmu_thread_put(child);
	}
}

/* Drop the descriptor's reference, or the one held for a descriptor that was never made. */
void detpmu_thread_close(struct detpmu_thread *t)
{
	struct detpmu_thread *child;

	might_sleep();
	for (; t; t = child) {
		child = mark_closed(t);
		/* So that the caller can attach anew, or unload the module, at once. */
		if (t == this_cpu_read(detpmu_running) && !(current->flags & PF_EXITING))
			detpmu_thread_detach(t);
		flush_work(&t->link.reap);
		detpmu_thread_put(t);
	}
}
