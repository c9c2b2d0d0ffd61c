// SPDX-License-Identifier: GPL-2.0
/* What the explorer takes x86 instructions to access, against the manual's rules for encoding. */
#include "borrowed.h"
#include "decode.h"
#include "harness.h"

#define PC	0x400000

TEST(examples)
{
	EQUAL(decoders_main(), 0);
}

/* Encode a random operand in memory after the REX prefix and the opcode. Returns its address. */
static uint64_t encode_operand(uint8_t code[CODE_BYTES], const struct detpmu_regs *regs)
{
	unsigned int base = below(16), index = below(16), scale = below(4), mod = below(3);
	bool has_sib = below(2) || base % 8 == 4, no_base = !mod && base % 8 == 5;
	int32_t offset = mod == 1 ? (int8_t)any_number() : (int32_t)any_number();
	uint64_t address = mod || no_base ? offset : 0;

	code[0] |= index / 8 << 1 | base / 8;
	code[2] = mod << 6 | below(8) << 3 | (has_sib ? 4 : base % 8);
	code[3] = scale << 6 | index % 8 << 3 | base % 8;
	for (int i = 0; i < 4; i++)
		code[3 + has_sib + i] = (uint32_t)offset >> 8 * i;

	if (has_sib && index != DETPMU_X86_RSP)
		address += regs->r[index] << scale;
	if (!no_base)
		return address + regs->r[base];
	return has_sib ? address : address + PC + 7;
}

TEST(every_form_of_address)
{
	/* mov both ways, add both ways, cmp, test and xchg. */
	static const struct {
		uint8_t opcode, touch;
	} forms[] = {
		{ 0x89, TOUCH_WRITE }, { 0x8b, TOUCH_READ }, { 0x01, TOUCH_UPDATE },
		{ 0x03, TOUCH_READ }, { 0x39, TOUCH_READ }, { 0x85, TOUCH_READ },
		{ 0x87, TOUCH_ATOMIC },
	};
	struct detpmu_regs regs;

	for (int i = 0; i < DETPMU_X86_NR_REGS; i++)
		regs.r[i] = below(UINT64_MAX);
	for (int round = 0; round < 20000; round++) {
		unsigned int form = below(ARRAY_SIZE(forms)), wide = below(2), byte = below(2);
		uint8_t code[CODE_BYTES] = { 0x40 | wide << 3, forms[form].opcode - byte };
		uint64_t address = encode_operand(code, &regs);
		struct operand operand = decode(code, PC);

		describe_case("%02x %02x %02x %02x", code[0], code[1], code[2], code[3]);
		EQUAL(operand.touch, forms[form].touch);
		EQUAL(operand.size, byte ? 1 : wide ? 8 : 4);
		EQUAL(operand_address(&operand, &regs), address);
	}
}
