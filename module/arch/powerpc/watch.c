// SPDX-License-Identifier: GPL-2.0
/*
 * Seeing interrupts and page faults, which destroy a reservation, and emulated
 * instructions, which the PMU never counts. The last two have no tracepoint
 * here, only software perf events.
 */
#include <linux/perf_event.h>
#include <asm/trace.h>

#include "powerpc.h"

static const struct detpmu_arch_hooks *hooks;

static void notify(struct pt_regs *regs, void (*handler)(struct detpmu_arch *, struct pt_regs *))
{
	struct detpmu_arch *arch = hooks->thread();
	unsigned long flags;

	if (!arch || !user_mode(regs))
		return;
	local_irq_save(flags);
	handler(arch, regs);
	local_irq_restore(flags);
}

static void on_interrupt(void *data, struct pt_regs *regs)
{
	notify(regs, detpmu_arch_interrupted);
}

static void on_fault(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	notify(regs, detpmu_arch_interrupted);
}

static void on_emulation(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	notify(regs, detpmu_ppc_emulating);
}

static struct detpmu_probe probes[] = {
	DETPMU_PROBE(irq_entry, on_interrupt),
	DETPMU_PROBE(timer_interrupt_entry, on_interrupt),
#ifdef CONFIG_PPC_DOORBELL
	DETPMU_PROBE(doorbell_entry, on_interrupt),
#endif
};

static const struct {
	u64 config;
	perf_overflow_handler_t handler;
} sources[PPC_WATCHED_EVENTS] = {
	{ PERF_COUNT_SW_PAGE_FAULTS, on_fault },
	{ PERF_COUNT_SW_EMULATION_FAULTS, on_emulation },
	{ PERF_COUNT_SW_ALIGNMENT_FAULTS, on_emulation },
};

/* Per thread, since an event for a CPU can be neither made nor released during its hotplug. */
int detpmu_ppc_watch_thread(struct detpmu_arch *arch)
{
	/* A software event with a period of one is never throttled. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.pinned = 1,
		.exclude_kernel = 1,
	};
	struct perf_event *event;

	while (arch->watched < PPC_WATCHED_EVENTS) {
		attr.config = sources[arch->watched].config;
		event = perf_event_create_kernel_counter(&attr, -1, current,
							 sources[arch->watched].handler, NULL);
		if (IS_ERR(event))
			return PTR_ERR(event);
		arch->events[arch->watched++] = event;
	}
	return 0;
}

void detpmu_arch_destroy(struct detpmu_arch *arch)
{
	while (arch->watched)
		perf_event_release_kernel(arch->events[--arch->watched]);
}

int detpmu_ppc_watch(const struct detpmu_arch_hooks *core)
{
	check_trace_callback_type_irq_entry(on_interrupt);
	hooks = core;
	return detpmu_probes_register(probes, ARRAY_SIZE(probes));
}

void detpmu_ppc_unwatch(void)
{
	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
}

/* The tracepoints and the events follow the thread by themselves. */
void detpmu_arch_load(struct detpmu_arch *arch)
{
}

void detpmu_arch_unload(struct detpmu_arch *arch)
{
}
