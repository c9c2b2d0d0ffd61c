// SPDX-License-Identifier: GPL-2.0
/*
 * Recognising lwarx ... stwcx. sequences, and whether one that was interrupted
 * can be started again. analyse_instr() does not tell which registers an
 * instruction reads, so the few that compilers put in a sequence are listed here.
 */
#include <linux/bitops.h>

#include "insn.h"

/* A set of registers: the GPRs, the CR fields and the carry. */
#define GPR(n)		BIT_ULL(n)
#define CR_FIELD(n)	BIT_ULL(32 + (n))
#define CARRY		BIT_ULL(40)

enum {
	KNOWN		= BIT(0),
	READS_RT	= BIT(1),
	READS_RA	= BIT(2),
	READS_RA0	= BIT(3),	/* where RA = 0 means zero */
	READS_RB	= BIT(4),
	READS_CARRY	= BIT(5),
	WRITES_RT	= BIT(6),
	WRITES_RA	= BIT(7),
	WRITES_CARRY	= BIT(8),
	WRITES_CR0	= BIT(9),
	WRITES_CRF	= BIT(10),
	MAY_RECORD	= BIT(11),	/* writes CR0 if its last bit is set */

	ARITHMETIC	= KNOWN | WRITES_RT | READS_RA,
	LOGICAL		= KNOWN | WRITES_RA | READS_RT,
	COMPARE		= KNOWN | WRITES_CRF | READS_RA,
};

struct effect {
	u64 reads;
	u64 writes;
};

unsigned int detpmu_ppc_reserves(u32 word)
{
	if (likely(OPCODE(word) != OP_X))
		return 0;
	switch (XO(word)) {
	case 52:	/* lbarx */
		return 1;
	case 116:	/* lharx */
		return 2;
	case 20:	/* lwarx */
		return 4;
	case 84:	/* ldarx */
		return 8;
	case 276:	/* lqarx */
		return 16;
	default:
		return 0;
	}
}

unsigned int detpmu_ppc_stores_conditionally(u32 word)
{
	if (OPCODE(word) != OP_X || !(word & 1))
		return 0;
	switch (XO(word)) {
	case 694:	/* stbcx. */
		return 1;
	case 726:	/* sthcx. */
		return 2;
	case 150:	/* stwcx. */
		return 4;
	case 214:	/* stdcx. */
		return 8;
	case 182:	/* stqcx. */
		return 16;
	default:
		return 0;
	}
}

static bool has_condition_field(u32 word)
{
	return OPCODE(word) == OP_BC ||
	       (OPCODE(word) == OP_XL &&
		(XO(word) == XO_BCLR || XO(word) == XO_BCCTR || XO(word) == XO_BCTAR));
}

bool detpmu_ppc_branches(u32 word)
{
	return OPCODE(word) == OP_B || has_condition_field(word);
}

bool detpmu_ppc_falls_through(u32 word)
{
	const u32 always = BO_IGNORE_CR | BO_KEEP_CTR;

	if (has_condition_field(word))
		return (FIELD_RT(word) & always) != always;
	return OPCODE(word) != OP_B && OPCODE(word) != OP_SC;
}

static unsigned int x_form_traits(u32 word)
{
	switch (XO(word)) {
	case 0: case 32:			/* cmp, cmpl */
		return COMPARE | READS_RB;
	case 28: case 60: case 124: case 284:	/* and, andc, nor, eqv */
	case 316: case 412: case 444: case 476:	/* xor, orc, or, nand */
	case 24: case 27: case 536: case 539:	/* slw, sld, srw, srd */
		return LOGICAL | READS_RB | MAY_RECORD;
	case 792: case 794:			/* sraw, srad */
		return LOGICAL | READS_RB | WRITES_CARRY | MAY_RECORD;
	case 824: case 826: case 827:		/* srawi, sradi */
		return LOGICAL | WRITES_CARRY | MAY_RECORD;
	case 922: case 954: case 986:		/* extsh, extsb, extsw */
		return LOGICAL | MAY_RECORD;
	case 40: case 266:			/* subf, add */
		return ARITHMETIC | READS_RB | MAY_RECORD;
	case 104:				/* neg */
		return ARITHMETIC | MAY_RECORD;
	case 8: case 10:			/* subfc, addc */
		return ARITHMETIC | READS_RB | WRITES_CARRY | MAY_RECORD;
	case 136: case 138:			/* subfe, adde */
		return ARITHMETIC | READS_RB | READS_CARRY | WRITES_CARRY | MAY_RECORD;
	case 200: case 202: case 234:		/* subfze, addze, addme */
		return ARITHMETIC | READS_CARRY | WRITES_CARRY | MAY_RECORD;
	case 598:				/* sync, lwsync */
		return KNOWN;
	default:
		return 0;
	}
}

