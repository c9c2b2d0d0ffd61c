// SPDX-License-Identifier: GPL-2.0
/*
 * Exact counts from perf on POWER. perf sets MMCR0[FCECE], which freezes every
 * counter at any overflow, so that the thread runs uncounted until the interrupt
 * arrives. Clearing the bit costs perf's users nothing, but perf sets it again
 * each time that it writes the register: at a switch, in a system call or an
 * interrupt that changes its events, and after every overflow.
 *
 * Overflows come even if nobody samples. Any counter overflows after 2^31 events,
 * and using PMC5 lets PMC6 run too. No tracepoint tells of them, so kprobes do.
 * Without kprobes, the loss that follows one is reported instead of prevented.
 */
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <asm/hardirq.h>
#include <asm/hw_irq.h>
#include <asm/reg.h>
#include <asm/trace.h>
#include <trace/events/syscalls.h>

#include "powerpc.h"

#define CYCLES_SELECTOR	0x1e

static void (*tend_running)(bool in_handler);
static bool handler_probed;

/* The count of overflow interrupts when the bit was last seen to be clear. */
static DEFINE_PER_CPU(unsigned int, clear_at);
static DEFINE_PER_CPU(struct irq_work, after_handler);

/* Returns how many overflow interrupts there have been since the last call. */
static unsigned int clear_freeze(void)
{
	unsigned long flags, mmcr0;
	unsigned int interrupts;

	powerpc_local_irq_pmu_save(flags);
	mmcr0 = mfspr(SPRN_MMCR0);
	if (mmcr0 & MMCR0_FCECE) {
		/* With an alert on its way, it was the overflow that froze them, not perf. */
		if (mmcr0 & MMCR0_PMAO)
			mmcr0 &= ~MMCR0_FC;
		mtspr(SPRN_MMCR0, mmcr0 & ~MMCR0_FCECE);
	}
	interrupts = __this_cpu_read(irq_stat.pmu_irqs) - __this_cpu_read(clear_at);
	__this_cpu_add(clear_at, interrupts);
	powerpc_local_irq_pmu_restore(flags);
	return interrupts;
}

static void power_enter(const struct detpmu_layout *layout)
{
	clear_freeze();
}

static bool power_tend(bool in_handler)
{
	/* The first interrupt sets the bit, and the second loses. */
	if (!in_handler)
		return clear_freeze() < 2;
	if (!handler_probed)
		irq_work_queue(this_cpu_ptr(&after_handler));
	return !(mfspr(SPRN_MMCR0) & MMCR0_FCECE);
}

/* PMC5 counts instructions, and runs whenever perf uses it or PMC6. */
static unsigned int power_watchers(void)
{
	unsigned int watchers = !(mfspr(SPRN_MMCR0) & MMCR0_FC56);
	unsigned long mmcr1 = mfspr(SPRN_MMCR1);
	unsigned int n;

	for (n = 0; n < PPC_COUNTERS; n++) {
		u32 selector = power_selector(mmcr1, n);

		watchers += selector && selector != CYCLES_SELECTOR;
	}
	return watchers;
}

/*
 * User mode can always read the counters. Only the kprobes tell when perf's handler has restarted
 * them, and one that is negative is about to be.
 */
static bool power_window(int index, struct detpmu_window *window)
{
	window->index = POWER_USER_PMC1 + index - 1;
	window->mask = U32_MAX;
	return handler_probed && index <= PPC_COUNTERS && !(mfspr(SPRN_MMCR0) & MMCR0_PMAO);
}

#ifdef HAVE_PERF_PERIOD_LEFT
/*
 * perf_event_period() leaves no period, and this driver of perf's then overflows at once, which
 * uses the trigger up. So do what it does, but with a first period.
 * With IRQs off on the event's CPU, nothing of perf's can touch the event meanwhile.
 */
static void power_set_period(struct perf_event *event, u32 period)
{
	bool running = READ_ONCE(event->oncpu) == smp_processor_id();

	if (running)
		event->pmu->stop(event, PERF_EF_UPDATE);
	local64_set(&event->hw.period_left, period);
	/* It is not throttled any more, so the tick must not start it again. */
	event->hw.interrupts = 0;
	if (!running)
		return;
	/*
	 * The driver does not note where it restarts the counter. Its next read does, but
	 * takes the jump for events, and off the period. And it ignores a short jump
	 * backwards, so make it a long one.
	 */
	local64_set(&event->hw.prev_count, 0);
	event->pmu->start(event, PERF_EF_RELOAD);
	event->pmu->read(event);
	local64_set(&event->hw.period_left, period);
}
#else
#define power_set_period	NULL
#endif

static void on_work(struct irq_work *work)
{
	tend_running(false);
}

static void on_interrupt_exit(void *data, struct pt_regs *regs)
{
	tend_running(false);
}

static void on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	unsigned long flags;

	local_irq_save(flags);
	tend_running(false);
	local_irq_restore(flags);
}

static struct detpmu_probe probes[] = {
	DETPMU_PROBE(irq_exit, on_interrupt_exit),
	DETPMU_PROBE(timer_interrupt_exit, on_interrupt_exit),
#ifdef CONFIG_PPC_DOORBELL
	DETPMU_PROBE(doorbell_exit, on_interrupt_exit),
#endif
	DETPMU_PROBE(sys_exit, on_sys_exit),
};

static int on_handler_entry(struct kprobe *probe, struct pt_regs *regs)
{
	struct pt_regs *interrupted = (struct pt_regs *)regs->gpr[3];

	if (user_mode(interrupted))
		tend_running(true);
	return 0;
}

static int on_handler_exit(struct kprobe *probe, struct pt_regs *regs)
{
	tend_running(false);
	return 0;
}

static struct kprobe handler_entry, handler_exit;
static struct kprobe *handler_probes[] = { &handler_entry, &handler_exit };

static bool probe_handler(void)
{
	/* A kprobe cannot be registered again as it was left. */
	handler_entry = (struct kprobe){
		.symbol_name = "perf_event_interrupt",
		.pre_handler = on_handler_entry,
	};
	/* The handler calls this last, after it has written MMCR0. */
	handler_exit = (struct kprobe){
		.symbol_name = "perf_sample_event_took",
		.pre_handler = on_handler_exit,
	};
	return !register_kprobes(handler_probes, ARRAY_SIZE(handler_probes));
}

static int power_start(void (*tend)(bool in_handler))
{
	unsigned int cpu;
	int err;

	check_trace_callback_type_irq_exit(on_interrupt_exit);
	check_trace_callback_type_sys_exit(on_sys_exit);
	tend_running = tend;
	for_each_possible_cpu(cpu)
		per_cpu(after_handler, cpu) = IRQ_WORK_INIT_HARD(on_work);
	err = detpmu_probes_register(probes, ARRAY_SIZE(probes));
	if (!err)
		handler_probed = probe_handler();
	return err;
}

static void power_stop(void)
{
	unsigned int cpu;

	if (handler_probed)
		unregister_kprobes(handler_probes, ARRAY_SIZE(handler_probes));
	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&after_handler, cpu));
}

const struct detpmu_sharing detpmu_power_sharing = {
	.start = power_start,
	.stop = power_stop,
	.enter = power_enter,
	.tend = power_tend,
	.watchers = power_watchers,
	.window = power_window,
	.set_period = power_set_period,
};
