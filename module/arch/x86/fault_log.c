// SPDX-License-Identifier: GPL-2.0
/*
 * A controller makes RDTSC and CPUID fault in order to emulate them. The kernel logs each such
 * fault as a crash, before any notifier or tracepoint, unless unhandled_signal() finds a handler
 * or a tracer. Here the controller counts as one, for these instructions alone.
 */
#include <linux/kprobes.h>

#include "x86.h"

static const struct detpmu_arch_hooks *hooks;

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);

	if (hooks->thread() && detpmu_x86_decode(user, user->ip).kind == X86_TRAPPABLE)
		regs_set_return_value(regs, false);
	return 0;
}

static struct kretprobe unhandled = { .kp.symbol_name = "unhandled_signal", .handler = on_return };
static bool registered;

/* For the module's lifetime: to set the probe is slow, and only a fault ever meets it. */
void detpmu_arch_init(const struct detpmu_arch_hooks *core)
{
	int err;

	hooks = core;
	err = register_kretprobe(&unhandled);
	registered = !err;
	if (err)
		pr_notice("no kretprobe (error %d): the kernel will log trapped rdtsc and cpuid\n",
			  err);
}

void detpmu_arch_exit(void)
{
	if (registered)
		unregister_kretprobe(&unhandled);
}
