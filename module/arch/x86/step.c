// SPDX-License-Identifier: GPL-2.0
/*
 * Stepping with RFLAGS.TF, unseen by the program.
 *
 * An instruction is decoded after its trap, not before: by then its page is
 * sure to have been faulted in.
 */
#include <linux/kdebug.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <asm/debugreg.h>
#include <asm/insn.h>

#include "x86.h"

static const struct detpmu_arch_hooks *hooks;

static void set_trace_flag(const struct detpmu_arch *arch, struct pt_regs *regs)
{
	regs->flags |= X86_EFLAGS_TF;
#ifdef CONFIG_X86_FRED
	/*
	 * With this bit, ERETU traps for the system call or INT that it ends. That one has been
	 * counted, and only a program or a debugger that was stepping it expects its trap.
	 */
	if (!arch->own_tf && !debugger_steps(arch))
		regs->fred_ss.swevent = 0;
#endif
}

void detpmu_arch_trace(struct detpmu_arch *arch, struct pt_regs *regs)
{
	arch->own_tf = (regs->flags & X86_EFLAGS_TF) &&
		       !test_tsk_thread_flag(arch->task, TIF_FORCED_TF);
	arch->traced = true;
	arch->ip = regs->ip;
	set_trace_flag(arch, regs);
}

void detpmu_arch_retrace(struct detpmu_arch *arch, struct pt_regs *regs)
{
	if (arch->rep_end)
		return;
	/* A small way ahead is a load of SS or a system call, whose trap is yet to come. */
	if (regs->ip - arch->ip > 2 * MAX_INSN_SIZE)
		arch->ip = regs->ip;
	set_trace_flag(arch, regs);
}

/* Whether the instruction at arch->ip has completed, though it has not trapped. */
static bool completed_unseen(const struct detpmu_arch *arch, struct pt_regs *regs)
{
	if (arch->rep_end)
		return regs->ip != arch->ip;
	return regs->ip > arch->ip && detpmu_x86_decode(regs, arch->ip).kind == X86_LOAD_SS;
}

void detpmu_arch_untrace(struct detpmu_arch *arch, struct pt_regs *regs,
			 struct detpmu_progress *progress)
{
	if (!arch->traced)
		return;
	if (completed_unseen(arch, regs)) {
		progress->completed = 1;
		progress->counted = 1;
	}
	/* The breakpoint was missed, so the thread has run on unstepped. */
	if (arch->rep_end && regs->ip != arch->ip && regs->ip != arch->rep_end)
		progress->doubts = DETPMU_DOUBT_MISMATCH;
	arch->traced = false;
	arch->rep_end = 0;
	if (arch->own_tf)
		return;

	/* SYSCALL has copied the flags to r11. */
	if (regs->cx == regs->ip && regs->r11 == regs->flags)
		regs->r11 &= ~X86_EFLAGS_TF;
	/* A debugger that found the flag set has taken it for the program's. */
	if (debugger_steps(arch))
		set_tsk_thread_flag(arch->task, TIF_FORCED_TF);
	else
		regs->flags &= ~X86_EFLAGS_TF;
}

void detpmu_arch_conceal(const struct detpmu_arch *arch, struct detpmu_regs *copy)
{
	if (!arch->own_tf)
		copy->r[DETPMU_X86_RFLAGS] &= ~X86_EFLAGS_TF;
}

/* A program can only ever load the stack segment that it has, short of making an LDT. */
bool detpmu_arch_emulate(struct detpmu_arch *arch, struct pt_regs *regs)
{
	struct x86_insn insn = detpmu_x86_decode(regs, regs->ip);

	if (insn.kind != X86_LOAD_SS || insn.source < 0 ||
	    (u16)*detpmu_x86_register(regs, insn.source) != (u16)regs->ss)
		return false;
	regs->ip += insn.length;
	arch->ip = regs->ip;
	return true;
}

void detpmu_arch_interrupted(struct detpmu_arch *arch, struct pt_regs *regs)
{
}

/* Whatever its width, the pushed image has the flag in its second byte. */
static bool hide_pushed_tf(struct pt_regs *regs)
{
	u8 __user *where = (u8 __user *)regs->sp + 1;
	u8 byte;

	if (copy_from_user_nofault(&byte, where, 1))
		return false;
	byte &= ~(X86_EFLAGS_TF >> 8);
	return !copy_to_user_nofault(where, &byte, 1);
}

static __always_inline void finish_step(struct detpmu_arch *arch, struct pt_regs *regs,
					struct detpmu_progress *progress)
{
	bool debugged = detpmu_x86_is_debugged(arch);

