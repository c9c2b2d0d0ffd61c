/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_ARCH_X86_H
#define DETPMU_ARCH_X86_H

#include <linux/sched.h>
#include <asm/debugreg.h>

#include "arch/arch.h"

static inline bool debugger_steps(const struct detpmu_arch *arch)
{
	return test_tsk_thread_flag(arch->task, TIF_SINGLESTEP);
}

/* A debugger must see every step, and its breakpoints every instruction. */
static __always_inline bool detpmu_x86_is_debugged(const struct detpmu_arch *arch)
{
	return arch->own_tf || debugger_steps(arch) || hw_breakpoint_active();
}

/* The instructions that stepping must tell from the rest. */
enum x86_kind {
	X86_PLAIN,
	X86_UNREADABLE,
	X86_CONDITIONAL,	/* ticks the branch clock */
	X86_REP,		/* traps after each iteration */
	X86_PUSH_FLAGS,		/* shows the trace flag */
	X86_POP_FLAGS,		/* replaces it */
	X86_LOAD_SS,		/* traps only after the next instruction */
	X86_TRAPPABLE,		/* RDTSC, RDTSCP and CPUID, which can be made to fault */
};

struct x86_insn {
	enum x86_kind kind;
	u8 length;	/* of X86_REP and X86_LOAD_SS */
	s8 source;	/* the register that X86_LOAD_SS reads, or -1 */
};

/* insn.c: reads user memory without faulting it in. */
struct x86_insn detpmu_x86_decode(struct pt_regs *regs, unsigned long ip);

/* regs.c: where each general register is, by its number in an instruction. */
extern const u8 detpmu_x86_offsets[];

static inline unsigned long *detpmu_x86_register(const struct pt_regs *regs, unsigned int number)
{
	return (void *)regs + detpmu_x86_offsets[number];
}

/* breakpoint.c: true if detpmu_arch_prepare() is to let the REP at arch->ip run to its end. */
bool detpmu_x86_skip_rep(struct detpmu_arch *arch, struct pt_regs *regs, unsigned int length);

/* step.c: the REP that ran unstepped has completed, or the thread has come to the hint. */
void detpmu_x86_rep_done(struct detpmu_arch *arch, struct pt_regs *regs);
void detpmu_x86_at_hint(struct detpmu_arch *arch);

#endif /* DETPMU_ARCH_X86_H */
