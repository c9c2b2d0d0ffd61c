// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <ucontext.h>

#include "oracle-arch.h"

#define TRACE_FLAG	0x100
#define RESUME_FLAG	0x10000

static void fetch(pid_t pid, struct user_regs_struct *user)
{
	if (ptrace(PTRACE_GETREGS, pid, NULL, user))
		err(1, "PTRACE_GETREGS");
}

void arch_get_regs(pid_t pid, struct detpmu_regs *regs)
{
	struct user_regs_struct user;

	fetch(pid, &user);
	*regs = (struct detpmu_regs){
		.pc = user.rip,
		.r = {
			user.rax, user.rcx, user.rdx, user.rbx,
			user.rsp, user.rbp, user.rsi, user.rdi,
			user.r8, user.r9, user.r10, user.r11,
			user.r12, user.r13, user.r14, user.r15,
			user.eflags & ~TRACE_FLAG, user.fs_base, user.gs_base,
		},
	};
}

static bool is_prefix(unsigned char byte)
{
	static const unsigned char legacy[] = {
		0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3,
	};

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

enum instruction arch_classify(pid_t pid, uint64_t pc)
{
	unsigned char code[16] = { 0 };
	size_t opcode = 0;

	oracle_read(pid, pc, code, sizeof(code) - 1);
	if (code[0] == 0x0f && code[1] == 0x05)
		return INSTRUCTION_CALL;
	if (code[0] == 0x8e && (code[1] & 0xf8) == 0xd0)
		return INSTRUCTION_SHADOW;

	while (is_prefix(code[opcode]))
		opcode++;
	switch (code[opcode]) {
	case 0xa4 ... 0xa7:	/* movs, cmps */
	case 0xaa ... 0xaf:	/* stos, lods, scas */
		return INSTRUCTION_REPEATED;
	default:
		return INSTRUCTION_PLAIN;
	}
}

void arch_emulate(pid_t pid)
{
	errx(1, "process %d: every x86 instruction can be stepped", pid);
}

enum breakpoint arch_breakpoint(int trap_code)
{
	return trap_code == SI_KERNEL ? BREAKPOINT_COMPLETED : BREAKPOINT_NONE;
}

bool arch_call_cut_short(pid_t pid)
{
	struct user_regs_struct user;

	fetch(pid, &user);
	return -user.rax >= FIRST_RESTART_CODE && -user.rax <= LAST_RESTART_CODE;
}

uint64_t arch_resume_address(pid_t pid, const struct detpmu_regs *regs)
{
	uint64_t address;

	oracle_read(pid, regs->r[DETPMU_X86_RDX] + offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
		    &address, sizeof(address));
	return address;
}

uint64_t arch_stable_bits(int index, bool after_call __attribute__((unused)))
{
	/* The processor sets RF at a fault, wherever one happens to fall. */
	return index == DETPMU_X86_RFLAGS ? ~(uint64_t)RESUME_FLAG : UINT64_MAX;
}
