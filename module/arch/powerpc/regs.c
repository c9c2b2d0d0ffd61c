// SPDX-License-Identifier: GPL-2.0
/* Registers and system calls on PowerPC. */
#include <linux/sched.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "powerpc.h"

#define NR_GPRS		32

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

int detpmu_arch_merge_regs(struct detpmu_regs *regs, const struct detpmu_regs *wanted)
{
	unsigned int i;

	if (wanted->pc >= TASK_SIZE_MAX || !IS_ALIGNED(wanted->pc, INSN_SIZE))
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
	ppc_reload_all_registers();
}

bool detpmu_arch_syscall_exits(long nr)
{
	return nr == __NR_exit || nr == __NR_exit_group;
}

long detpmu_arch_syscall_error(struct pt_regs *regs)
{
	/* sigreturn forbids a restart, since the r3 that it restores is no result. */
	if (!trap_is_syscall(regs) || trap_norestart(regs))
		return 0;
	return syscall_get_error(current, regs);
}
