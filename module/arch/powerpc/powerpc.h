/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_ARCH_POWERPC_H
#define DETPMU_ARCH_POWERPC_H

#include <linux/ptrace.h>
#include <linux/swab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "insn.h"

/* Read a word of the program. The caller disables page faults if it must. */
static inline int ppc_fetch(const struct pt_regs *regs, unsigned long address, u32 *word)
{
	if (get_user(*word, (const u32 __user *)address))
		return -EFAULT;
	if ((regs->msr ^ MSR_KERNEL) & MSR_LE)
		*word = swab32(*word);
	return 0;
}

#define PPC_FIRST_NONVOLATILE	14

/* An interrupt's return reloads r14 to r31 only if it has looked for a signal. */
static inline void ppc_reload_all_registers(void)
{
	set_thread_flag(TIF_SIGPENDING);
}

/* The address of the operand of an X-form load or store. */
static inline unsigned long ppc_indexed_address(const struct pt_regs *regs, u32 word)
{
	unsigned long address = regs->gpr[FIELD_RB(word)];

	if (FIELD_RA(word))
		address += regs->gpr[FIELD_RA(word)];
	return is_32bit_task() ? (u32)address : address;
}

/* store.c */
int detpmu_ppc_load_reserved(struct pt_regs *regs, u32 word);
int detpmu_ppc_store_conditional(struct pt_regs *regs, u32 word,
				 const struct ppc_reservation *reservation);

/* fault.c: may sleep. */
void detpmu_ppc_raise_fault(struct pt_regs *regs, u32 word);

/* step.c: the kernel is about to try emulating an instruction of the thread. */
void detpmu_ppc_emulating(struct detpmu_arch *arch, struct pt_regs *regs);

/* watch.c: report each entry into the kernel that the core would not see. All may sleep. */
int detpmu_ppc_watch_thread(struct detpmu_arch *arch);
int detpmu_ppc_watch(const struct detpmu_arch_hooks *hooks);
void detpmu_ppc_unwatch(void);

#endif /* DETPMU_ARCH_POWERPC_H */
