// SPDX-License-Identifier: GPL-2.0
/*
 * Exact counts from perf on POWER. perf sets MMCR0[FCECE], which freezes every
 * counter at any overflow, so that the thread runs uncounted until the interrupt
 * arrives. Clearing the bit costs perf's users nothing, but perf sets it again
 * each time that it writes the register: at a switch, and in interrupts.
 */
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <asm/hardirq.h>
#include <asm/reg.h>
#include <asm/trace.h>

#include "powerpc.h"
#include "tracepoints.h"

static void (*tend_running)(void);

/* The count of overflow interrupts when the bit was last seen to be clear. */
static DEFINE_PER_CPU(unsigned int, clear_at);
static DEFINE_PER_CPU(struct irq_work, after_handler);

static void clear_freeze(void)
{
	unsigned long mmcr0 = mfspr(SPRN_MMCR0);

	if (mmcr0 & MMCR0_FCECE)
		mtspr(SPRN_MMCR0, mmcr0 & ~MMCR0_FCECE);
	__this_cpu_write(clear_at, __this_cpu_read(irq_stat.pmu_irqs));
}

static void power_enter(const struct detpmu_layout *layout)
{
	clear_freeze();
}

/* The first interrupt sets the bit, and nothing tells us of another user's. The second loses. */
static bool power_tend(bool in_handler)
{
	unsigned int interrupts = __this_cpu_read(irq_stat.pmu_irqs) - __this_cpu_read(clear_at);

	if (in_handler) {
		irq_work_queue(this_cpu_ptr(&after_handler));
		return !(mfspr(SPRN_MMCR0) & MMCR0_FCECE);
	}
	clear_freeze();
	return interrupts < 2;
}

static void on_work(struct irq_work *work)
{
	tend_running();
}

static void on_interrupt_exit(void *data, struct pt_regs *regs)
{
	tend_running();
}

static struct detpmu_probe probes[] = {
	DETPMU_PROBE(irq_exit, on_interrupt_exit),
	DETPMU_PROBE(timer_interrupt_exit, on_interrupt_exit),
#ifdef CONFIG_PPC_DOORBELL
	DETPMU_PROBE(doorbell_exit, on_interrupt_exit),
#endif
};

static int power_start(void (*tend)(void))
{
	unsigned int cpu;

	check_trace_callback_type_irq_exit(on_interrupt_exit);
	tend_running = tend;
	for_each_possible_cpu(cpu)
		per_cpu(after_handler, cpu) = IRQ_WORK_INIT_HARD(on_work);
	return detpmu_probes_register(probes, ARRAY_SIZE(probes));
}

static void power_stop(void)
{
	unsigned int cpu;

	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&after_handler, cpu));
}

const struct detpmu_sharing detpmu_power_sharing = {
	.start = power_start,
	.stop = power_stop,
	.enter = power_enter,
	.tend = power_tend,
};
