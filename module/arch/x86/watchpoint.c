// SPDX-License-Identifier: GPL-2.0
/* A controller's watchpoints, in the debug registers. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "x86.h"

/* Runs inside the debug exception. */
static void on_hit(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct detpmu_arch *arch = event->overflow_handler_context;
	unsigned int i;

	for (i = 0; i < DETPMU_MAX_WATCHES; i++) {
		if (event == arch->watch_events[i] && user_mode(regs))
			detpmu_x86_watched(arch, regs, i);
	}
}

static void clear_watch(struct detpmu_arch *arch, unsigned int index)
{
	unregister_hw_breakpoint(arch->watch_events[index]);
	arch->watch_events[index] = NULL;
	arch->watches[index] = (struct detpmu_watch){};
}

static bool set_watch(struct detpmu_arch *arch, unsigned int index,
		      const struct detpmu_watch *watch)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	hw_breakpoint_init(&attr);
	attr.bp_addr = watch->address;
	attr.bp_len = watch->length;
	attr.bp_type = watch->flags & DETPMU_WATCH_READS ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W;
	attr.exclude_kernel = 1;
	event = register_user_hw_breakpoint(&attr, on_hit, arch, current);
	if (IS_ERR(event))
		return false;
	arch->watch_events[index] = event;
	arch->watches[index] = *watch;
	return true;
}

bool detpmu_arch_set_watches(struct detpmu_arch *arch, const struct detpmu_watch *watches)
{
	bool all = true;
	unsigned int i;

	for (i = 0; i < DETPMU_MAX_WATCHES; i++) {
		if (likely(watches[i].length == arch->watches[i].length &&
			   watches[i].address == arch->watches[i].address &&
			   watches[i].flags == arch->watches[i].flags))
			continue;
		clear_watch(arch, i);
		if (watches[i].length)
			all &= set_watch(arch, i, &watches[i]);
	}
	return all;
}

void detpmu_x86_clear_watches(struct detpmu_arch *arch)
{
	unsigned int i;

	for (i = 0; i < DETPMU_MAX_WATCHES; i++)
		clear_watch(arch, i);
}
