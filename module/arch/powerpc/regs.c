// SPDX-License-Identifier: GPL-2.0
/* Registers and system calls on PowerPC. */
#include <linux/sched.h>
#include <asm/interrupt.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "powerpc.h"

#define NR_GPRS		32
#define CR0_SO		0x10000000UL
#define INSN_SC		0x44000002
#define INSN_SCV	0x44000001
#define TRAP_SCV	0x3000

void detpmu_arch_get_regs(const struct pt_regs *regs, struct detpmu_regs *out)
{
	unsigned int i;

	out->pc = regs->nip;
	for (i = 0; i < NR_GPRS; i++)
		out->r[i] = regs->gpr[i];
	out->r[DETPMU_PPC_CTR] = regs->ctr;
	out->r[DETPMU_PPC_LR] = regs->link;
	out->r[DETPMU_PPC_XER] = regs->xer;
	out->r[DETPMU_PPC_CR] = (u32)regs->ccr;
}

bool detpmu_arch_is_user_pc(u64 address)
{
	return address < TASK_SIZE_MAX && IS_ALIGNED(address, INSN_SIZE);
}

bool detpmu_arch_is_syscall(const u8 code[DETPMU_ARCH_SYSCALL_SIZE])
{
	u32 word;

	memcpy(&word, code, sizeof(word));
	return word == INSN_SC || word == INSN_SCV;
}

int detpmu_arch_merge_regs(struct detpmu_regs *regs, const struct detpmu_regs *wanted)
{
	unsigned int i;

	if (!detpmu_arch_is_user_pc(wanted->pc))
		return -EINVAL;
	regs->pc = wanted->pc;
	for (i = 0; i < DETPMU_PPC_NR_REGS; i++)
		regs->r[i] = (unsigned long)wanted->r[i];
	regs->r[DETPMU_PPC_CR] = (u32)wanted->r[DETPMU_PPC_CR];
	return 0;
}

void detpmu_arch_set_regs(struct pt_regs *regs, const struct detpmu_regs *in)
{
	unsigned int i;

	regs_set_return_ip(regs, in->pc);
	for (i = 0; i < NR_GPRS; i++)
		regs->gpr[i] = in->r[i];
	regs->ctr = in->r[DETPMU_PPC_CTR];
	regs->link = in->r[DETPMU_PPC_LR];
	regs->xer = in->r[DETPMU_PPC_XER];
	regs->ccr = in->r[DETPMU_PPC_CR];
	/* Any call is over: the new r3 must not be taken for a restart code. */
	set_trap_norestart(regs);
}

/* A traced system call's exit reloads them all anyway. */
void detpmu_arch_reload_regs(void)
{
	ppc_reload_all_registers();
}

/* A 32-bit kernel does not save these, so a traced call gives back the last interrupt's. */
void detpmu_arch_syscall_entered(struct pt_regs *regs)
{
	if (IS_ENABLED(CONFIG_PPC64))
		return;
	memset(&regs->gpr[9], 0, 4 * sizeof(*regs->gpr));
	regs->ctr = 0;
	regs->xer = 0;
}

bool detpmu_arch_syscall_exits(long nr)
{
	return nr == __NR_exit || nr == __NR_exit_group;
}

bool detpmu_arch_syscall_is_foreign(long nr)
{
	return IS_ENABLED(CONFIG_PPC64) && is_32bit_task();
}

void detpmu_arch_syscall_skip(struct pt_regs *regs)
{
	regs->gpr[0] = -1;
}

bool detpmu_arch_syscall_rewind(struct pt_regs *regs, long nr)
{
	regs_add_return_ip(regs, -INSN_SIZE);
	regs->gpr[0] = nr;
	regs->gpr[3] = regs->orig_gpr3;
	if (!trap_is_scv(regs))
		regs->ccr &= ~CR0_SO;
	set_trap_norestart(regs);
	return true;
}

void detpmu_arch_syscall_finish(struct pt_regs *regs, long nr, bool vectored, long result)
{
	int error = IS_ERR_VALUE(result) ? result : 0;

	regs_add_return_ip(regs, INSN_SIZE);
	/* This takes back set_trap_norestart() too. */
	regs->trap = vectored ? TRAP_SCV : INTERRUPT_SYSCALL;
	regs->orig_gpr3 = regs->gpr[3];
	regs->result = result;
	/* sc gives a positive error, and scv a negative one. */
	regs->gpr[3] = error && !vectored ? -error : result;
	if (!vectored)
		regs->ccr = error ? regs->ccr | CR0_SO : regs->ccr & ~CR0_SO;
}

void detpmu_arch_syscall_load(struct pt_regs *regs, const struct detpmu_call *call)
{
	unsigned int i;

	regs_set_return_ip(regs, call->address);
	regs->gpr[0] = call->nr;
	for (i = 0; i < ARRAY_SIZE(call->args); i++)
		regs->gpr[3 + i] = call->args[i];
	set_trap_norestart(regs);
}

long detpmu_arch_syscall_result(struct pt_regs *regs)
{
	/* sigreturn forbids a restart, since the r3 that it restores is no result. */
	if (!trap_is_syscall(regs) || trap_norestart(regs))
		return 0;
	return syscall_get_error(current, regs) ?: syscall_get_return_value(current, regs);
}

bool detpmu_arch_syscall_is_vectored(struct pt_regs *regs)
{
	return trap_is_scv(regs);
}
