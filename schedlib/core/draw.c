// SPDX-License-Identifier: MIT
/* The numbers that follow from a seed. */
#include <detpmu-sched.h>

/* SplitMix64. */
uint64_t detpmu_draw(uint64_t *seed, uint64_t limit)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	value ^= value >> 31;
	return limit ? value % limit : value;
}
