/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Arithmetic for shortcuts. It is the processor's own. A flag that the manuals leave
 * undefined can differ between two forms of one operation, so a shift or a product is
 * done in the very form that the program has. Where a wide constant rules that out, the
 * last two functions find whether another form will do on this CPU.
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
	ALU_TEST, ALU_INC, ALU_DEC, ALU_NOT, ALU_NEG,
};

/* Numbered as in a ModRM byte. */
enum alu_shift { ALU_SHL = 4, ALU_SHR = 5, ALU_SAR = 7 };

enum alu_count { ALU_BY_ONE, ALU_BY_CL, ALU_BY_CONSTANT };

/* Runs @text on a and *flags, and gives a. Its other operand is @other, with @constraint. */
#define NATIVE(text, constraint, other) ({				\
	asm("add $0x7f, %%al\n\tsahf\n\t" text "\n\tlahf\n\tseto %%al"	\
	    : [a] "+&r" (a), "+&a" (*flags)				\
	    : [b] constraint(other) : "cc");				\
	a;								\
})

#define BY_SIZE(byte, word, dword, qword)						\
	(size == 8 ? NATIVE(qword, "c", b) : size == 4 ? NATIVE(dword, "c", b) :	\
	 size == 2 ? NATIVE(word, "c", b) : NATIVE(byte, "c", b))

#define BINARY(name)	BY_SIZE(name " %b[b], %b[a]", name " %w[b], %w[a]",		\
				name " %k[b], %k[a]", name " %q[b], %q[a]")
#define UNARY(name)	BY_SIZE(name " %b[a]", name " %w[a]", name " %k[a]", name " %q[a]")

/* @size is 1, 2, 4 or 8 bytes. Only so much of the result is valid. */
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
	default:
		return UNARY("neg");
	}
}

/* Here and in a shift, @size is 4 or 8. */
static __always_inline unsigned long alu_multiply(unsigned int size, unsigned long a,
						  unsigned long b, bool b_in_memory, u16 *flags)
{
	unsigned long copy = b;

	if (b_in_memory)
		return size == 8 ? NATIVE("imul %[b], %q[a]", "m", copy) :
				   NATIVE("imul %[b], %k[a]", "m", copy);
	return size == 8 ? NATIVE("imul %q[b], %q[a]", "c", b) :
			   NATIVE("imul %k[b], %k[a]", "c", b);
}

/* An instruction for each constant from @n on, chosen by the bits of count. */
#define CONSTANTS_2(text, n)	(count & 1 ? NATIVE(text, "i", (n) + 1) : NATIVE(text, "i", n))
#define CONSTANTS_4(text, n)	(count & 2 ? CONSTANTS_2(text, (n) + 2) : CONSTANTS_2(text, n))
#define CONSTANTS_8(text, n)	(count & 4 ? CONSTANTS_4(text, (n) + 4) : CONSTANTS_4(text, n))
#define CONSTANTS_16(text, n)	(count & 8 ? CONSTANTS_8(text, (n) + 8) : CONSTANTS_8(text, n))
#define CONSTANTS_32(text, n)	(count & 16 ? CONSTANTS_16(text, (n) + 16) : CONSTANTS_16(text, n))
#define CONSTANTS_64(text, n)	(count & 32 ? CONSTANTS_32(text, (n) + 32) : CONSTANTS_32(text, n))

#define BY_COUNT(name, target, constants)					\
	(by == ALU_BY_CONSTANT ? constants(name " %[b], " target, 0) :		\
	 by == ALU_BY_CL ? NATIVE(name " %%cl, " target, "c", count) :		\
			   NATIVE(name " " target, "i", 1))

#define SHIFT(name) \
	(size == 8 ? BY_COUNT(name, "%q[a]", CONSTANTS_64) : BY_COUNT(name, "%k[a]", CONSTANTS_32))

/* The assembler would turn a constant of one into the shorter form. */
static __always_inline bool alu_has_shift_by(unsigned int size, unsigned int constant)
{
	return constant != 1 && constant < 8 * size;
}

