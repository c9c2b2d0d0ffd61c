// SPDX-License-Identifier: GPL-2.0
/* The arithmetic of x86 shortcuts, against wider arithmetic in C. */
#include "harness.h"
#include "x86/alu.h"

#define ARITHMETIC_FLAGS	(LAHF_FLAGS | X86_EFLAGS_OF)

static __int128 as_unsigned(u64 value, unsigned int size)
{
	return value & (UINT64_MAX >> (64 - 8 * size));
}

static __int128 as_signed(u64 value, unsigned int size)
{
	return (s64)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static __int128 calculate(enum alu_operation operation, __int128 a, __int128 b, bool carry)
{
	const __int128 results[] = {
		[ALU_ADD] = a + b, [ALU_OR] = a | b, [ALU_ADC] = a + b + carry,
		[ALU_SBB] = a - b - carry, [ALU_AND] = a & b, [ALU_SUB] = a - b, [ALU_XOR] = a ^ b,
		[ALU_CMP] = a - b, [ALU_TEST] = a & b, [ALU_INC] = a + 1, [ALU_DEC] = a - 1,
		[ALU_NOT] = ~a, [ALU_NEG] = -a,
	};

	return results[operation];
}

static const unsigned int sizes[] = { 1, 4, 8 };

TEST(results_and_flags)
{
	for (int round = 0; round < 50000; round++) {
		enum alu_operation operation = below(ALU_NEG + 1);
		u64 a = any_number(), b = any_number(), before = any_number(), after, result;
		bool carry = before & X86_EFLAGS_CF;
		u16 flags = alu_flags_from(before);
		unsigned int size = ONE_OF(sizes);
		__int128 wide = calculate(operation, as_unsigned(a, size), as_unsigned(b, size),
					  carry);

		describe_case("operation %d of %u bytes: %#lx, %#lx", operation, size, a, b);
		result = alu_compute(operation, size, a, b, &flags);
		after = alu_flags_into(before, flags);
		EQUAL(as_unsigned(result, size),
		      as_unsigned(operation == ALU_CMP || operation == ALU_TEST ? a : wide, size));
		EQUAL((after ^ before) & (operation == ALU_NOT ? ~0UL : ~ARITHMETIC_FLAGS), 0);
		if (operation == ALU_NOT)
			continue;
		EQUAL(!!(after & X86_EFLAGS_ZF), !as_unsigned(wide, size));
		EQUAL(!!(after & X86_EFLAGS_SF), as_signed(wide, size) < 0);
		EQUAL(!!(after & X86_EFLAGS_PF), !__builtin_parity((u8)wide));
		EQUAL(!!(after & X86_EFLAGS_OF), as_signed(wide, size) !=
		      calculate(operation, as_signed(a, size), as_signed(b, size), carry));
		EQUAL(after & X86_EFLAGS_CF, operation == ALU_INC || operation == ALU_DEC ? carry :
					     wide != as_unsigned(wide, size));
	}
}

/* For every pair of bytes. An odd condition is the opposite of the one before it. */
TEST(conditions_after_a_comparison)
{
	for (unsigned int pair = 0; pair < 1 << 16; pair++) {
		const u8 a = pair >> 8, b = pair, difference = a - b;
		const bool holds[] = {
			(s8)a - (s8)b != (s8)difference, a < b, a == b, a <= b, (s8)difference < 0,
			!__builtin_parity(difference), (s8)a < (s8)b, (s8)a <= (s8)b,
		};
		u16 flags = 0;

		alu_compute(ALU_CMP, 1, a, b, &flags);
		for (unsigned int condition = 0; condition < 16; condition++)
			EQUAL(alu_holds(flags, condition), holds[condition / 2] ^ condition % 2);
	}
}
