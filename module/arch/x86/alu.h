/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Arithmetic for shortcuts. It is the processor's own, so even the flags that the
 * manual leaves undefined come out as they would have.
 */
#ifndef DETPMU_X86_ALU_H
#define DETPMU_X86_ALU_H

#include <linux/types.h>
#include <asm/processor-flags.h>

#define LAHF_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
			 X86_EFLAGS_SF)

/* The arithmetic flags, as LAHF and SETO leave them in AX. */
#define ALU_FLAG(name)	(X86_EFLAGS_##name << 8)
#define ALU_OVERFLOW	1

static inline u16 alu_flags_from(unsigned long rflags)
{
	return (rflags & LAHF_FLAGS) << 8 | (rflags & X86_EFLAGS_OF ? ALU_OVERFLOW : 0);
}

static inline unsigned long alu_flags_into(unsigned long rflags, u16 flags)
{
	return (rflags & ~(LAHF_FLAGS | X86_EFLAGS_OF)) | (flags >> 8 & LAHF_FLAGS) |
	       (flags & ALU_OVERFLOW) << X86_EFLAGS_OF_BIT;
}

/* @condition is the low half of the opcode of a Jcc, SETcc or CMOVcc. */
static __always_inline bool alu_holds(unsigned int flags, unsigned int condition)
{
	/* Bit 7 is free, and is made to say "less". */
	static const u16 any_of[] = {
		ALU_OVERFLOW, ALU_FLAG(CF), ALU_FLAG(ZF), ALU_FLAG(CF) | ALU_FLAG(ZF),
		ALU_FLAG(SF), ALU_FLAG(PF), 0x80, 0x80 | ALU_FLAG(ZF),
	};

	flags |= (flags >> 8 ^ flags << 7) & 0x80;
	return (!(flags & any_of[condition / 2])) == (condition & 1);
}

/* The first eight are numbered as in an opcode. */
enum alu_operation {
	ALU_ADD, ALU_OR, ALU_ADC, ALU_SBB, ALU_AND, ALU_SUB, ALU_XOR, ALU_CMP,
	ALU_TEST, ALU_INC, ALU_DEC, ALU_NOT, ALU_NEG, ALU_SHL, ALU_SHR, ALU_SAR, ALU_IMUL,
};

#define NATIVE(text)							\
	asm("add $0x7f, %%al\n\tsahf\n\t" text "\n\tlahf\n\tseto %%al"	\
	    : [a] "+&r" (a), "+&a" (*flags) : [b] "c" (b) : "cc")

#define BY_SIZE(byte, dword, qword) ({	\
	if (size == 8)			\
		NATIVE(qword);		\
	else if (size == 4)		\
		NATIVE(dword);		\
	else				\
		NATIVE(byte);		\
	a;				\
})

#define BINARY(name)	BY_SIZE(name " %b[b], %b[a]", name " %k[b], %k[a]", name " %q[b], %q[a]")
#define UNARY(name)	BY_SIZE(name " %b[a]", name " %k[a]", name " %q[a]")

/* @size is 1, 4 or 8 bytes, and never 1 for ALU_IMUL. Only so much of the result is valid. */
static __always_inline unsigned long alu_compute(enum alu_operation operation, unsigned int size,
						 unsigned long a, unsigned long b, u16 *flags)
{
	switch (operation) {
	case ALU_ADD:
		return BINARY("add");
	case ALU_OR:
		return BINARY("or");
	case ALU_ADC:
		return BINARY("adc");
	case ALU_SBB:
		return BINARY("sbb");
	case ALU_AND:
		return BINARY("and");
	case ALU_SUB:
		return BINARY("sub");
	case ALU_XOR:
		return BINARY("xor");
	case ALU_CMP:
		return BINARY("cmp");
	case ALU_TEST:
		return BINARY("test");
	case ALU_INC:
		return UNARY("inc");
	case ALU_DEC:
		return UNARY("dec");
	case ALU_NOT:
		return ~a;
	case ALU_NEG:
		return UNARY("neg");
	case ALU_SHL:
		return UNARY("shl %%cl,");
	case ALU_SHR:
		return UNARY("shr %%cl,");
	case ALU_SAR:
		return UNARY("sar %%cl,");
	default:
		return BY_SIZE("", "imul %k[b], %k[a]", "imul %q[b], %q[a]");
	}
}

#endif /* DETPMU_X86_ALU_H */
