/* SPDX-License-Identifier: MIT */
/* What the program is told by cpuid. */
#ifndef SCHED_LEAVES_X86_H
#define SCHED_LEAVES_X86_H

#include <stddef.h>
#include <stdint.h>

struct leaf {
	uint32_t eax, ebx, ecx, edx;
};

/* The @real answer, as CPU 0 of @cpus single-threaded cores with no source of chance has it. */
struct leaf sched_filter_leaf(uint32_t number, uint32_t subleaf, struct leaf real, uint32_t cpus);

/* Add to the string @names, each after a space, the features that @wanted has and @real lacks. */
void sched_name_missing(uint32_t number, uint32_t subleaf, struct leaf wanted, struct leaf real,
			char *names, size_t size);

#endif /* SCHED_LEAVES_X86_H */
