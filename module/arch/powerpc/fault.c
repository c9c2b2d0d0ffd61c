// SPDX-License-Identifier: GPL-2.0
/*
 * The signal for a load-and-reserve or a conditional store that software could not do.
 * The processor cannot be left to raise it: in place of the load it would find a marker,
 * and a store that has no reservation need not fault.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <asm/interrupt.h>

#include "powerpc.h"

static void classify(struct pt_regs *regs, bool stores, struct kernel_siginfo *info)
{
	struct vm_area_struct *vma;

	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, regs->dar);
	info->si_signo = SIGSEGV;
	if (!vma) {
		info->si_code = SEGV_MAPERR;
	} else if (!(vma->vm_flags & (stores ? VM_WRITE : VM_READ | VM_WRITE))) {
		info->si_code = SEGV_ACCERR;
	} else {
		info->si_signo = SIGBUS;
		info->si_code = BUS_ADRERR;
	}
	mmap_read_unlock(current->mm);

	set_trap(regs, INTERRUPT_DATA_STORAGE);
	regs->dsisr = info->si_code == SEGV_ACCERR && stores ? DSISR_PROTFAULT : DSISR_NOHPTE;
	if (stores)
		regs->dsisr |= DSISR_ISSTORE;
}

/* Raise what the instruction @word would, with the operands in @regs. */
void detpmu_ppc_raise_fault(struct pt_regs *regs, u32 word)
{
	struct sighand_struct *sighand = rcu_dereference_protected(current->sighand, true);
	unsigned int stored = detpmu_ppc_stores_conditionally(word);
	struct kernel_siginfo info;

	clear_siginfo(&info);
	regs->dar = ppc_indexed_address(regs, word);
	info.si_addr = (void __user *)regs->dar;
	if (IS_ALIGNED(regs->dar, stored ?: detpmu_ppc_reserves(word))) {
		classify(regs, stored, &info);
	} else {
		set_trap(regs, INTERRUPT_ALIGNMENT);
		info.si_signo = SIGBUS;
		info.si_code = BUS_ADRALN;
	}

	/* force_sig_fault() is not exported. A fault that no handler can take needs no details. */
	if (sigismember(&current->blocked, info.si_signo) ||
	    READ_ONCE(sighand->action[info.si_signo - 1].sa.sa_handler) == SIG_IGN)
		force_sig(info.si_signo);
	else
		send_sig_info(info.si_signo, &info, current);
}
