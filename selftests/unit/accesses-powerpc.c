// SPDX-License-Identifier: GPL-2.0
/* What the explorer takes PowerPC instructions to access, against their mnemonics. */
#include "decode.h"
#include "disassemble.h"

#define PC	0x10000000
/* Register n holds this. */
#define R(n)	(0x1000000ULL * ((n) + 1))

static uint64_t address_of(const struct operand *operand)
{
	struct detpmu_regs regs;

	for (int n = 0; n < 32; n++)
		regs.r[n] = R(n);
	return operand_address(operand, &regs);
}

static struct operand decode_words(uint32_t first, uint32_t second)
{
	const uint32_t words[CODE_BYTES / 4] = { first, second };

	return decode((const uint8_t *)words, PC);
}

/* As a base, register 0 stands for zero. */
static uint64_t base_named(const char *name)
{
	unsigned long number = strtoul(name + (*name == 'r'), NULL, 10);

	return number ? R(number) : 0;
}

/* Of "r3, -8(r1)" or "r3, r4, r5". */
static uint64_t address_named(const char *operands)
{
	const char *second = strchr(operands, ' ') + 1, *base = strchr(second, '(');

	if (base)
		return strtol(second, NULL, 0) + base_named(base + 1);
	return base_named(second) + R(strtoul(strrchr(second, 'r') + 1, NULL, 10));
}

/* Zero unless it is a plain or reserving load, or a plain store, of an integer or a float. */
static unsigned int size_named(const cs_insn *instruction)
{
	const char *name = instruction->mnemonic;

	name += *name == 'l' ? strlen("l") : strlen("st");
	if (is_called(instruction, "@(l|st)f[sd]?(u)?(x)"))
		return name[1] == 's' ? 4 : 8;
	if (is_called(instruction, "@(l|st)[bhwd]?([za])?(u|x|ux|brx|arx)"))
		return size_of_letter(*name);
	return 0;
}

TEST(loads_and_stores)
{
	unsigned int seen = 0;

	for (int round = 0; round < 100000; round++) {
		uint32_t word = below(1ULL << 32);
		const cs_insn *instruction;
		struct operand operand;

		if (round % 2)
			word = 31U << 26 | (word & 0x3fffffe);
		/* A marker is decoded as the load that it stands for. */
		instruction = disassemble_powerpc(detpmu_ppc_unmark(word));
		if (!instruction)
			continue;
		operand = decode_words(word, 0);
		if (!is_called(instruction, "@(l|st|dcbz|sc)*"))
			EQUAL(operand.touch, TOUCH_NONE);
		if (!size_named(instruction))
			continue;
		seen++;
		EQUAL(operand.touch, is_called(instruction, "*arx") ? TOUCH_ATOMIC :
				     is_called(instruction, "l*") ? TOUCH_READ : TOUCH_WRITE);
		EQUAL(operand.size, size_named(instruction));
		EQUAL(address_of(&operand), address_named(instruction->op_str));
	}
	CHECK(seen > 10000);
}

/* Newer than Capstone. The words are those of the GNU assembler. */
TEST(examples)
{
	static const struct {
		const char *assembly;
		uint32_t words[2];
		uint8_t touch, size;
		uint64_t address;
	} cases[] = {
		{ "lxv 0,32(4)", { 0xf4040021 }, TOUCH_READ, 16, R(4) + 32 },
		{ "stxv 33,-16(1)", { 0xf421fffd }, TOUCH_WRITE, 16, R(1) - 16 },
		{ "lqarx 4,0,9", { 0x7c804a28 }, TOUCH_ATOMIC, 16, R(9) },
		{ "pld 3,-8(0),1", { 0x0413ffff, 0xe460fff8 }, TOUCH_READ, 8, PC - 8 },
		{ "pstw 3,0x12345678(5)", { 0x06001234, 0x90655678 }, TOUCH_WRITE, 4,
		  R(5) + 0x12345678 },
		{ "paddi 3,4,1", { 0x06000000, 0x38640001 }, TOUCH_NONE, 0, 0 },
		{ "scv 0", { 0x44000001 }, TOUCH_SYSCALL, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct operand operand = decode_words(cases[i].words[0], cases[i].words[1]);

		describe_case("%s", cases[i].assembly);
		EQUAL(operand.touch, cases[i].touch);
		EQUAL(operand.size, cases[i].size);
		if (operand.size)
			EQUAL(address_of(&operand), cases[i].address);
	}
}
