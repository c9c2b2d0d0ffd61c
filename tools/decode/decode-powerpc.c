// SPDX-License-Identifier: GPL-2.0
/*
 * Loads and stores, by the opcode maps of Power ISA 3.1. Capstone would add nothing: it
 * does not say which way a PowerPC operand goes.
 */
#include <string.h>

#include "decode.h"
#include "util.h"

#define TLS_BIAS	0x7000
#define THREAD_POINTER	(sizeof(long) == 8 ? 13 : 2)

#define FIRST_ARGUMENT	3
#define CACHE_BLOCK	128

#define R(bytes)	{ TOUCH_READ, bytes }
#define W(bytes)	{ TOUCH_WRITE, bytes }
#define A(bytes)	{ TOUCH_ATOMIC, bytes }

struct form {
	uint8_t touch, size;
};

/* By primary opcode, from lwz to stfdu. */
static const struct form displaced[64] = {
	[32] = R(4), R(4), R(1), R(1), W(4), W(4), W(1), W(1),
	R(2), R(2), R(2), R(2), W(2), W(2), R(64), W(64),
	R(4), R(4), R(8), R(8), W(4), W(4), W(8), W(8),
};

/* Under primary opcode 31. A reserving load stands for its whole sequence. */
static const struct form indexed[1024] = {
	[52] = A(1), [116] = A(2), [20] = A(4), [84] = A(8), [276] = A(16),
	[87] = R(1), [119] = R(1), [279] = R(2), [311] = R(2), [343] = R(2), [375] = R(2),
	[23] = R(4), [55] = R(4), [341] = R(4), [373] = R(4), [21] = R(8), [53] = R(8),
	[215] = W(1), [247] = W(1), [407] = W(2), [439] = W(2),
	[151] = W(4), [183] = W(4), [149] = W(8), [181] = W(8),
	/* Byte-reversed. */
	[790] = R(2), [534] = R(4), [532] = R(8), [918] = W(2), [662] = W(4), [660] = W(8),
	/* Floating point. */
	[535] = R(4), [567] = R(4), [855] = R(4), [887] = R(4), [599] = R(8), [631] = R(8),
	[663] = W(4), [695] = W(4), [983] = W(4), [727] = W(8), [759] = W(8),
	/* Vectors, and dcbz. */
	[12] = R(4), [76] = R(4), [524] = R(4), [364] = R(4), [588] = R(8), [332] = R(8),
	[103] = R(16), [268] = R(16), [780] = R(16), [844] = R(16), [876] = R(16),
	[140] = W(4), [652] = W(4), [716] = W(8),
	[231] = W(16), [396] = W(16), [908] = W(16), [972] = W(16), [1004] = W(16),
	[1014] = W(64),
};

/* The eight-byte forms of a prefixed instruction, by the opcode of its second word. */
static const struct form prefixed[64] = {
	[41] = R(4), R(8), R(4), [46] = W(8), W(4), [50] = R(16), R(16),
	[54] = W(16), W(16), R(16), R(8), [60] = W(16), W(8),
};

/* Those whose displacement gives up its low bits to the opcode. Returns their mask. */
static uint32_t decode_scaled(uint32_t word, struct form *form)
{
	switch (word >> 26) {
	case 56:
		*form = (struct form)R(16);
		return 15;
	case 57:
	case 58:
		*form = (struct form)R((word & 3) == (word >> 26 == 58 ? 2 : 3) ? 4 : 8);
		return 3;
	case 61:
		if ((word & 3) != 1) {
			*form = (struct form)W((word & 3) == 3 ? 4 : 8);
			return 3;
		}
		*form = (struct form){ word & 4 ? TOUCH_WRITE : TOUCH_READ, 16 };
		return 15;
	case 62:
		*form = (struct form)W((word & 3) == 2 ? 16 : 8);
		return 3;
	default:
		return 0;
	}
}

