// SPDX-License-Identifier: GPL-2.0
/*
 * Doing the commonest integer instructions in software, which is far cheaper than a
 * trap for each. One that is unknown, or would fault, is refused before it has changed
 * anything, and the processor is left to step it.
 *
 * analyse_instr() takes several times as long as all of this, so it gets only the
 * rarer arithmetic. Applying its result is left to us: emulate_step() is not exported.
 */
#include <linux/bitops.h>
#include <linux/sched/signal.h>
#include <asm/inst.h>
#include <asm/sstep.h>

#include "powerpc.h"

#define FIRST_NONVOLATILE	14
/*
 * Each closing of user space can flush the L1 cache, so it stays open from one instruction to
 * the next. A 32-bit processor flushes nothing, and opens only one segment at a time.
 */
#define STAYS_OPEN		IS_ENABLED(CONFIG_PPC64)

#define CR_LT			8U
#define CR_GT			4U
#define CR_EQ			2U
#define XER_SO_BIT		31

#define RECORDS(word)		((word) & 1)
#define FIELD_SPR(word)		(FIELD_RB(word) << 5 | FIELD_RA(word))

/* Reserved in a compare, and in a branch to a register. What is not defined is not done here. */
#define COMPARE_RESERVED	(BIT(22) | (IS_ENABLED(CONFIG_PPC64) ? 0 : BIT(21)))
#define BRANCH_RESERVED		GENMASK(15, 13)

/**
 * struct stretch - a thread, while some of its instructions are done in software
 * @regs: all up to date but for the address
 * @written: the set of general registers that were
 * @accesses: memory may be read and written
 */
struct stretch {
	struct pt_regs *regs;
	u32 written;
	bool accesses;
};

static __always_inline bool set_gpr(struct stretch *s, unsigned int number, unsigned long value)
{
	s->regs->gpr[number] = value;
	s->written |= 1U << number;
	return true;
}

static __always_inline unsigned long base_of(const struct stretch *s, u32 word)
{
	return FIELD_RA(word) ? s->regs->gpr[FIELD_RA(word)] : 0;
}

static __always_inline bool set_cr(struct stretch *s, unsigned int field, bool less, bool equal)
{
	unsigned int shift = 28 - 4 * field;
	u32 bits = (less ? CR_LT : equal ? CR_EQ : CR_GT) | (s->regs->xer >> XER_SO_BIT & 1);

	s->regs->ccr = (s->regs->ccr & ~(0xfU << shift)) | bits << shift;
	return true;
}

static __always_inline bool result(struct stretch *s, unsigned int number, unsigned long value,
				   bool records)
{
	if (records)
		set_cr(s, 0, (long)value < 0, !value);
	return set_gpr(s, number, value);
}

static __always_inline bool compare(struct stretch *s, u32 word, unsigned long b, bool is_signed)
{
	unsigned long a = s->regs->gpr[FIELD_RA(word)];
	bool wide = FIELD_RT(word) & 1;

	if (word & COMPARE_RESERVED)
		return false;
	if (!wide) {
		a <<= BITS_PER_LONG - 32;
		b <<= BITS_PER_LONG - 32;
	}
	return set_cr(s, FIELD_RT(word) / 4, is_signed ? (long)a < (long)b : a < b, a == b);
}

/* A mask that wraps around is left to analyse_instr(). */
static __always_inline bool rlwinm(struct stretch *s, u32 word)
{
	unsigned int begin = word >> 6 & 31, end = word >> 1 & 31;
	u32 value = rol32(s->regs->gpr[FIELD_RT(word)], FIELD_RB(word));

	return begin <= end &&
	       result(s, FIELD_RA(word), value & (U32_MAX >> begin) & (U32_MAX << (31 - end)),
		      RECORDS(word));
}

static __always_inline bool rotate_doubleword(struct stretch *s, u32 word)
{
	unsigned int shift = FIELD_RB(word) | (word & 2) << 4;
	unsigned int edge = (word >> 6 & 31) | (word & 32);
	u64 value = rol64(s->regs->gpr[FIELD_RT(word)], shift);

	switch (word >> 2 & 7) {
	case 0:		/* rldicl */
		return result(s, FIELD_RA(word), value & (U64_MAX >> edge), RECORDS(word));
	case 1:		/* rldicr */
		return result(s, FIELD_RA(word), value & (U64_MAX << (63 - edge)), RECORDS(word));
	default:
		return false;
	}
}

