// SPDX-License-Identifier: MIT
/* The sites of x86: rdrand, rdseed and rdpid; and on another processor, cpuid and xgetbv. */
#include <immintrin.h>
#include <string.h>

#include "sites.h"

#define ESCAPE		0x0f
#define GROUP_7		0x01
#define  XGETBV		0xd0
#define  XSETBV		0xd1
#define CLTS		0x06
#define MOV_FROM_DR	0x21
#define CPUID		0xa2
#define GROUP_9		0xc7
#define  RDRAND		0xf0	/* and the register */
#define  RDSEED		0xf8

#define BLOCK		1024

/* Most of a search's time goes here. */
__attribute__((target("avx2")))
static bool wide_block_has(const uint8_t *block, short pair)
{
	__m256i wanted = _mm256_set1_epi16(pair), found = _mm256_setzero_si256();

#pragma GCC unroll 64
	for (size_t i = 0; i < BLOCK / 16; i++) {
		const void *at = block + i / 2 * sizeof(found) + i % 2;

		found |= _mm256_cmpeq_epi16(_mm256_loadu_si256(at), wanted);
	}
	return _mm256_movemask_epi8(found);
}

/* Whether the opcode 0F @second may begin in the block. */
static bool block_has(const uint8_t *block, uint8_t second)
{
	return !__builtin_cpu_supports("avx2") ||
	       wide_block_has(block, (short)(ESCAPE | second << 8));
}

static bool is_opcode(const uint8_t *at, size_t size, bool identity)
{
	if (size < 2 || at[0] != ESCAPE)
		return false;
	if (at[1] == GROUP_9)
		return size > 2 && at[2] >= RDRAND;
	return identity && (at[1] == CPUID || (at[1] == GROUP_7 && size > 2 && at[2] == XGETBV));
}

const uint8_t *sched_next_candidate(const uint8_t *from, const uint8_t *end, bool identity)
{
	while (from < end) {
		const uint8_t *stop = end - from > BLOCK ? from + BLOCK : end;

		if (stop == end || block_has(from, GROUP_9) ||
		    (identity && (block_has(from, CPUID) || block_has(from, GROUP_7)))) {
			for (; (from = memchr(from, ESCAPE, stop - from)); from++) {
				if (is_opcode(from, end - from, identity))
					return from;
			}
		}
		from = stop;
	}
	return NULL;
}

bool sched_is_site(const uint8_t *code, size_t length, bool identity)
{
	bool repeats = *code == 0xf3;
	size_t at = repeats || *code == 0x66;

	at += at < length && (code[at] & 0xf0) == 0x40;
	if (!is_opcode(code + at, length - at, identity))
		return false;
	/* F3 makes rdpid of rdseed, and senduipi of rdrand. */
	return code[at + 1] == GROUP_9 ? !repeats || code[at + 2] >= RDSEED : !at;
}

/* Each becomes a privileged instruction, by a change of one byte. */
void sched_make_trap(uint8_t *code, size_t length)
{
	if (code[length - 1] == CPUID)
		code[length - 1] = CLTS;
	else if (code[length - 1] == XGETBV)
		code[length - 1] = XSETBV;
	else
		code[length - 2] = MOV_FROM_DR;
}
