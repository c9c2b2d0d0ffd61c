/* SPDX-License-Identifier: GPL-2.0 */
/* Decoding, reading and writing the operands of a shortcut. Page faults are disabled. */
#ifndef DETPMU_X86_OPERAND_H
#define DETPMU_X86_OPERAND_H

#include <linux/uaccess.h>
#include <asm/insn.h>

#include "x86.h"

#define WINDOW_SIZE	96
/* The places in it at which even the longest instruction fits. */
#define WINDOW_STARTS	(WINDOW_SIZE - MAX_INSN_SIZE + 1)
#define NO_WINDOW	(1UL << 63)

/**
 * struct stretch - a thread, while some of its instructions are done in software
 * @code: a copy of some of the open page, since each opening of user space is slow
 * @window: the address of that copy, or NO_WINDOW
 * @regs: all up to date but for the address and the flags
 * @origin: added to a pointer into @code, gives the thread's address
 * @segment: the base of the instruction's operand in memory
 * @left: how many more instructions may be done
 * @left_at_branch: that, at the last conditional branch
 * @branches: how many of those there were
 * @flags: as alu.h has them
 * @accesses: memory may be read and written
 */
struct stretch {
	u64 code[WINDOW_SIZE / sizeof(u64)];
	unsigned long window;
	struct pt_regs *regs;
	unsigned long origin;
	unsigned long segment;
	u32 left;
	u32 left_at_branch;
	u32 branches;
	u16 flags;
	bool accesses;
};

/**
 * struct operands - what a ModRM byte and its followers say
 * @end: the first byte after them
 * @field: the byte's middle, which is a register's number or a part of the opcode
 * @rm: the other operand if it is a register, or NULL
 * @address: of that operand otherwise, less its segment
 */
struct operands {
	const u8 *end;
	unsigned int field;
	void *rm;
	unsigned long address;
};

static __always_inline unsigned long address_of(const struct stretch *s, const u8 *code)
{
	return s->origin + (unsigned long)code;
}

static __always_inline long constant(const u8 *code, unsigned int size)
{
	s32 value;

	if (size == 1)
		return (s8)*code;
	if (size == 2)
		return (s16)(code[0] | code[1] << 8);
	memcpy(&value, code, sizeof(value));
	return value;
}

/* @extension is a bit of the REX prefix. */
static __always_inline unsigned long *gpr(const struct stretch *s, unsigned int number,
					  unsigned int extension)
{
	return detpmu_x86_register(s->regs, number + 8 * !!extension);
}

/* Without a REX prefix, bytes 4 to 7 are AH to BH. */
static __always_inline void *sized_gpr(const struct stretch *s, unsigned int number,
				       unsigned int extension, unsigned int rex, unsigned int size)
{
	if (size == 1 && !rex && number >= 4)
		return (u8 *)gpr(s, number - 4, 0) + 1;
	return gpr(s, number, extension);
}

/* @size is that of the operand; @trailing, of the constant that ends the instruction. */
static __always_inline struct operands decode_operands(const struct stretch *s, const u8 *code,
						       unsigned int rex, unsigned int size,
						       unsigned int trailing)
{
	unsigned int modrm = *code++, mod = X86_MODRM_MOD(modrm), base = X86_MODRM_RM(modrm);
	struct operands op = { .end = code, .field = X86_MODRM_REG(modrm) };

	if (mod == 3) {
		op.rm = sized_gpr(s, base, X86_REX_B(rex), rex, size);
		/* Lets the compiler keep the two kinds of operand apart. */
		if (!op.rm)
			__builtin_unreachable();
		return op;
	}
	if (base == 4) {
		unsigned int sib = *op.end++;

		base = X86_SIB_BASE(sib);
		if (X86_SIB_INDEX(sib) != 4 || X86_REX_X(rex))
			op.address = *gpr(s, X86_SIB_INDEX(sib), X86_REX_X(rex))
				     << X86_SIB_SCALE(sib);
	} else if (!mod && base == 5) {
		op.address = address_of(s, code + 4 + trailing);
	}
	if (mod || base != 5)
		op.address += *gpr(s, base, X86_REX_B(rex));
	if (mod == 1) {
		op.address += constant(op.end++, 1);
	} else if (mod == 2 || base == 5) {
		op.address += constant(op.end, 4);
		op.end += 4;
	}
	return op;
}

static __always_inline void *field_gpr(const struct stretch *s, const struct operands *op,
				       unsigned int rex, unsigned int size)
{
	return sized_gpr(s, op->field, X86_REX_R(rex), rex, size);
}

/* Whatever lies beyond @size in what these two read is to be ignored. */
static __always_inline unsigned long read_gpr(const void *reg, unsigned int size)
{
	return size == 1 ? *(const u8 *)reg : *(const unsigned long *)reg;
}

static __always_inline bool read_memory(const struct stretch *s, unsigned long address,
					unsigned int size, unsigned long *value)
{
	if (!s->accesses)
		return false;
	if (size == 8)
		return !get_user(*value, (const u64 __user *)address);
	if (size == 4)
		return !get_user(*value, (const u32 __user *)address);
	if (size == 2)
		return !get_user(*value, (const u16 __user *)address);
	return !get_user(*value, (const u8 __user *)address);
}

static __always_inline void write_gpr(void *reg, unsigned int size, unsigned long value)
{
	if (size == 1)
		*(u8 *)reg = value;
	else if (size == 2)
		*(u16 *)reg = value;
	else
		*(unsigned long *)reg = size == 8 ? value : (u32)value;
}

/* One store, so it is as atomic as the program's, and does nothing if it faults. */
static __always_inline bool write_memory(struct stretch *s, unsigned long address,
					 unsigned int size, unsigned long value)
{
	if (!s->accesses)
		return false;
	/* The program may be changing the code that it runs next, through any mapping of it. */
	if ((address + size - s->window) % PAGE_SIZE < WINDOW_SIZE + size)
		s->window = NO_WINDOW;
	if (size == 8)
		return !put_user(value, (u64 __user *)address);
	if (size == 4)
		return !put_user((u32)value, (u32 __user *)address);
	if (size == 2)
		return !put_user((u16)value, (u16 __user *)address);
	return !put_user((u8)value, (u8 __user *)address);
}

static __always_inline bool read_rm(const struct stretch *s, const struct operands *op,
				    unsigned int size, unsigned long *value)
{
	if (!op->rm)
		return read_memory(s, s->segment + op->address, size, value);
	*value = read_gpr(op->rm, size);
	return true;
}

static __always_inline bool write_rm(struct stretch *s, const struct operands *op,
				     unsigned int size, unsigned long value)
{
	if (!op->rm)
		return write_memory(s, s->segment + op->address, size, value);
	write_gpr(op->rm, size, value);
	return true;
}

#endif /* DETPMU_X86_OPERAND_H */
