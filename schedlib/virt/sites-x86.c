// SPDX-License-Identifier: MIT
/* The sites of x86: rdrand, rdseed and rdpid; and for the processor's identity, cpuid and xgetbv. */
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

#define BLOCK		512

typedef uint16_t lanes __attribute__((vector_size(32), aligned(1), may_alias));

/* Whether an opcode @second begins in the block. Most of a search's time goes here. */
__attribute__((target_clones("avx2", "default")))
static bool block_has(const uint8_t *block, uint8_t second)
{
	const uint16_t wanted = ESCAPE | second << 8;
	lanes found = { 0 };
	uint64_t words[4];

#pragma GCC unroll 16
	for (size_t i = 0; i < BLOCK; i += sizeof(found))
		found |= (lanes)(*(const lanes *)(block + i) == wanted) |
			 (lanes)(*(const lanes *)(block + i + 1) == wanted);
	memcpy(words, &found, sizeof(words));
	return words[0] | words[1] | words[2] | words[3];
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
