// SPDX-License-Identifier: GPL-2.0
/* Instructions that give chance or time, and cannot be made to fault. These modes print it. */
#include <sched.h>

#include "posix.h"

static void print_distinct(const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		CHECK(values[i] != values[(i + 1) % count]);
		dprintf(STDOUT_FILENO, "%llx ", (unsigned long long)values[i]);
	}
}

#ifdef __x86_64__
/* Bytes that only look like rdrand: an operand, and a table among the code. */
static void check_lookalikes(void)
{
	const uint8_t *table;
	uint32_t operand;

	asm volatile("mov $0xf0c70f90, %0\n"
		     ".pushsection .text.table, \"ax\"\n"
		     "1: .byte 0x06, 0x0f, 0xc7, 0xf0\n"
		     ".popsection\n"
		     "lea 1b(%%rip), %1" : "=r"(operand), "=r"(table));
	CHECK(operand >> 16 == 0xf0c7 && table[2] == 0xc7);
}

/* Each must set the carry, clear the zero flag, and write just its part of the register. */
#define DRAW(instruction, name) ({						\
	register uint64_t value_ asm(name) = UINT64_MAX;			\
	bool carry_, zero_;							\
										\
	asm volatile("cmp %0, %0; " instruction					\
		     : "+r"(value_), "=@ccc"(carry_), "=@ccz"(zero_));		\
	CHECK(carry_ && !zero_);						\
	value_;									\
})

MODE(chance_instructions)
{
	const uint64_t values[] = {
		DRAW("rdrand %q0", "rbx"), DRAW("rdseed %q0", "r13"), DRAW("rdrand %k0", "r12"),
		DRAW("rdseed %k0", "rbx"), DRAW("rdrand %w0", "rbx"), DRAW("rdrand %w0", "r14"),
	};
	unsigned long cpu = 1;

	CHECK(values[0] >> 32 && values[1] >> 32 && !(values[2] >> 32) && !(values[3] >> 32));
	CHECK(values[4] >> 16 == UINT64_MAX >> 16 && values[5] >> 16 == UINT64_MAX >> 16);
	print_distinct(values, ARRAY_SIZE(values));
	asm volatile("rdpid %0" : "+r"(cpu));
	CHECK(cpu == (unsigned long)sched_getcpu());
	check_lookalikes();
}
#else
#include <sys/platform/ppc.h>

MODE(chance_instructions)
{
	uint64_t rate = __ppc_get_timebase_freq(), values[2];

	values[0] = __ppc_get_timebase();
	sleep(10);
	values[1] = __ppc_get_timebase();
	CHECK((values[1] - values[0]) / rate == 10);
	print_distinct(values, ARRAY_SIZE(values));
#ifdef __powerpc64__
	/* darn r9, with L of 0 and of 1 */
	asm volatile(".long 0x7d2005e6; mr %0, 9; .long 0x7d2105e6; mr %1, 9"
		     : "=&r"(values[0]), "=&r"(values[1]) : : "r9");
	CHECK(!(values[0] >> 32) && values[1] >> 32);
	print_distinct(values, ARRAY_SIZE(values));
#endif
}
#endif
