/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_X86_INSN_H
#define DETPMU_X86_INSN_H

#include <linux/types.h>

/* The instructions that stepping must tell from the rest. */
enum x86_kind {
	X86_PLAIN,
	X86_UNREADABLE,
	X86_CONDITIONAL,	/* ticks the branch clock */
	X86_REP,		/* traps after each iteration */
	X86_PUSH_FLAGS,		/* shows the trace flag */
	X86_POP_FLAGS,		/* replaces it */
	X86_LOAD_SS,		/* traps only after the next instruction */
};

struct x86_insn {
	enum x86_kind kind;
	u8 length;	/* of X86_REP and X86_LOAD_SS */
	s8 source;	/* the register that X86_LOAD_SS reads, or -1 */
};

struct x86_insn detpmu_x86_classify(const u8 __user *code, bool long_mode);

#endif /* DETPMU_X86_INSN_H */
