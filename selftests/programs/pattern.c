// SPDX-License-Identifier: GPL-2.0
/* Branches as a compiler makes them: conditions, a loop in a loop, calls. It has no C library. */
#include <asm/unistd.h>

static volatile unsigned int tallies[3];

static __attribute__((noipa)) void tally(unsigned int kind)
{
	tallies[kind]++;
}

static void (*volatile tally_indirectly)(unsigned int kind) = tally;

static __attribute__((noreturn)) void leave(void)
{
#ifdef __x86_64__
	asm volatile("syscall" : : "a"(__NR_exit), "D"(0));
#else
	asm volatile("li 0, %0; li 3, 0; sc" : : "i"(__NR_exit));
#endif
	__builtin_unreachable();
}

void pattern(void);

void pattern(void)
{
	for (unsigned int number = 1; number <= 30; number++) {
		if (number % 3 == 0)
			tally(0);
		else if (number % 5 == 0)
			tally_indirectly(1);
		else
			for (unsigned int bits = number; bits & 1; bits >>= 1)
				tallies[2]++;
	}
	leave();
}
