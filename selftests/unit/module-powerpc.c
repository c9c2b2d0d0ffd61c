// SPDX-License-Identifier: GPL-2.0
/* The module's decoder of atomic sequences, against mnemonics and against running them. */
#include "disassemble.h"
#include "powerpc/insn.h"

#define REGISTERS	5

TEST(kinds_of_instruction)
{
	static const u32 opcodes[] = { OP_X, OP_X, OP_XL, OP_BC, OP_B };
	unsigned int atomics = 0;

	for (int round = 0; round < 200000; round++) {
		u32 word = below(1ULL << 32);
		const cs_insn *instruction;
		const char *name;

		if (round % 2)
			word = ONE_OF(opcodes) << 26 | (word & (below(2) ? 0x3ffffff : 0x3ff07ff));
		instruction = disassemble_powerpc(word);
		if (!instruction)
			continue;
		name = instruction->mnemonic;
		atomics += is_called(instruction, "@(l?arx|st?cx.)");
		EQUAL(detpmu_ppc_reserves(word),
		      is_called(instruction, "l?arx") ? size_of_letter(name[1]) : 0);
		EQUAL(detpmu_ppc_stores_conditionally(word),
		      is_called(instruction, "st?cx.") ? size_of_letter(name[2]) : 0);
		EQUAL(detpmu_ppc_branches(word), is_called(instruction, "b!(rinc|perm*|cd*)"));
		if (is_called(instruction, "@(b?(lr|ctr)?(l)?(a)|sc)"))
			CHECK(!detpmu_ppc_falls_through(word));
		/* Capstone takes a bc whose BO is 1z1zz, "always", for a bdnz or a bdz. */
		if (is_called(instruction, "@(b@(eq|ne|lt|ge)*|[!bs]*)") ||
		    (is_called(instruction, "bd?(n)z*") && !(word & 4 << 21)))
			CHECK(detpmu_ppc_falls_through(word));
		if (is_called(instruction, "@(l!(i|is|wsync)|st*|b*|f*|v*|mt*|mf*|div*|t[wd]*|sc)"))
			CHECK(!detpmu_ppc_is_simple(word));
	}
	CHECK(atomics > 20);
}

/* Capstone lacks most sizes. The words are the GNU assembler's, with operands 4,0,9. */
TEST(atomics_of_each_size)
{
	static const u32 loads[] = { 0x7c804868, 0x7c8048e8, 0x7c804828, 0x7c8048a8, 0x7c804a28 };
	static const u32 stores[] = { 0x7c804d6d, 0x7c804dad, 0x7c80492d, 0x7c8049ad, 0x7c80496d };

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		EQUAL(detpmu_ppc_reserves(loads[i]), 1 << i);
		EQUAL(detpmu_ppc_stores_conditionally(stores[i]), 1 << i);
	}
}

struct machine {
	u64 r[REGISTERS], carry;
};

enum operation { LWARX, ADD, ADDE, ADDI, XOR, NR_OPERATIONS };

struct instruction {
	enum operation operation;
	u32 t, a, b;
};

static u32 encode(const struct instruction *i)
{
	static const u32 extended[] = { [LWARX] = 20, [ADD] = 266, [ADDE] = 138, [XOR] = 316 };

	if (i->operation == ADDI)
		return 14U << 26 | i->t << 21 | i->a << 16 | 1;
	return 31U << 26 | i->t << 21 | i->a << 16 | i->b << 11 | extended[i->operation] << 1;
}

/*
 * Each result is a hash of the operation's inputs, so that two are equal only if they were
 * computed alike. Which registers those are is from the Power ISA.
 */
static void execute(struct machine *machine, const struct instruction *i)
{
	u64 *r = machine->r, base = i->a ? r[i->a] : 0, inputs;

	if (i->operation == LWARX || i->operation == ADDI)
		inputs = base + (i->operation == LWARX ? 3 * r[i->b] : 0);
	else
		inputs = r[i->operation == XOR ? i->t : i->a] + 3 * r[i->b];
	if (i->operation == ADDE) {
		inputs += 5 * machine->carry;
		machine->carry = inputs * inputs + 1;
	}
	inputs = (inputs + 1 + i->operation) * 0x9e3779b97f4a7c15ULL;
	r[i->operation == XOR ? i->a : i->t] = inputs ^ inputs >> 29;
}

TEST(what_is_repeatable_repeats)
{
	unsigned int verdicts[2] = { 0 };

	for (int round = 0; round < 20000; round++) {
		struct machine once = { { 11, 222, 3333, 44444, 555555 }, 1 }, twice;
		unsigned int count = 1 + below(4);
		struct instruction sequence[4];
		bool repeatable;
		u32 words[4];

		for (unsigned int i = 0; i < count; i++) {
			sequence[i].operation = i ? below(NR_OPERATIONS) : LWARX;
			sequence[i].t = below(REGISTERS);
			sequence[i].a = below(REGISTERS);
			sequence[i].b = below(REGISTERS);
			words[i] = encode(&sequence[i]);
			execute(&once, &sequence[i]);
		}
		twice = once;
		for (unsigned int i = 0; i < count; i++)
			execute(&twice, &sequence[i]);
		repeatable = detpmu_ppc_is_repeatable(words, count);
		verdicts[repeatable]++;
		CHECK(!repeatable || !memcmp(&once, &twice, sizeof(once)));
	}
	CHECK(verdicts[false] > 2000 && verdicts[true] > 2000);
}

TEST(sequences_that_compilers_make)
{
	/* lwarx 9,0,3; cmpw 9,4; bne .+12 */
	static const u32 compare[] = { 0x7d201828, 0x7c092000, 0x4082000c };
	/* lwarx 9,0,3; bne .+8; addi 9,9,1: the last may not have run. */
	static const u32 skips[] = { 0x7d201828, 0x40820008, 0x39290001 };
	/* lwarx 9,0,3; stw 9,0(4) */
	static const u32 stores[] = { 0x7d201828, 0x91240000 };
	/* lwarx 9,0,3; bdnz .+16 */
	static const u32 counts_down[] = { 0x7d201828, 0x42000010 };

	CHECK(detpmu_ppc_is_repeatable(compare, ARRAY_SIZE(compare)));
	CHECK(!detpmu_ppc_is_repeatable(skips, ARRAY_SIZE(skips)));
	CHECK(!detpmu_ppc_is_repeatable(stores, ARRAY_SIZE(stores)));
	CHECK(!detpmu_ppc_is_repeatable(counts_down, ARRAY_SIZE(counts_down)));
}