	arch->open_page = debugged || !user_64bit_mode(regs) ? 0 : arch->ip & PAGE_MASK;
	progress->counted = progress->completed;
	arch->ip = regs->ip;
	regs->flags |= X86_EFLAGS_TF;
	hooks->stepped(arch, progress);
}

void detpmu_x86_rep_done(struct detpmu_arch *arch, struct pt_regs *regs)
{
	struct detpmu_progress progress = { .completed = 1, .prepare = true };

	arch->rep_end = 0;
	finish_step(arch, regs, &progress);
}

void detpmu_x86_at_hint(struct detpmu_arch *arch)
{
	hooks->hinted(arch);
}

/* At a REP nothing tells whether it has begun, so the stop comes after it. */
void detpmu_x86_watched(struct detpmu_arch *arch, struct pt_regs *regs, unsigned int index)
{
	hooks->watched(arch, index, detpmu_x86_decode(regs, regs->ip).kind == X86_REP);
}

static void count_step(struct detpmu_arch *arch, struct pt_regs *regs)
{
	struct detpmu_progress progress = { .completed = 1 };
	struct x86_insn insn = detpmu_x86_decode(regs, arch->ip);

	/* Of several loads in a row, only the first is sure to hold the trap back. */
	while (unlikely(insn.kind == X86_LOAD_SS)) {
		arch->ip += insn.length;
		insn = detpmu_x86_decode(regs, arch->ip);
		if (regs->ip == arch->ip && insn.kind != X86_REP)
			insn.kind = X86_PLAIN;
		else
			progress.completed++;
	}

	switch (insn.kind) {
	case X86_CONDITIONAL:
		progress.branches = 1;
		break;
	case X86_REP:
		if (regs->ip != arch->ip)
			break;
		progress.completed--;
		progress.inside = true;
		progress.prepare = !arch->own_tf && !debugger_steps(arch) &&
				   detpmu_x86_skip_rep(arch, regs, insn.length);
		break;
	case X86_PUSH_FLAGS:
		if (!arch->own_tf && !hide_pushed_tf(regs))
			progress.doubts = DETPMU_DOUBT_UNREADABLE;
		break;
	case X86_POP_FLAGS:
		arch->own_tf = regs->flags & X86_EFLAGS_TF;
		break;
	case X86_UNREADABLE:
		progress.doubts = DETPMU_DOUBT_UNREADABLE;
		break;
	default:
		break;
	}
	finish_step(arch, regs, &progress);
}

static int on_debug(struct detpmu_arch *arch, struct pt_regs *regs, unsigned long *dr6)
{
	bool wanted;

	if (!arch->traced || !(*dr6 & DR_STEP))
		return NOTIFY_DONE;

	wanted = arch->own_tf || debugger_steps(arch);
	/* A debugger has begun to step a REP that was left to run. */
	arch->rep_end = 0;
	count_step(arch, regs);
	if (wanted)
		return NOTIFY_DONE;

	/*
	 * A debugger's watchpoint that fired with the step is in virtual_dr6 by now.
	 * What is left in DR6 matched a disabled breakpoint, or is yet to fire.
	 */
	*dr6 &= ~(DR_STEP | DR_TRAP_BITS);
	current->thread.virtual_dr6 &= ~DR_STEP;
	return *dr6 || current->thread.virtual_dr6 ? NOTIFY_DONE : NOTIFY_STOP;
}

static int on_die(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;
	struct detpmu_arch *arch;

	if ((event != DIE_DEBUG && event != DIE_INT3) || !user_mode(args->regs))
		return NOTIFY_DONE;
	arch = hooks->thread();
	if (!arch)
		return NOTIFY_DONE;

	if (event == DIE_DEBUG)
		return on_debug(arch, args->regs, (unsigned long *)args->err);
	return hooks->breakpoint(arch) ? NOTIFY_STOP : NOTIFY_DONE;
}

/* After hardware breakpoints and uprobes, which take the traps that are theirs. */
static struct notifier_block die_block = {
	.notifier_call = on_die,
	.priority = INT_MAX - 2,
};

bool detpmu_arch_has_traps(void)
{
	return read_thread_flags() & (_TIF_NOTSC | _TIF_NOCPUID);
}

int detpmu_arch_register(const struct detpmu_arch_hooks *core)
{
	int err;

	hooks = core;
	err = detpmu_x86_watch_returns(core);
	if (err)
		return err;
	err = register_die_notifier(&die_block);
	if (err)
		detpmu_x86_unwatch_returns();
	return err;
}

void detpmu_arch_unregister(void)
{
	unregister_die_notifier(&die_block);
	detpmu_x86_unwatch_returns();
}