static unsigned int traits(u32 word)
{
	switch (OPCODE(word)) {
	case 10: case 11:			/* cmpli, cmpi */
		return COMPARE;
	case 8: case 12:			/* subfic, addic */
		return ARITHMETIC | WRITES_CARRY;
	case 13:				/* addic. */
		return ARITHMETIC | WRITES_CARRY | WRITES_CR0;
	case 14: case 15:			/* addi, addis */
		return KNOWN | WRITES_RT | READS_RA0;
	case 20:				/* rlwimi */
		return LOGICAL | READS_RA | MAY_RECORD;
	case 21:				/* rlwinm */
		return LOGICAL | MAY_RECORD;
	case 24 ... 27:				/* ori, oris, xori, xoris */
		return LOGICAL;
	case 28: case 29:			/* andi., andis. */
		return LOGICAL | WRITES_CR0;
	case OP_RLD:				/* rldicl, rldicr and rldic only */
		return ((word >> 2) & 7) < 3 ? LOGICAL | MAY_RECORD : 0;
	case OP_X:
		return x_form_traits(word);
	default:
		return word == INSN_ISYNC ? KNOWN : 0;
	}
}

/* Whether it is integer arithmetic that every processor has, or a barrier. */
bool detpmu_ppc_is_simple(u32 word)
{
	return traits(word);
}

static struct effect effect_of(u32 word, unsigned int what)
{
	unsigned int rt = FIELD_RT(word), ra = FIELD_RA(word);
	struct effect effect = {};

	if (what & READS_RT)
		effect.reads |= GPR(rt);
	if ((what & READS_RA) || ((what & READS_RA0) && ra))
		effect.reads |= GPR(ra);
	if (what & READS_RB)
		effect.reads |= GPR(FIELD_RB(word));
	if (what & READS_CARRY)
		effect.reads |= CARRY;
	if (what & WRITES_RT)
		effect.writes |= GPR(rt);
	if (what & WRITES_RA)
		effect.writes |= GPR(ra);
	if (what & WRITES_CARRY)
		effect.writes |= CARRY;
	if (what & WRITES_CRF)
		effect.writes |= CR_FIELD(rt / 4);
	if ((what & WRITES_CR0) || ((what & MAY_RECORD) && (word & 1)))
		effect.writes |= CR_FIELD(0);
	return effect;
}

/* Returns false for an instruction that cannot be undone, or that is not known. */
static bool describe(u32 word, struct effect *effect)
{
	unsigned int what = traits(word);

	if (detpmu_ppc_reserves(word)) {
		*effect = effect_of(word, WRITES_RT | READS_RA0 | READS_RB);
		if (detpmu_ppc_reserves(word) == 16)
			effect->writes |= effect->writes << 1;
		return true;
	}
	if (has_condition_field(word)) {
		*effect = (struct effect){ .reads = CR_FIELD(FIELD_RA(word) / 4) };
		return (FIELD_RT(word) & (BO_IGNORE_CR | BO_KEEP_CTR)) == BO_KEEP_CTR &&
		       !(word & (BIT_LK | BIT_AA));
	}
	if (OPCODE(word) == OP_X && (XO(word) & 31) == XO_ISEL) {
		*effect = effect_of(word, WRITES_RT | READS_RA0 | READS_RB);
		effect->reads |= CR_FIELD((word >> 8) & 7);
		return true;
	}
	*effect = effect_of(word, what);
	return what;
}

/* Whether running @words again gives the same result, and all of them have surely run once. */
bool detpmu_ppc_is_repeatable(const u32 *words, unsigned int count)
{
	u64 inputs = 0, written = 0;
	struct effect effect;
	unsigned int i;

	for (i = 0; i < count; i++) {
		int target = (int)i + (s16)(words[i] & 0xfffc) / INSN_SIZE;

		if (!describe(words[i], &effect))
			return false;
		if (OPCODE(words[i]) == OP_BC && target > 0 && target <= (int)count)
			return false;
		inputs |= effect.reads & ~written;
		written |= effect.writes;
	}
	return !(inputs & written);
}