static __always_inline bool open_user(const void __user *at, unsigned int size, bool writes)
{
	if (!STAYS_OPEN)
		return writes ? user_write_access_begin(at, size) :
				user_read_access_begin(at, size);
	if (!access_ok(at, size))
		return false;
	barrier_nospec();
	return true;
}

static __always_inline void close_user(bool writes)
{
	if (!STAYS_OPEN && writes)
		user_write_access_end();
	else if (!STAYS_OPEN)
		user_read_access_end();
}

static __always_inline bool read_user(const void __user *at, unsigned int size,
				      unsigned long *value)
{
	if (!open_user(at, size, false))
		return false;
	if (size == 1)
		unsafe_get_user(*value, (const u8 __user *)at, fault);
	else if (size == 2)
		unsafe_get_user(*value, (const u16 __user *)at, fault);
	else if (size == 4)
		unsafe_get_user(*value, (const u32 __user *)at, fault);
	else
		unsafe_get_user(*value, (const unsigned long __user *)at, fault);
	close_user(false);
	return true;
fault:
	close_user(false);
	return false;
}

static __always_inline bool write_user(void __user *at, unsigned int size, unsigned long value)
{
	if (!open_user(at, size, true))
		return false;
	if (size == 1)
		unsafe_put_user(value, (u8 __user *)at, fault);
	else if (size == 2)
		unsafe_put_user(value, (u16 __user *)at, fault);
	else if (size == 4)
		unsafe_put_user(value, (u32 __user *)at, fault);
	else
		unsafe_put_user(value, (unsigned long __user *)at, fault);
	close_user(true);
	return true;
fault:
	close_user(true);
	return false;
}

enum { SIGNED = BIT(0), UPDATING = BIT(1), STORING = BIT(2) };

/* One access, so it is as atomic as the program's. One that is not aligned might trap. */
static __always_inline bool access(struct stretch *s, u32 word, unsigned long offset,
				   unsigned int size, unsigned int how)
{
	unsigned long address = base_of(s, word) + offset, value = s->regs->gpr[FIELD_RT(word)];
	unsigned int spare = BITS_PER_LONG - size * BITS_PER_BYTE;
	void __user *at = (void __user *)address;

	if (!s->accesses || size > sizeof(long) || !IS_ALIGNED(address, size))
		return false;
	/* The invalid forms. */
	if ((how & UPDATING) &&
	    (!FIELD_RA(word) || (!(how & STORING) && FIELD_RA(word) == FIELD_RT(word))))
		return false;

	if (!(how & STORING ? write_user(at, size, value) : read_user(at, size, &value)))
		return false;

	if (!(how & STORING))
		set_gpr(s, FIELD_RT(word), how & SIGNED ? (long)(value << spare) >> spare : value);
	return !(how & UPDATING) || set_gpr(s, FIELD_RA(word), address);
}

static __always_inline unsigned int update_if(bool wanted)
{
	return wanted ? UPDATING : 0;
}

static __always_inline unsigned long *special_register(struct pt_regs *regs, u32 word)
{
	if (FIELD_SPR(word) == SPRN_LR)
		return &regs->link;
	return FIELD_SPR(word) == SPRN_CTR ? &regs->ctr : NULL;
}

static __always_inline bool x_form(struct stretch *s, u32 word)
{
	unsigned int rt = FIELD_RT(word), ra = FIELD_RA(word);
	unsigned long *gpr = s->regs->gpr, b = gpr[FIELD_RB(word)], *spr;
	unsigned int update = update_if(XO(word) & 32);
	bool plain = !RECORDS(word);	/* where that bit is reserved */

	switch (XO(word)) {
	case 28:				/* and */
		return result(s, ra, gpr[rt] & b, RECORDS(word));
	case 316:				/* xor */
		return result(s, ra, gpr[rt] ^ b, RECORDS(word));
	case 444:				/* or */
		/* Of a register with itself, it is a hint that can set the thread's priority. */
		return (rt != ra || ra != FIELD_RB(word) || RECORDS(word)) &&
		       result(s, ra, gpr[rt] | b, RECORDS(word));
	case 986:				/* extsw */
		return IS_ENABLED(CONFIG_PPC64) && !FIELD_RB(word) &&
		       result(s, ra, (s32)gpr[rt], RECORDS(word));
	case 40:				/* subf */
		return result(s, rt, b - gpr[ra], RECORDS(word));
	case 266:				/* add */
		return result(s, rt, gpr[ra] + b, RECORDS(word));
	case 235:				/* mullw */
		return result(s, rt, (s64)(s32)gpr[ra] * (s32)b, RECORDS(word));
	case 0:					/* cmp */
		return plain && compare(s, word, b, true);
	case 32:				/* cmpl */
		return plain && compare(s, word, b, false);
	case 339:				/* mfspr */
		spr = special_register(s->regs, word);
		return plain && spr && set_gpr(s, rt, *spr);
	case 467:				/* mtspr */
		spr = special_register(s->regs, word);
		if (!plain || !spr)
			return false;
		*spr = gpr[rt];
		return true;
	case 21: case 53:			/* ldx, ldux */
		return plain && access(s, word, b, 8, update);
	case 23: case 55:			/* lwzx, lwzux */
		return plain && access(s, word, b, 4, update);
	case 87: case 119:			/* lbzx, lbzux */
		return plain && access(s, word, b, 1, update);
	case 149: case 181:			/* stdx, stdux */
		return plain && access(s, word, b, 8, STORING | update);
	case 151: case 183:			/* stwx, stwux */
		return plain && access(s, word, b, 4, STORING | update);
	case 215: case 247:			/* stbx, stbux */
		return plain && access(s, word, b, 1, STORING | update);
	default:
		return false;
	}
}

