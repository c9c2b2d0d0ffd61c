// SPDX-License-Identifier: GPL-2.0
/*
 * Doing branches and simple arithmetic in software, which is far cheaper than a
 * trap for each. analyse_instr() works out the result; applying it is left to us,
 * since emulate_step() is not exported.
 */
#include <asm/inst.h>
#include <asm/sstep.h>

#include "powerpc.h"

/* An interrupt's return does not reload the registers from this one on. */
#define FIRST_NONVOLATILE	14

bool detpmu_arch_shortcut(struct detpmu_arch *arch, struct pt_regs *regs,
			  struct detpmu_progress *progress)
{
	unsigned long next = regs->nip + INSN_SIZE;
	struct instruction_op op;
	u32 word;
	int err;

	/* Only on the page that has just been seen to be executable, and at full width. */
	if ((regs->nip & PAGE_MASK) != arch->open_page || !arch->open_page ||
	    (IS_ENABLED(CONFIG_PPC64) && !(regs->msr & MSR_64BIT)))
		return false;
	pagefault_disable();
	err = ppc_fetch(regs, regs->nip, &word);
	pagefault_enable();
	if (err || !(detpmu_ppc_branches(word) || detpmu_ppc_is_simple(word)) ||
	    analyse_instr(&op, regs, ppc_inst(word)) != 1)
		return false;

	if (GETTYPE(op.type) == BRANCH) {
		if (op.type & SETLK)
			regs->link = next;
		if (op.type & DECCTR)
			regs->ctr--;
		if (op.type & BRTAKEN)
			next = op.val & ~(INSN_SIZE - 1UL);
		progress->branch = true;
	} else if (GETTYPE(op.type) == COMPUTE &&
		   (!(op.type & SETREG) || op.reg < FIRST_NONVOLATILE)) {
		if (op.type & SETREG)
			regs->gpr[op.reg] = op.val;
		if (op.type & SETCC)
			regs->ccr = op.ccval;
		if (op.type & SETXER)
			regs->xer = op.xerval;
	} else {
		return false;
	}
	regs_set_return_ip(regs, next);
	arch->nip = next;
	return true;
}
