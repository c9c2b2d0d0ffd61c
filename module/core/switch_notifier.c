// SPDX-License-Identifier: GPL-2.0
/* Context switches from preempt notifiers, which cost other tasks nothing. */
#include "core.h"

static void sched_in(struct preempt_notifier *notifier, int cpu)
{
	unsigned long flags;

	local_irq_save(flags);
	detpmu_switched_in(container_of(notifier, struct detpmu_thread, link.notifier));
	local_irq_restore(flags);
}

static void sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	detpmu_switched_out(container_of(notifier, struct detpmu_thread, link.notifier));
}

static struct preempt_ops ops = {
	.sched_in = sched_in,
	.sched_out = sched_out,
};

int detpmu_switch_register(void)
{
	preempt_notifier_inc();
	return 0;
}

void detpmu_switch_unregister(void)
{
	preempt_notifier_dec();
}

void detpmu_switch_link(struct detpmu_thread *t)
{
	/* preempt_notifier_register() does this too, but only for the caller. */
	preempt_notifier_init(&t->link.notifier, &ops);
	hlist_add_head(&t->link.notifier.link, &t->link.task->preempt_notifiers);
}

void detpmu_switch_unlink(struct detpmu_thread *t)
{
	preempt_notifier_unregister(&t->link.notifier);
}
