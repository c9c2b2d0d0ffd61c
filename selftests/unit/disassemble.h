/* SPDX-License-Identifier: GPL-2.0 */
/* Capstone, as the oracle for decoders that do not use it. */
#ifndef DISASSEMBLE_H
#define DISASSEMBLE_H

#include <capstone/capstone.h>
#include <fnmatch.h>

#include "harness.h"

static csh capstone;
static cs_insn *disassembled;

/* Returns NULL if it is no instruction. One process keeps to one @arch and @mode. */
static inline const cs_insn *disassemble(cs_arch arch, cs_mode mode, const void *code, size_t size)
{
	const uint8_t *bytes = code;
	uint64_t pc = 0;

	if (!disassembled) {
		EQUAL(cs_open(arch, mode, &capstone), CS_ERR_OK);
		disassembled = cs_malloc(capstone);
	}
	if (!cs_disasm_iter(capstone, &bytes, &size, &pc, disassembled))
		return NULL;
	describe_case("%s %s", disassembled->mnemonic, disassembled->op_str);
	return disassembled;
}

static inline const cs_insn *disassemble_powerpc(uint32_t word)
{
	const uint8_t bytes[] = { word >> 24, word >> 16, word >> 8, word };

	return disassemble(CS_ARCH_PPC, CS_MODE_64 | CS_MODE_BIG_ENDIAN, bytes, sizeof(bytes));
}

static inline bool is_called(const cs_insn *instruction, const char *pattern)
{
	return !fnmatch(pattern, instruction->mnemonic, FNM_EXTMATCH);
}

/* In a PowerPC mnemonic. */
static inline unsigned int size_of_letter(char letter)
{
	static const char letters[] = "bhwdq";

	return 1U << (strchr(letters, letter) - letters);
}

#endif /* DISASSEMBLE_H */
