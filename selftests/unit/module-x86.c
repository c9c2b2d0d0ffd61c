// SPDX-License-Identifier: GPL-2.0
/* The module's decoder for stepping, against mnemonics. */
#include "disassemble.h"

/* Capstone has a type of that name. */
#define x86_insn	module_insn
#include "x86/insn.h"

const u8 *readable_end;

static enum x86_kind kind_named(const cs_insn *instruction)
{
	if (is_called(instruction, "?(bnd |notrack |rep* )@(j!(mp*)|loop*)"))
		return X86_CONDITIONAL;
	if (is_called(instruction, "rep* @(movs|cmps|stos|lods|scas|ins|outs)[bwdq]"))
		return X86_REP;
	if (is_called(instruction, "pushf*"))
		return X86_PUSH_FLAGS;
	if (is_called(instruction, "@(popf|iret)*"))
		return X86_POP_FLAGS;
	if (is_called(instruction, "@(mov|pop)") &&
	    !fnmatch("ss?(,*)", instruction->op_str, FNM_EXTMATCH))
		return X86_LOAD_SS;
	return X86_PLAIN;
}

/* Capstone is unsure of a repeat prefix where it means nothing, so only strings get one. */
static void invent(u8 code[MAX_INSN_SIZE], bool long_mode)
{
	static const u8 prefixes[] = { 0x26, 0x2e, 0x36, 0x64, 0x65, 0x66, 0x67 };
	static const u8 strings[] = { 0x6c, 0x6e, 0xa4, 0xa5, 0xa6, 0xaa, 0xab, 0xac, 0xae, 0xaf };
	static const u8 opcodes[] = { 0x0f, 0x0f, 0x8e };
	bool repeats = !below(10);
	u8 *at = code;

	for (int i = 0; i < MAX_INSN_SIZE; i++) {
		do
			code[i] = below(256);
		while (code[i] == 0xf0 || code[i] == 0xf2 || code[i] == 0xf3);
	}
	if (below(2))
		*at++ = ONE_OF(prefixes);
	if (repeats)
		*at++ = 0xf3;
	if (long_mode && below(2))
		*at++ = 0x40 + below(16);
	if (repeats || below(2))
		*at = repeats ? ONE_OF(strings) : ONE_OF(opcodes);
	if (!repeats && !below(100))
		memcpy(at, (u8[]){ 0x0f, 0x01, 0xf9 }, 3);
}

static void compare_with_capstone(bool long_mode)
{
	unsigned int seen = 0;

	for (int round = 0; round < 50000; round++) {
		const cs_insn *instruction;
		u8 code[MAX_INSN_SIZE];
		struct x86_insn insn;

		invent(code, long_mode);
		instruction = disassemble(CS_ARCH_X86, long_mode ? CS_MODE_64 : CS_MODE_32, code,
					  sizeof(code));
		if (!instruction)
			continue;
		/* It may be the last instruction of its page. */
		readable_end = code + instruction->size;
		insn = detpmu_x86_classify(code, long_mode);
		EQUAL(insn.kind, kind_named(instruction));
		if (insn.kind == X86_REP || insn.kind == X86_LOAD_SS)
			EQUAL(insn.length, instruction->size);
		seen |= BIT(insn.kind);
	}
	EQUAL(seen | BIT(X86_UNREADABLE), BIT(X86_LOAD_SS + 1) - 1);
}

TEST(in_64_bit_mode)
{
	compare_with_capstone(true);
}

TEST(in_32_bit_mode)
{
	compare_with_capstone(false);
}

TEST(the_source_of_ss)
{
	/* mov %r9d,%ss; the same with its REX prefix out of place; mov (%rsp),%ss */
	static const u8 code[][4] = {
		{ 0x41, 0x8e, 0xd1 }, { 0x41, 0x66, 0x8e, 0xd1 }, { 0x8e, 0x14, 0x24 },
	};

	readable_end = (const u8 *)code + sizeof(code);
	EQUAL(detpmu_x86_classify(code[0], true).source, 9);
	EQUAL(detpmu_x86_classify(code[1], true).source, 1);
	EQUAL(detpmu_x86_classify(code[2], true).source, -1);
}

TEST(code_that_is_cut_off)
{
	static const u8 code[][4] = { { 0x66, 0x8e, 0x14, 0x24 }, { 0x2e, 0x2e, 0x0f, 0x84 } };

	for (size_t i = 0; i < sizeof(code); i++) {
		readable_end = &code[i / 4][i % 4];
		EQUAL(detpmu_x86_classify(code[i / 4], true).kind, X86_UNREADABLE);
	}
}
