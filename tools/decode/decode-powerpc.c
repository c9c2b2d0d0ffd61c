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

struct operand decode(const uint8_t code[CODE_BYTES], uint64_t pc)
{
	struct operand operand = NO_OPERAND;
	struct form form = { 0 };
	uint32_t words[2], word;

	memcpy(words, code, sizeof(words));
	word = detpmu_ppc_unmark(words[0]);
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