/* Of a register. */
static __always_inline unsigned long alu_shift(enum alu_shift shift, enum alu_count by,
					       unsigned int size, unsigned long a,
					       unsigned long count, u16 *flags)
{
	return shift == ALU_SHL ? SHIFT("shl") : shift == ALU_SHR ? SHIFT("shr") : SHIFT("sar");
}

#define TRY_FORM(text)								\
	"mov %[a], %%rdx\n\tmov %[a], %[m]\n\tmov %k[before], %%eax\n\tsahf\n\t"	\
	"mov %[a], %%rax\n\t" text "\n\tlahf\n\tor %%eax, %k[after]\n\t"

#define TRY_SIZE(name, ax, cx, dx, constant)						\
	asm(TRY_FORM(name " " cx ", " dx) TRY_FORM(name " " dx ", " dx)			\
	    TRY_FORM(name " " cx ", %[m]") TRY_FORM(name " %[m], " dx)			\
	    TRY_FORM(name " $0x1f, " dx) TRY_FORM(name " $0x1f, %[m]")			\
	    TRY_FORM(name " " constant ", " dx) TRY_FORM(name " " constant ", %[m]")	\
	    TRY_FORM(name " " constant ", " ax)						\
	    : [after] "+&r" (after), [m] "=m" (memory)					\
	    : [a] "r" (a), "c" (b), [before] "r" (before) : "rax", "rdx", "cc")

#define TRY_LOGIC(name) ({						\
	TRY_SIZE(name "b", "%%al", "%%cl", "%%dl", "$-1");		\
	TRY_SIZE(name "w", "%%ax", "%%cx", "%%dx", "$0x1f1f");		\
	TRY_SIZE(name "l", "%%eax", "%%ecx", "%%edx", "$0x1f1f");	\
	TRY_SIZE(name "q", "%%rax", "%%rcx", "%%rdx", "$0x1f1f");	\
})

/*
 * AND, OR, XOR and TEST leave AF undefined, and their constants are too many to have an
 * instruction each. Their forms can stand for each other on a CPU where all of them clear it.
 */
static inline bool alu_logic_clears_af(void)
{
	static const unsigned long values[] = { 0, 0x0f, 0x18, ~0UL };
	unsigned long a, b, memory;
	u32 i, before, after = 0;

	for (i = 0; i < 32; i++) {
		a = values[i & 3];
		b = values[i >> 2 & 3];
		before = i & 16 ? ALU_FLAG(AF) : 0;
		TRY_LOGIC("and");
		TRY_LOGIC("or");
		TRY_LOGIC("xor");
		TRY_LOGIC("test");
	}
	return !(after & ALU_FLAG(AF));
}

#define TRY_PRODUCT(size, constant, operands, constraint) ({				\
	u16 wanted = before;								\
											\
	*flags = before;								\
	alu_multiply(size, b, constant, false, &wanted);				\
	NATIVE("imul $" #constant ", " operands, constraint, b);			\
	differ |= *flags ^ wanted;							\
})

#define TRY_PRODUCTS(constant) ({				\
	TRY_PRODUCT(4, constant, "%k[b], %k[a]", "c");		\
	TRY_PRODUCT(4, constant, "%[b], %k[a]", "m");		\
	TRY_PRODUCT(8, constant, "%q[b], %q[a]", "c");		\
	TRY_PRODUCT(8, constant, "%[b], %q[a]", "m");		\
})

/* Whether IMUL by a constant leaves all flags as IMUL by a register does. */
static inline bool alu_products_agree(void)
{
	static const unsigned long values[] = {
		0, 1, 0x0f, 0x80000000, 0xfffffffd, 0x123456789abcdef, 1UL << 63, ~0UL,
	};
	u16 before, differ = 0, flags[1];
	unsigned long a = 0, b;
	unsigned int i;

	for (i = 0; i < 16; i++) {
		b = values[i / 2];
		before = alu_flags_from(i % 2 ? ~0UL : 0);
		TRY_PRODUCTS(0);
		TRY_PRODUCTS(-7);
		TRY_PRODUCTS(0x10000);
		TRY_PRODUCTS(-0x19660d);
	}
	return !differ;
}

#endif /* DETPMU_X86_ALU_H */
