// SPDX-License-Identifier: GPL-2.0
/* Running a long REP instruction to a hardware breakpoint, in place of a trap per iteration. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <linux/ptrace.h>

#include "x86.h"

/* Setting and clearing the breakpoint costs about as much as this many traps. */
#define SHORT_REP	24

bool detpmu_x86_skip_rep(struct detpmu_arch *arch, struct pt_regs *regs, unsigned int length)
{
	if (regs->cx <= SHORT_REP || arch->no_breakpoint)
		return false;
	arch->rep_end = arch->ip + length;
	return true;
}

/* Runs inside the debug exception. */
static void on_breakpoint(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs)
{
	struct detpmu_arch *arch = event->overflow_handler_context;

	if (user_mode(regs) && regs->ip == arch->rep_end)
		detpmu_x86_rep_done(arch, regs);
}

/* An @address of zero disables the breakpoint. */
static int move_breakpoint(struct detpmu_arch *arch, unsigned long address)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	hw_breakpoint_init(&attr);
	attr.bp_addr = address ?: arch->breakpoint_at;
	attr.bp_len = sizeof(long);
	attr.bp_type = HW_BREAKPOINT_X;
	attr.exclude_kernel = 1;
	attr.disabled = !address;
	if (arch->breakpoint)
		return modify_user_hw_breakpoint(arch->breakpoint, &attr);

	event = register_user_hw_breakpoint(&attr, on_breakpoint, arch, current);
	if (IS_ERR(event))
		return PTR_ERR(event);
	arch->breakpoint = event;
	return 0;
}

int detpmu_arch_prepare(struct detpmu_arch *arch)
{
	arch->task = current;

	if (arch->rep_end != arch->breakpoint_at) {
		if (move_breakpoint(arch, arch->rep_end)) {
			/* A debugger has all four. */
			detpmu_arch_destroy(arch);
			arch->no_breakpoint = true;
			arch->rep_end = 0;
		}
		arch->breakpoint_at = arch->rep_end;
	}
	if (arch->rep_end)
		task_pt_regs(current)->flags &= ~X86_EFLAGS_TF;
	return 0;
}

void detpmu_arch_destroy(struct detpmu_arch *arch)
{
	unregister_hw_breakpoint(arch->breakpoint);
	arch->breakpoint = NULL;
}
