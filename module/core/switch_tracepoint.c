// SPDX-License-Identifier: GPL-2.0
/* Context switches from the sched_switch tracepoint, for kernels built without KVM. */
#include <linux/mm_types.h>
#include <trace/events/sched.h>

#include "core.h"
#include "tracepoints.h"

static void on_sched_switch(void *data, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (t)
		detpmu_switched_out(t);

	rcu_read_lock();
	t = detpmu_tasks_find(next);
	if (t)
		detpmu_switched_in(t);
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

/* The table of tasks is all that the probe needs. */
void detpmu_switch_link(struct detpmu_thread *t)
{
}

void detpmu_switch_unlink(struct detpmu_thread *t)
{
}