/* It touches memory in a way that the tables lack, or reads the time or a random number. */
static bool is_unknown(uint32_t word, uint32_t suffix)
{
	static const uint16_t extended[] = {
		533, 597, 661, 725,				/* strings */
		7, 39, 71, 135, 167, 199, 359, 487,		/* elements, and lvxl */
		269, 301, 397, 429, 781, 813, 909, 941,		/* with a length; small scalars */
		13, 45, 77, 109, 141, 173, 205, 237,		/* rightmost elements */
		333, 461, 791, 919,				/* pairs */
		582, 614, 710, 742, 774, 902,			/* atomic operations, copy, paste */
		371, 755,					/* mftb, darn */
	};

	switch (word >> 26) {
	case 1:
		return !(word & 3 << 24) && (suffix >> 26 == 58 || suffix >> 26 == 62);
	case 6:
		return true;
	case 57: case 61:
		return !(word & 3);
	case 31:
		for (size_t i = 0; i < ARRAY_SIZE(extended); i++) {
			if ((word >> 1 & 1023) == extended[i])
				return true;
		}
		/* mfspr of either half of the time base */
		return (word & 0x1efffe) == 0x0c42a6;
	default:
		return false;
	}
}

struct operand decode(const uint8_t code[CODE_BYTES], uint64_t pc)
{
	struct operand operand = NO_OPERAND;
	struct form form = { 0 };
	uint32_t words[2], word;

	memcpy(words, code, sizeof(words));
	word = detpmu_ppc_unmark(words[0]);
	operand.besides = is_unknown(word, words[1]) ? BESIDES_UNKNOWN : BESIDES_NOTHING;
	if (word >> 26 == 17) {
		form.touch = TOUCH_SYSCALL;
	} else if (word >> 26 == 31) {
		form = indexed[word >> 1 & 1023];
		operand.index = word >> 11 & 31;
		operand.scale = 1;
	} else if (word >> 26 == 1) {
		uint64_t sign = 1ULL << 33;

		word = words[1];
		if (!(words[0] & 1 << 24))
			form = (words[0] & 1 << 25 ? displaced : prefixed)[word >> 26];
		operand.offset = ((uint64_t)(words[0] & 0x3ffff) << 16 | (word & 0xffff)) ^ sign;
		operand.offset += (words[0] & 1 << 20 ? pc : 0) - sign;
	} else {
		form = displaced[word >> 26];
		operand.offset = (int16_t)(word & ~decode_scaled(word, &form));
	}
	operand.base = (word >> 16 & 31) ?: NO_REGISTER;
	operand.touch = form.touch;
	operand.size = form.size;
	return operand;
}

int decode_extents(const struct operand *operand, const struct detpmu_regs *regs,
		   struct extent extents[DECODE_EXTENTS])
{
	uint64_t address = operand_address(operand, regs);
	/* Some vector forms, and dcbz, round the address down; lmw and stmw take up to a block. */
	uint64_t size = operand->size > 16 ? CACHE_BLOCK : operand->size;
	uint64_t below = size >= 16 ? address % size : 0;

	extents[0] = (struct extent){ address - below, size + below, operand->touch != TOUCH_READ };
	return operand->besides == BESIDES_UNKNOWN ? -1 : !!size;
}

void decode_call_arguments(const struct detpmu_regs *regs, uint64_t arguments[DECODE_ARGUMENTS])
{
	for (size_t i = 0; i < DECODE_ARGUMENTS; i++)
		arguments[i] = regs->r[FIRST_ARGUMENT + i];
}

long decode_call_number(const struct detpmu_regs *regs)
{
	return (long)regs->r[0];
}

uint64_t decode_caller(const struct detpmu_regs *regs, uint64_t last_call)
{
	(void)last_call;
	return regs->r[DETPMU_PPC_LR];
}

uint64_t decode_call_site(uint64_t caller)
{
	return caller - sizeof(uint32_t);
}

uint64_t decode_descriptor(const struct detpmu_regs *regs)
{
	return regs->r[THREAD_POINTER] - TLS_BIAS - DESCRIPTOR_SIZE;
}
