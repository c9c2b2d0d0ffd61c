// SPDX-License-Identifier: GPL-2.0
/*
 * Doing branches and simple arithmetic in software, which is far cheaper than a
 * trap for each. analyse_instr() works out the result; applying it is left to us,
 * since emulate_step() is not exported.
 */
#include <linux/sched.h>
#include <asm/inst.h>
#include <asm/sstep.h>

#include "powerpc.h"

#define FIRST_NONVOLATILE	14

static bool shortcut(struct pt_regs *regs, struct detpmu_progress *progress, bool *nonvolatile)
{
	unsigned long next = regs->nip + INSN_SIZE;
	struct instruction_op op;
	u32 word;

	if (ppc_fetch(regs, regs->nip, &word) ||
	    !(detpmu_ppc_branches(word) || detpmu_ppc_is_simple(word)) ||
	    analyse_instr(&op, regs, ppc_inst(word)) != 1)
		return false;

	if (GETTYPE(op.type) == BRANCH) {
		if (op.type & SETLK)
			regs->link = next;
		if (op.type & DECCTR)
			regs->ctr--;
		if (op.type & BRTAKEN)
			next = op.val & ~(INSN_SIZE - 1UL);
		progress->branches++;
		progress->since = 0;
	} else if (GETTYPE(op.type) == COMPUTE) {
		if (op.type & SETREG) {
			regs->gpr[op.reg] = op.val;
			*nonvolatile |= op.reg >= FIRST_NONVOLATILE;
		}
		if (op.type & SETCC)
			regs->ccr = op.ccval;
		if (op.type & SETXER)
			regs->xer = op.xerval;
		progress->since++;
	} else {
		return false;
	}
	regs_set_return_ip(regs, next);
	progress->completed++;
	return true;
}

bool detpmu_arch_shortcuts(struct detpmu_arch *arch, struct pt_regs *regs, u32 budget,
			   struct detpmu_progress *progress)
{
	bool nonvolatile = false;

	if (!arch->open_page || (IS_ENABLED(CONFIG_PPC64) && !(regs->msr & MSR_64BIT)))
		return false;

	*progress = (struct detpmu_progress){};
	pagefault_disable();
	/* Only on the page that has just been seen to be executable. */
	while (progress->completed < budget && (regs->nip & PAGE_MASK) == arch->open_page &&
	       shortcut(regs, progress, &nonvolatile))
		;
	pagefault_enable();
	if (nonvolatile)
		ppc_reload_all_registers();
	arch->nip = regs->nip;
	return progress->completed;
}
