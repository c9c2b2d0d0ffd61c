// SPDX-License-Identifier: GPL-2.0
/* Running to a hardware breakpoint in place of steps: over a long REP, or to a hint. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "x86.h"

/* Setting and clearing the breakpoint costs about as much as this many traps. */
#define SHORT_REP	24
/* Of a load of SS, without its prefixes. */
#define LONGEST_LOAD_SS	7

bool detpmu_x86_skip_rep(struct detpmu_arch *arch, struct pt_regs *regs, unsigned int length)
{
	if (regs->cx <= SHORT_REP || arch->no_breakpoint)
		return false;
	arch->rep_end = arch->ip + length;
	return true;
}

/* A load of SS hides a breakpoint on the next instruction, and a REP may hit one midway. */
static bool is_sure_to_trap(struct pt_regs *regs, unsigned long pc)
{
	struct x86_insn insn = detpmu_x86_decode(regs, pc);
	unsigned int length;

	if (insn.kind == X86_REP || insn.kind == X86_UNREADABLE)
		return false;
	for (length = 1; length <= LONGEST_LOAD_SS; length++) {
		insn = detpmu_x86_decode(regs, pc - length);
		if (insn.kind == X86_UNREADABLE ||
		    (insn.kind == X86_LOAD_SS && insn.length == length))
			return false;
	}
	return true;
}

bool detpmu_arch_set_hint(struct detpmu_arch *arch, struct pt_regs *regs, unsigned long pc)
{
	if (arch->no_breakpoint || detpmu_x86_is_debugged(arch) || !is_sure_to_trap(regs, pc))
		return false;
	arch->hint = pc;
	return true;
}

void detpmu_arch_clear_hint(struct detpmu_arch *arch)
{
	arch->hint = 0;
}

/* Runs inside the debug exception. */
static void on_breakpoint(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs)
{
	struct detpmu_arch *arch = event->overflow_handler_context;

	if (!user_mode(regs))
		return;
	if (regs->ip == arch->rep_end)
		detpmu_x86_rep_done(arch, regs);
	else if (regs->ip == arch->hint)
		detpmu_x86_at_hint(arch);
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
	unsigned long wanted = arch->rep_end ?: arch->hint;
	struct pt_regs *regs = task_pt_regs(current);

	arch->task = current;

	if (wanted != arch->breakpoint_at) {
		/* A hit has left RF set, which a signal frame would show. */
		if (regs->ip == arch->breakpoint_at && !arch->traced)
			regs->flags &= ~X86_EFLAGS_RF;
		if (move_breakpoint(arch, wanted)) {
			/* A debugger has all four. */
			unregister_hw_breakpoint(arch->breakpoint);
			arch->breakpoint = NULL;
			arch->no_breakpoint = true;
			arch->rep_end = 0;
			arch->hint = 0;
		}
		arch->breakpoint_at = arch->rep_end ?: arch->hint;
	}
	if (arch->rep_end)
		regs->flags &= ~X86_EFLAGS_TF;
	return 0;
}

void detpmu_arch_destroy(struct detpmu_arch *arch)
{
	unregister_hw_breakpoint(arch->breakpoint);
	arch->breakpoint = NULL;
	detpmu_x86_clear_watches(arch);
}
