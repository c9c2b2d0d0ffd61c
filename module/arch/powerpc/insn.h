/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_POWERPC_INSN_H
#define DETPMU_POWERPC_INSN_H

#include <linux/types.h>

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

/* The first two give an operand's size, or zero for any other instruction. */
unsigned int detpmu_ppc_reserves(u32 word);
unsigned int detpmu_ppc_stores_conditionally(u32 word);
bool detpmu_ppc_branches(u32 word);
bool detpmu_ppc_falls_through(u32 word);
bool detpmu_ppc_is_simple(u32 word);
bool detpmu_ppc_is_repeatable(const u32 *words, unsigned int count);

#endif /* DETPMU_POWERPC_INSN_H */
