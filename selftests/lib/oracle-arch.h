/* SPDX-License-Identifier: GPL-2.0 */
/* What the oracle needs from oracle-ARCH.c. */
#ifndef SELFTESTS_ORACLE_ARCH_H
#define SELFTESTS_ORACLE_ARCH_H

#include <stddef.h>

#include "oracle.h"

enum instruction {
	INSTRUCTION_PLAIN,
	INSTRUCTION_CALL,	/* a system call */
	INSTRUCTION_REPEATED,	/* traps after each repetition */
	INSTRUCTION_SHADOW,	/* traps only after the next one; SHADOW_LENGTH bytes long */
	INSTRUCTION_RESERVE,	/* begins an indivisible sequence */
	INSTRUCTION_RELEASE,	/* ends one; cannot be stepped */
	INSTRUCTION_UNTRACED,	/* cannot be stepped either */
};

#define SHADOW_LENGTH	2

enum breakpoint {
	BREAKPOINT_NONE,
	BREAKPOINT_FAULTED,
	BREAKPOINT_COMPLETED,
};

/* The kernel's ERESTARTSYS to ERESTART_RESTARTBLOCK, which only a tracer sees. */
#define FIRST_RESTART_CODE	512
#define LAST_RESTART_CODE	516

void oracle_read(pid_t pid, uint64_t address, void *buffer, size_t length);
void oracle_write(pid_t pid, uint64_t address, void *buffer, size_t length);

void arch_get_regs(pid_t pid, struct detpmu_regs *regs);
enum instruction arch_classify(pid_t pid, uint64_t pc);
/* Carry out an instruction that cannot be stepped. */
void arch_emulate(pid_t pid);
enum breakpoint arch_breakpoint(int trap_code);
/* At the end of a system call: whether a signal is about to restart or interrupt it. */
bool arch_call_cut_short(pid_t pid);
/* Where the handler that is about to start will return to. */
uint64_t arch_resume_address(pid_t pid, const struct detpmu_regs *regs);
/* The bits of a register that do not depend on being traced. */
uint64_t arch_stable_bits(int index, bool after_call);

#endif /* SELFTESTS_ORACLE_ARCH_H */
