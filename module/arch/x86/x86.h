/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_ARCH_X86_H
#define DETPMU_ARCH_X86_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>
#include <asm/debugreg.h>

#include "arch.h"
#include "insn.h"

static inline bool debugger_steps(const struct detpmu_arch *arch)
{
	return test_tsk_thread_flag(arch->task, TIF_SINGLESTEP);
}

/* A debugger must see every step, and its breakpoints every instruction. */
static __always_inline bool detpmu_x86_is_debugged(const struct detpmu_arch *arch)
{
	return arch->own_tf || debugger_steps(arch) || hw_breakpoint_active();
}

/* Reads user memory without faulting it in. */
static inline struct x86_insn detpmu_x86_decode(struct pt_regs *regs, unsigned long ip)
{
	struct x86_insn insn;

	pagefault_disable();
	insn = detpmu_x86_classify((const u8 __user *)ip, user_64bit_mode(regs));
	pagefault_enable();
	return insn;
}

/* regs.c: where each general register is, by its number in an instruction. */
extern const u8 detpmu_x86_offsets[];

static inline unsigned long *detpmu_x86_register(const struct pt_regs *regs, unsigned int number)
{
	return (void *)regs + detpmu_x86_offsets[number];
}

/* breakpoint.c: true if detpmu_arch_prepare() is to let the REP at arch->ip run to its end. */
bool detpmu_x86_skip_rep(struct detpmu_arch *arch, struct pt_regs *regs, unsigned int length);

/* returns.c: both may sleep. */
int detpmu_x86_watch_returns(const struct detpmu_arch_hooks *hooks);
void detpmu_x86_unwatch_returns(void);

/* step.c: the REP that ran unstepped has completed, or the thread has come to the hint. */
void detpmu_x86_rep_done(struct detpmu_arch *arch, struct pt_regs *regs);
void detpmu_x86_at_hint(struct detpmu_arch *arch);
void detpmu_x86_watched(struct detpmu_arch *arch, struct pt_regs *regs, unsigned int index);

/* watchpoint.c: may sleep. */
void detpmu_x86_clear_watches(struct detpmu_arch *arch);

#endif /* DETPMU_ARCH_X86_H */
