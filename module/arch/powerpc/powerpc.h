/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_ARCH_POWERPC_H
#define DETPMU_ARCH_POWERPC_H

#include <linux/ptrace.h>
#include <linux/swab.h>
#include <linux/uaccess.h>

#include "arch/arch.h"

#define INSN_SIZE	4
#define INSN_ISYNC	0x4c00012c

#define OPCODE(word)	((word) >> 26)
#define XO(word)	(((word) >> 1) & 0x3ff)
#define FIELD_RT(word)	(((word) >> 21) & 31)
#define FIELD_RA(word)	(((word) >> 16) & 31)
#define FIELD_RB(word)	(((word) >> 11) & 31)

#define OP_BC		16
#define OP_SC		17
#define OP_B		18
#define OP_XL		19
#define OP_RLD		30
#define OP_X		31
#define XO_BCLR		16
#define XO_BCCTR	528
#define XO_BCTAR	560
#define XO_ISEL		15	/* in the low five bits */

/* In a branch's BO field, which sits where RT does. */
#define BO_IGNORE_CR	0x10
#define BO_IF_SET	0x08
#define BO_KEEP_CTR	0x04
#define BO_IF_CTR_ZERO	0x02

/* A branch sets the link register; its target is absolute. */
#define BIT_LK		1
#define BIT_AA		2

/* Read a word of the program. The caller disables page faults if it must. */
static inline int ppc_fetch(const struct pt_regs *regs, unsigned long address, u32 *word)
{
	if (get_user(*word, (const u32 __user *)address))
		return -EFAULT;
	if ((regs->msr ^ MSR_KERNEL) & MSR_LE)
		*word = swab32(*word);
	return 0;
}

/* An interrupt's return reloads r14 to r31 only if it has looked for a signal. */
static inline void ppc_reload_all_registers(void)
{
	set_thread_flag(TIF_SIGPENDING);
}

/* sequence.c. The first two give an operand's size, or zero for any other instruction. */
unsigned int detpmu_ppc_reserves(u32 word);
unsigned int detpmu_ppc_stores_conditionally(u32 word);
unsigned long detpmu_ppc_sequence_end(const struct pt_regs *regs, unsigned long from);
unsigned int detpmu_ppc_undoable(const struct pt_regs *regs, unsigned int *branches);
bool detpmu_ppc_branches(u32 word);
bool detpmu_ppc_is_simple(u32 word);

/* store.c */
int detpmu_ppc_store_conditional(struct pt_regs *regs, u32 word,
				 const struct ppc_reservation *reservation);

/* step.c: the kernel is about to try emulating an instruction of the thread. */
void detpmu_ppc_emulating(struct detpmu_arch *arch, struct pt_regs *regs);

/* watch.c: report each entry into the kernel that the core would not see. All may sleep. */
int detpmu_ppc_watch_thread(struct detpmu_arch *arch);
int detpmu_ppc_watch(const struct detpmu_arch_hooks *hooks);
void detpmu_ppc_unwatch(void);

#endif /* DETPMU_ARCH_POWERPC_H */
