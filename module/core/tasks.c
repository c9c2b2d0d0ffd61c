// SPDX-License-Identifier: GPL-2.0
/* From a task to its thread record, for the probes that see every task. */
#include <linux/hashtable.h>

#include "core.h"

static DEFINE_HASHTABLE(threads, 10);
/* For writers. */
static DEFINE_RAW_SPINLOCK(threads_lock);

/* t->link.task is the caller, with IRQs off, or a child that has yet to run. */
void detpmu_tasks_add(struct detpmu_thread *t)
{
	raw_spin_lock(&threads_lock);
	hash_add_rcu(threads, &t->node, (unsigned long)t->link.task);
	raw_spin_unlock(&threads_lock);
	detpmu_switch_link(t);
}

/* It is the caller, with IRQs off, or dead. */
void detpmu_tasks_remove(struct detpmu_thread *t)
{
	detpmu_switch_unlink(t);
	raw_spin_lock(&threads_lock);
	hash_del_rcu(&t->node);
	raw_spin_unlock(&threads_lock);
}

/* Under the RCU read lock. */
struct detpmu_thread *detpmu_tasks_find(const struct task_struct *task)
{
	struct detpmu_thread *t;

	hash_for_each_possible_rcu(threads, t, node, (unsigned long)task) {
		if (t->link.task == task)
			return t;
	}
	return NULL;
}
