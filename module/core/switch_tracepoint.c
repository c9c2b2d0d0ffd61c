// SPDX-License-Identifier: GPL-2.0
/* Context switches from the sched_switch tracepoint, for kernels built without KVM. */
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "core.h"
#include "tracepoints.h"

static DEFINE_HASHTABLE(threads, 10);
/* For writers. The probe reads under RCU. */
static DEFINE_RAW_SPINLOCK(threads_lock);

static void on_sched_switch(void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (t)
		detpmu_switched_out(t);

	rcu_read_lock();
	hash_for_each_possible_rcu(threads, t, link.node, (unsigned long)next) {
		if (t->link.task == next) {
			detpmu_switched_in(t);
			break;
		}
	}
	rcu_read_unlock();
}

static struct detpmu_probe probes[] = {
	DETPMU_PROBE(sched_switch, on_sched_switch),
};

int detpmu_switch_register(void)
{
	check_trace_callback_type_sched_switch(on_sched_switch);
	return detpmu_probes_register(probes, ARRAY_SIZE(probes));
}

void detpmu_switch_unregister(void)
{
	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
}

void detpmu_switch_link(struct detpmu_thread *t)
{
	raw_spin_lock(&threads_lock);
	hash_add_rcu(threads, &t->link.node, (unsigned long)t->link.task);
	raw_spin_unlock(&threads_lock);
}

void detpmu_switch_unlink(struct detpmu_thread *t)
{
	raw_spin_lock(&threads_lock);
	hash_del_rcu(&t->link.node);
	raw_spin_unlock(&threads_lock);
}

void detpmu_switch_free(struct detpmu_thread *t)
{
	kfree_rcu(t, link.rcu);
}
