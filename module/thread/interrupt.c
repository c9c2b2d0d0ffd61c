// SPDX-License-Identifier: GPL-2.0
/* From an overflow, or another CPU's request, to the thread that runs on this CPU. */
#include "trace.h"

void detpmu_kick_running(void *unused)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (t)
		detpmu_kick(t);
}

static DEFINE_PER_CPU(struct irq_work, kick_work);

static void run_kick_work(struct irq_work *work)
{
	detpmu_kick_running(NULL);
}

/* The loader does not relocate pointers in a module's per-CPU data. */
void detpmu_overflow_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(kick_work, cpu) = IRQ_WORK_INIT_HARD(run_kick_work);
}

void detpmu_overflow(struct pt_regs *regs)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (!t)
		return;
	trace_detpmu_overflow(regs);
	t->run.cost.interrupts++;
	if (!user_mode(regs)) {
		/* This may be an NMI in the middle of any function here. */
		irq_work_queue(this_cpu_ptr(&kick_work));
		return;
	}
	detpmu_arch_interrupted(&t->arch, regs);
	detpmu_kick(t);
}

/* Wait until what the last interrupts queued has run. */
void detpmu_overflow_sync(void)
{
	unsigned int cpu;

	might_sleep();
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&kick_work, cpu));
}
