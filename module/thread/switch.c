// SPDX-License-Identifier: GPL-2.0
/*
 * Following a thread's context switches: through preempt notifiers, which cost other tasks
 * nothing, or in a kernel without KVM through the sched_switch tracepoint and a table of tasks.
 */
#include <linux/hashtable.h>

#include "internal.h"

DEFINE_PER_CPU(struct detpmu_thread *, detpmu_running);

static DEFINE_HASHTABLE(threads, 10);
/* For writers. */
static DEFINE_RAW_SPINLOCK(threads_lock);

/* This and the next two may run under the run-queue lock. */
void detpmu_load(struct detpmu_thread *t)
{
	t->run.cost.switches++;
	t->run.perf_asked = false;
	__this_cpu_write(detpmu_running, t);
	detpmu_activity_in(t);
	detpmu_arch_load(&t->arch);
	detpmu_clock_load(&t->clock);
	detpmu_sampler_load(t);
	detpmu_kick(t);
}

void detpmu_unload(struct detpmu_thread *t)
{
	/* Whoever reads them now is another task: a vfork child, say. */
	detpmu_counters_hide(&t->clock.counters);
	detpmu_arch_unload(&t->arch);
	detpmu_sampler_save(t);
	detpmu_clock_save(&t->clock);
	__this_cpu_write(detpmu_running, NULL);
}

static void switch_out(struct detpmu_thread *t)
{
	bool dead = READ_ONCE(current->__state) == TASK_DEAD;

	if (dead) {
		/* There will be no next read to show that all the counters have stopped. */
		t->clock.counters.cross_checked = false;
		detpmu_clock_read(&t->clock);
		detpmu_clock_audit(&t->clock);
		if (!t->run.stepping)
			detpmu_clock_follow(&t->clock);
		if (t->call.in_syscall && t->call.exiting)
			detpmu_count_one(&t->clock);
		t->link.exit_code = current->exit_code;
	} else {
		detpmu_activity_out(t);
	}
	detpmu_unload(t);
	if (dead)
		irq_work_queue(&t->link.died);
}

#ifdef CONFIG_PREEMPT_NOTIFIERS
static void sched_in(struct preempt_notifier *notifier, int cpu)
{
	unsigned long flags;

	local_irq_save(flags);
	detpmu_load(container_of(notifier, struct detpmu_thread, link.notifier));
	local_irq_restore(flags);
}

static void sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	switch_out(container_of(notifier, struct detpmu_thread, link.notifier));
}

static struct preempt_ops ops = { .sched_in = sched_in, .sched_out = sched_out };
#else
void detpmu_switch_to(struct task_struct *next)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (t)
		switch_out(t);

	rcu_read_lock();
	t = detpmu_thread_of(next);
	if (t)
		detpmu_load(t);
	rcu_read_unlock();
}
#endif

/* t->link.task is the caller, with IRQs off, or a child that has yet to run. */
void detpmu_link(struct detpmu_thread *t)
{
	raw_spin_lock(&threads_lock);
	hash_add_rcu(threads, &t->link.node, (unsigned long)t->link.task);
	raw_spin_unlock(&threads_lock);
#ifdef CONFIG_PREEMPT_NOTIFIERS
	/* preempt_notifier_register() does this too, but only for the caller. */
	preempt_notifier_init(&t->link.notifier, &ops);
	hlist_add_head(&t->link.notifier.link, &t->link.task->preempt_notifiers);
#endif
}

/* It is the caller, with IRQs off, or dead. */
void detpmu_unlink(struct detpmu_thread *t)
{
#ifdef CONFIG_PREEMPT_NOTIFIERS
	preempt_notifier_unregister(&t->link.notifier);
#endif
	raw_spin_lock(&threads_lock);
	hash_del_rcu(&t->link.node);
	raw_spin_unlock(&threads_lock);
}

struct detpmu_thread *detpmu_thread_of(const struct task_struct *task)
{
	struct detpmu_thread *t;

	lockdep_assert(rcu_read_lock_held());
	hash_for_each_possible_rcu(threads, t, link.node, (unsigned long)task) {
		if (t->link.task == task)
			return t;
	}
	return NULL;
}
