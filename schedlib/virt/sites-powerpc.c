// SPDX-License-Identifier: MIT
/* The sites of PowerPC: reads of the time base, and darn. */
#include <string.h>

#include "sites.h"
#include "sites-powerpc.h"

#define TARGET_FIELD	0x03e00000U
#define X_FORM(opcode)	(31U << 26 | (opcode) << 1)
#define SPR(number)	(((number) & 31) << 16 | ((number) >> 5) << 11)
#define MFSPR(number)	(X_FORM(339) | SPR(number))
#define MFTB(number)	(X_FORM(371) | SPR(number))
#define DARN(form)	(X_FORM(755) | (form) << 16)
#define TBL		268
#define TBU		269
/* b and bl */
#define BRANCH		(18U << 26)
#define BRANCH_MASK	0xfc000002U
/* lwz r0, 0(0) */
#define LOAD_FROM_NULL	0x80000000U

/* The bits in which the two spellings and the two halves differ. */
#define TIME_BASE_MASK	(~(TARGET_FIELD | (MFSPR(TBL) ^ MFTB(TBU))))
#define DARN_MASK	(~(TARGET_FIELD | 3U << 16))

static const struct {
	uint32_t word;
	enum site_kind kind;
} forms[] = {
	{ MFSPR(TBL), SITE_TIME_BASE },
	{ MFTB(TBL), SITE_TIME_BASE },
	{ MFSPR(TBU), SITE_TIME_BASE_UPPER },
	{ MFTB(TBU), SITE_TIME_BASE_UPPER },
#ifdef __powerpc64__
	{ DARN(0), SITE_RANDOM_32 },
	{ DARN(1), SITE_RANDOM_64 },
	{ DARN(2), SITE_RANDOM_64 },
#endif
};

static size_t form_of(uint32_t word)
{
	size_t form = 0;

	while (form < ARRAY_SIZE(forms) && forms[form].word != (word & ~TARGET_FIELD))
		form++;
	return form;
}

enum site_kind sched_site_kind(uint32_t word)
{
	size_t form = form_of(word);

	return form < ARRAY_SIZE(forms) ? forms[form].kind : SITE_NONE;
}

uint32_t sched_site_to_trap(uint32_t word)
{
	size_t form = form_of(word);

	return form < ARRAY_SIZE(forms) ? SITE_TRAP | (word & TARGET_FIELD) | form << 1 : word;
}

uint32_t sched_trap_to_site(uint32_t word)
{
	size_t form = word >> 1 & 7;

	if ((word & SITE_TRAP_MASK) != SITE_TRAP || form >= ARRAY_SIZE(forms))
		return word;
	return forms[form].word | (word & TARGET_FIELD);
}

/* Most of a search's time goes here, so it is written for the compiler to vectorise. */
bool sched_block_has_site(const uint32_t *words)
{
	uint32_t found = 0;

#pragma GCC unroll 16
	for (size_t i = 0; i < BLOCK; i++)
		found |= -(uint32_t)((words[i] & TIME_BASE_MASK) == MFSPR(TBL)) |
			 -(uint32_t)((words[i] & DARN_MASK) == DARN(0));
	return found;
}

const uint8_t *sched_next_candidate(const uint8_t *from, const uint8_t *end, bool identity)
{
	const uint32_t *word = (const void *)(from + (-(uintptr_t)from & 3));
	const uint32_t *last = (const void *)(end - ((uintptr_t)end & 3));

	while (word < last) {
		const uint32_t *stop = last - word > BLOCK ? word + BLOCK : last;

		if (stop != last && !sched_block_has_site(word))
			word = stop;
		for (; word < stop; word++) {
			if (sched_site_kind(*word))
				return (const uint8_t *)word;
		}
	}
	return NULL;
}

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

size_t sched_instruction_length(const uint8_t *code, size_t size)
{
	/* Opcode 1 is POWER10's prefix. */
	size_t length = size >= 4 && word_at(code) >> 26 == 1 ? 8 : 4;

	return (uintptr_t)code % 4 || length > size ? 0 : length;
}

bool sched_falls_through(const uint8_t *code, size_t length)
{
	uint32_t word = word_at(code), opcode = word >> 26, extended = word >> 1 & 0x3ff;
	uint32_t always = 0x14U << 21;

	/* bc, and bclr, bcctr and bctar. */
	if (opcode == 16 ||
	    (opcode == 19 && (extended == 16 || extended == 528 || extended == 560)))
		return (word & always) != always;
	/* sc, b, and what is no instruction. */
	return opcode != 17 && opcode != 18 && opcode;
}

unsigned long sched_call_target(const uint8_t *code, size_t length, unsigned long address)
{
	uint32_t word = word_at(code);

	return (word & BRANCH_MASK) == BRANCH ? address + ((int32_t)((word & ~3U) << 6) >> 6) : 0;
}

bool sched_is_site(const uint8_t *code, size_t length, bool identity)
{
	return sched_site_kind(word_at(code));
}

void sched_make_trap(uint8_t *code, size_t length)
{
	const uint32_t trap = LOAD_FROM_NULL;

	memcpy(code, &trap, sizeof(trap));
}
