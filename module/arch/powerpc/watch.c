// SPDX-License-Identifier: GPL-2.0
/*
 * Seeing interrupts and page faults, which destroy a reservation, and emulated
 * instructions, which the PMU never counts. The last two have no tracepoint
 * here, only software perf events.
 */
#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <asm/trace.h>

#include "powerpc.h"
#include "tracepoints.h"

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
} sources[] = {
	{ PERF_COUNT_SW_PAGE_FAULTS, on_fault },
	{ PERF_COUNT_SW_EMULATION_FAULTS, on_emulation },
	{ PERF_COUNT_SW_ALIGNMENT_FAULTS, on_emulation },
};

/* Per CPU, since events that follow a task would slow each of its switches. */
static DEFINE_PER_CPU(struct perf_event *, events[ARRAY_SIZE(sources)]);
static enum cpuhp_state hotplug_state;

static int cpu_leaves(unsigned int cpu)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		if (per_cpu(events[i], cpu))
			perf_event_release_kernel(per_cpu(events[i], cpu));
		per_cpu(events[i], cpu) = NULL;
	}
	return 0;
}

static int cpu_arrives(unsigned int cpu)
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
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		attr.config = sources[i].config;
		event = perf_event_create_kernel_counter(&attr, cpu, NULL, sources[i].handler,
							 NULL);
		if (IS_ERR(event)) {
			cpu_leaves(cpu);
			return PTR_ERR(event);
		}
		per_cpu(events[i], cpu) = event;
	}
	return 0;
}

int detpmu_ppc_watch(const struct detpmu_arch_hooks *core)
{
	int ret;

	check_trace_callback_type_irq_entry(on_interrupt);
	hooks = core;
	ret = detpmu_probes_register(probes, ARRAY_SIZE(probes));
	if (ret)
		return ret;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "detpmu:watch", cpu_arrives, cpu_leaves);
	if (ret < 0) {
		detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
		return ret;
	}
	hotplug_state = ret;
	return 0;
}

void detpmu_ppc_unwatch(void)
{
	cpuhp_remove_state(hotplug_state);
	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
}