static __always_inline bool operate(struct stretch *s, u32 word)
{
	unsigned int rt = FIELD_RT(word), ra = FIELD_RA(word);
	unsigned long *gpr = s->regs->gpr, low = (u16)word, offset = (s16)word;
	unsigned int update = update_if(OPCODE(word) & 1);

	switch (OPCODE(word)) {
	case 7:					/* mulli */
		return set_gpr(s, rt, gpr[ra] * offset);
	case 10:				/* cmpli */
		return compare(s, word, low, false);
	case 11:				/* cmpi */
		return compare(s, word, offset, true);
	case 14:				/* addi */
		return set_gpr(s, rt, base_of(s, word) + offset);
	case 15:				/* addis */
		return set_gpr(s, rt, base_of(s, word) + (offset << 16));
	case 21:
		return rlwinm(s, word);
	case 24:				/* ori */
		return set_gpr(s, ra, gpr[rt] | low);
	case 28:				/* andi. */
		return result(s, ra, gpr[rt] & low, true);
	case OP_RLD:
		return IS_ENABLED(CONFIG_PPC64) && rotate_doubleword(s, word);
	case OP_X:
		return x_form(s, word);
	case 32: case 33:			/* lwz, lwzu */
		return access(s, word, offset, 4, update);
	case 34: case 35:			/* lbz, lbzu */
		return access(s, word, offset, 1, update);
	case 36: case 37:			/* stw, stwu */
		return access(s, word, offset, 4, STORING | update);
	case 38: case 39:			/* stb, stbu */
		return access(s, word, offset, 1, STORING | update);
	case 40: case 41:			/* lhz, lhzu */
		return access(s, word, offset, 2, update);
	case 42: case 43:			/* lha, lhau */
		return access(s, word, offset, 2, SIGNED | update);
	case 44: case 45:			/* sth, sthu */
		return access(s, word, offset, 2, STORING | update);
	case 58:				/* ld, ldu, lwa */
		if ((word & 3) == 2 && IS_ENABLED(CONFIG_PPC64))
			return access(s, word, offset & ~3UL, 4, SIGNED);
		return !(word & 2) && access(s, word, offset & ~3UL, 8, update_if(word & 1));
	case 62:				/* std, stdu */
		return !(word & 2) &&
		       access(s, word, offset & ~3UL, 8, STORING | update_if(word & 1));
	default:
		return false;
	}
}

/* analyse_instr() would ignore a reserved field, and take what operate() has refused for cause. */
static bool may_analyse(u32 word)
{
	if (OPCODE(word) == 10 || OPCODE(word) == 11)		/* cmpli, cmpi */
		return false;
	if (OPCODE(word) == OP_X) {
		switch (XO(word)) {
		case 0: case 32: case 444: case 986:		/* cmp, cmpl, or, extsw */
			return false;
		case 104: case 200: case 202: case 234:		/* neg, subfze, addze, addme */
		case 922: case 954:				/* extsh, extsb */
			return !FIELD_RB(word);
		}
	}
	return detpmu_ppc_is_simple(word);
}

/* Returns the set of general registers that it wrote, or a negative number if it refuses. */
static noinline s64 analyse(struct pt_regs *regs, u32 word)
{
	struct instruction_op op;

	if (!may_analyse(word) || analyse_instr(&op, regs, ppc_inst(word)) != 1 ||
	    GETTYPE(op.type) != COMPUTE)
		return -1;
	if (op.type & SETCC)
		regs->ccr = op.ccval;
	if (op.type & SETXER)
		regs->xer = op.xerval;
	if (!(op.type & SETREG))
		return 0;
	regs->gpr[op.reg] = op.val;
	return BIT_ULL(op.reg);
}

