// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <ucontext.h>

#include "oracle-arch.h"

#define PRIMARY_SC	17
#define PRIMARY_X_FORM	31
#define ISYNC		0x4c00012c
#define X_LWARX		20
#define X_LDARX		84
#define X_STWCX		150
#define X_STDCX		214

#define CR0		0xf0000000
#define CR0_EQ		0x20000000
#define CR0_SO		0x10000000
#define XER_SO		0x80000000

static void fetch(pid_t pid, struct pt_regs *user)
{
	if (ptrace(PTRACE_GETREGS, pid, NULL, user))
		err(1, "PTRACE_GETREGS");
}

static uint32_t instruction_at(pid_t pid, uint64_t pc)
{
	uint32_t word;

	oracle_read(pid, pc, &word, sizeof(word));
	return word;
}

static unsigned int extended_opcode(uint32_t word)
{
	return word >> 26 == PRIMARY_X_FORM ? word >> 1 & 0x3ff : 0;
}

void arch_get_regs(pid_t pid, struct detpmu_regs *regs)
{
	struct pt_regs user;

	fetch(pid, &user);
	*regs = (struct detpmu_regs){ .pc = user.nip };
	for (int index = 0; index < 32; index++)
		regs->r[index] = user.gpr[index];
	regs->r[DETPMU_PPC_CTR] = user.ctr;
	regs->r[DETPMU_PPC_LR] = user.link;
	regs->r[DETPMU_PPC_XER] = user.xer;
	regs->r[DETPMU_PPC_CR] = user.ccr;
}

enum instruction arch_classify(pid_t pid, uint64_t pc)
{
	uint32_t word = instruction_at(pid, pc);

	if (word >> 26 == PRIMARY_SC)
		return INSTRUCTION_CALL;
	if (word == ISYNC)
		return INSTRUCTION_UNTRACED;
	switch (extended_opcode(word)) {
	case X_LWARX:
	case X_LDARX:
		return INSTRUCTION_RESERVE;
	case X_STWCX:
	case X_STDCX:
		return INSTRUCTION_RELEASE;
	default:
		return INSTRUCTION_PLAIN;
	}
}

/* No other thread of a traced workload shares the word, so the store always succeeds. */
static void store_conditional(pid_t pid, struct pt_regs *user, uint32_t word)
{
	unsigned int base = word >> 16 & 31;
	unsigned long address = (base ? user->gpr[base] : 0) + user->gpr[word >> 11 & 31];
	unsigned long wide = user->gpr[word >> 21 & 31];
	uint32_t narrow = wide;

	if (extended_opcode(word) == X_STDCX)
		oracle_write(pid, address, &wide, sizeof(wide));
	else
		oracle_write(pid, address, &narrow, sizeof(narrow));
	user->ccr = (user->ccr & ~CR0) | CR0_EQ | (user->xer & XER_SO ? CR0_SO : 0);
}

void arch_emulate(pid_t pid)
{
	struct pt_regs user;
	uint32_t word;

	fetch(pid, &user);
	word = instruction_at(pid, user.nip);
	if (word != ISYNC)
		store_conditional(pid, &user, word);
	user.nip += sizeof(word);
	if (ptrace(PTRACE_SETREGS, pid, NULL, &user))
		err(1, "PTRACE_SETREGS");
}

enum breakpoint arch_breakpoint(int trap_code)
{
	return trap_code == TRAP_BRKPT ? BREAKPOINT_FAULTED : BREAKPOINT_NONE;
}

bool arch_call_cut_short(pid_t pid)
{
	struct pt_regs user;
	unsigned long error;

	fetch(pid, &user);
	/* sc flags a positive error in CR0; scv returns a negative one. */
	error = (long)user.gpr[3] > 0 && (user.ccr & CR0_SO) ? user.gpr[3] : -user.gpr[3];
	return error >= FIRST_RESTART_CODE && error <= LAST_RESTART_CODE;
}

uint64_t arch_resume_address(pid_t pid, const struct detpmu_regs *regs)
{
#ifdef __powerpc64__
	size_t pointer = offsetof(ucontext_t, uc_mcontext.regs);
#else
	size_t pointer = offsetof(ucontext_t, uc_mcontext.uc_regs);
#endif
	unsigned long saved;
	unsigned long nip;

	oracle_read(pid, regs->r[5] + pointer, &saved, sizeof(saved));
	oracle_read(pid, saved + offsetof(struct pt_regs, nip), &nip, sizeof(nip));
	return nip;
}

uint64_t arch_stable_bits(int index, bool after_call)
{
	/* A system call clears the volatile registers, unless its caller is traced. */
	bool preserved = index == 1 || index == 3 || (index >= 14 && index < 32);

	return preserved || !after_call ? UINT64_MAX : 0;
}
