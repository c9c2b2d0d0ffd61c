// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>

#include "decode.h"

#define JUMP	(EVENT_BIT(BRANCHES) | EVENT_BIT(BRANCHES_TAKEN))

static uint32_t conditional(bool taken)
{
	return EVENT_BIT(BRANCHES_CONDITIONAL) | (taken ? JUMP : EVENT_BIT(BRANCHES));
}

#ifdef __x86_64__
static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 || byte == 0x3e || byte == 0x67 || (byte & 0xfe) == 0xf2;
}

static uint32_t other_events(const uint8_t *code, int64_t advance)
{
	for (int skipped = 0; skipped < DECODE_BYTES - 2 && is_prefix(*code); skipped++) {
		code++;
		advance--;
	}
	switch (code[0]) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return conditional(advance != 2);
	case 0x0f:
		return (code[1] & 0xf0) == 0x80 ? conditional(advance != 6) : 0;
	case 0xc2 ... 0xc3:
	case 0xe8 ... 0xe9:
	case 0xeb:
		return JUMP;
	case 0xff:
		return (code[1] & 0x38) == 0x10 || (code[1] & 0x38) == 0x20 ? JUMP : 0;
	default:
		return 0;
	}
}

static bool escaped_may_access(const uint8_t *code)
{
	switch (code[0]) {
	case 0x1f: case 0x80 ... 0x8f:
		return false;
	case 0x40 ... 0x4f: case 0x90 ... 0x9f: case 0xaf: case 0xb6 ... 0xb7: case 0xbe ... 0xbf:
		return code[1] >> 6 != 3;
	default:
		return true;
	}
}

bool decode_may_access(const uint8_t code[DECODE_BYTES])
{
	bool has_address;

	code += (*code & 0xf0) == 0x40;
	has_address = code[1] >> 6 != 3;
	switch (code[0]) {
	case 0x70 ... 0x7f: case 0x8d: case 0x90: case 0x98: case 0xa8 ... 0xa9: case 0xb8 ... 0xbf:
	case 0xe9: case 0xeb:
		return false;
	case 0x0f:
		return escaped_may_access(code + 1);
	case 0x63: case 0x69: case 0x6b: case 0x80 ... 0x8b: case 0xc0 ... 0xc1: case 0xc6 ... 0xc7:
	case 0xd0 ... 0xd3: case 0xf6 ... 0xf7:
		return has_address;
	case 0xff:
		return has_address || ((code[1] & 0x30) && (code[1] & 0x38) != 0x20);
	default:
		/* The eight arithmetic operations: four forms with a ModRM byte, two on AX. */
		return code[0] >= 0x40 || (code[0] & 7) > 5 || (!(code[0] & 4) && has_address);
	}
}
#else
/* A branch is unconditional if its BO field ignores both the condition and CTR. */
static uint32_t branch_events(uint32_t word, int64_t advance)
{
	return (word >> 21 & 0x14) == 0x14 ? JUMP : conditional(advance != 4);
}

static uint32_t indexed_events(unsigned int extended)
{
	switch (extended & ~0x20) {	/* that bit makes the update forms */
	case 21: case 23: case 87: case 279: case 341: case 343:
		return EVENT_BIT(LOADS);
	case 149: case 151: case 215: case 407:
		return EVENT_BIT(STORES);
	default:
		return 0;
	}
}

static uint32_t other_events(const uint8_t *code, int64_t advance)
{
	unsigned int extended;
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	extended = word >> 1 & 0x3ff;
	switch (word >> 26) {
	case 16:
		return branch_events(word, advance);
	case 18:
		return JUMP;
	case 19:
		return extended == 16 || extended == 528 ? branch_events(word, advance) : 0;
	case 31:
		return indexed_events(extended);
	case 32 ... 35: case 40 ... 43: case 46: case 58:
		return EVENT_BIT(LOADS);
	case 36 ... 39: case 44 ... 45: case 47: case 62:
		return EVENT_BIT(STORES);
	default:
		return 0;
	}
}

/* The indexed loads and stores fill four columns of the opcode map, where sync is too. */
bool decode_may_access(const uint8_t code[DECODE_BYTES])
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	if (word >> 26 == 31)
		return (word >> 1 & 0x1c) == 0x14 && (word >> 1 & 0x3ff) != 598;
	return word >> 26 >= 32 || word >> 26 < 7;
}
#endif

uint32_t decode_events(const uint8_t code[DECODE_BYTES], int64_t advance)
{
	return EVENT_BIT(INSTRUCTIONS) | other_events(code, advance);
}