static __always_inline bool is_taken(struct pt_regs *regs, u32 word)
{
	unsigned int options = FIELD_RT(word);
	bool bit = regs->ccr >> (31 - FIELD_RA(word)) & 1;

	if (!(options & BO_KEEP_CTR) && !--regs->ctr != !!(options & BO_IF_CTR_ZERO))
		return false;
	return (options & BO_IGNORE_CR) || bit == !!(options & BO_IF_SET);
}

/* Returns false unless the instruction at @nip is a branch, which then moves it. */
static __always_inline bool branch(struct pt_regs *regs, u32 word, unsigned long *nip)
{
	unsigned long next = *nip + INSN_SIZE, target = word & BIT_AA ? 0 : *nip;

	if (OPCODE(word) == OP_BC)
		target += (s16)word;
	else if (OPCODE(word) == OP_B)
		target += sign_extend32(word, 25);
	else if (OPCODE(word) != OP_XL || (word & BRANCH_RESERVED))
		return false;
	else if (XO(word) == XO_BCLR)
		target = regs->link;
	else if (XO(word) == XO_BCCTR && (FIELD_RT(word) & BO_KEEP_CTR))
		target = regs->ctr;
	else
		return false;

	*nip = OPCODE(word) == OP_B || is_taken(regs, word) ? target & ~(INSN_SIZE - 1UL) : next;
	if (word & BIT_LK)
		regs->link = next;
	return true;
}

/* Only from the page that has just been seen to be executable. */
static __always_inline bool fetch(unsigned long page, unsigned long nip, u32 *word)
{
	const u32 __user *at = (const u32 __user *)(page | (nip & ~PAGE_MASK));

	if ((nip & PAGE_MASK) != page || (!STAYS_OPEN && !open_user(at, INSN_SIZE, false)))
		return false;
	unsafe_get_user(*word, at, fault);
	close_user(false);
	return true;
fault:
	close_user(false);
	return false;
}

static __always_inline bool begin_stretch(unsigned long page)
{
	return !STAYS_OPEN || user_access_begin((void __user *)page, PAGE_SIZE);
}

static __always_inline void end_stretch(void)
{
	if (STAYS_OPEN)
		user_access_end();
}

static bool is_native(const struct pt_regs *regs)
{
	return !((regs->msr ^ MSR_KERNEL) & (MSR_64BIT | MSR_LE)) && !MSR_TM_ACTIVE(regs->msr);
}

/* Reloading the registers would make the thread take it, at a place that depends on the margin. */
static bool signal_awaits_another_thread(void)
{
	sigset_t deliverable;

	sigandnsets(&deliverable, &current->signal->shared_pending.signal, &current->blocked);
	return !sigisemptyset(&deliverable);
}

bool detpmu_arch_shortcuts(struct detpmu_arch *arch, struct pt_regs *regs, u32 budget,
			   bool accesses, struct detpmu_progress *progress)
{
	/* A debugger's watchpoint must see each access. */
	struct stretch s = { .regs = regs, .accesses = accesses && !current->ptrace };
	unsigned long nip = regs->nip, page = arch->open_page;
	u32 done = 0, branches = 0, at_branch = 0, word;
	bool open;
	s64 written;

	if (!page || !is_native(regs) || signal_awaits_another_thread())
		return false;

	pagefault_disable();
	for (open = begin_stretch(page); open && done < budget && fetch(page, nip, &word); done++) {
		if (OPCODE(word) - OP_BC <= OP_XL - OP_BC) {
			if (!branch(regs, word, &nip))
				break;
			branches++;
			at_branch = done + 1;
			continue;
		}
		if (!operate(&s, word)) {
			end_stretch();
			written = analyse(regs, word);
			open = written >= 0 && begin_stretch(page);
			if (written < 0)
				break;
			s.written |= written;
		}
		nip += INSN_SIZE;
	}
	if (open)
		end_stretch();
	pagefault_enable();
	if (!done)
		return false;

	if (s.written >> FIRST_NONVOLATILE)
		ppc_reload_all_registers();
	regs_set_return_ip(regs, nip);
	arch->nip = nip;
	*progress = (struct detpmu_progress) {
		.completed = done,
		.branches = branches,
		.since = done - at_branch,
	};
	return true;
}
