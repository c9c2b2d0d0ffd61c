// SPDX-License-Identifier: GPL-2.0
/* Just enough decoding for stepping. The kernel's own decoder is not exported. */
#include <linux/uaccess.h>
#include <asm/insn.h>

#include "insn.h"

/* Classes of a leading byte. */
enum {
	OTHER, PREFIX, ADDRESS_SIZE, REPEAT, REX, ESCAPE, JCC, STRING, PUSHF, POPF, POP_SS, MOV_SREG
};

static const u8 classes[256] = {
	[0x0f] = ESCAPE,
	[0x17] = POP_SS,
	[0x26] = PREFIX, [0x2e] = PREFIX, [0x36] = PREFIX, [0x3e] = PREFIX,
	[0x40 ... 0x4f] = REX,
	[0x64 ... 0x66] = PREFIX,
	[0x67] = ADDRESS_SIZE,
	[0x6c ... 0x6f] = STRING,
	[0x70 ... 0x7f] = JCC,
	[0x8e] = MOV_SREG,
	[0x9c] = PUSHF,
	[0x9d] = POPF,
	[0xa4 ... 0xa7] = STRING, [0xaa ... 0xaf] = STRING,
	[0xcf] = POPF,		/* iret */
	[0xe0 ... 0xe3] = JCC,	/* loop, jrcxz */
	[0xf2 ... 0xf3] = REPEAT,
};

#define SREG_SS		2

/* The bytes that follow a ModRM byte with a memory operand. */
static unsigned int operand_length(u8 modrm, u8 sib, bool address16)
{
	unsigned int mod = X86_MODRM_MOD(modrm), base = X86_MODRM_RM(modrm);
	bool has_sib = base == 4;

	if (address16)
		return !mod && base == 6 ? 2 : mod;
	if (has_sib)
		base = X86_SIB_BASE(sib);
	if (mod == 1)
		return has_sib + 1;
	return has_sib + (mod == 2 || base == 5 ? 4 : 0);
}

static struct x86_insn decode_mov_sreg(const u8 __user *code, unsigned int length, u8 rex,
				       bool address16)
{
	struct x86_insn insn = { .kind = X86_LOAD_SS, .length = length + 1, .source = -1 };
	u8 modrm, sib = 0;

	if (get_user(modrm, code + length))
		return (struct x86_insn){ .kind = X86_UNREADABLE };
	if (X86_MODRM_REG(modrm) != SREG_SS)
		return (struct x86_insn){ .kind = X86_PLAIN };

	if (X86_MODRM_MOD(modrm) == 3) {
		insn.source = X86_MODRM_RM(modrm) + (X86_REX_B(rex) ? 8 : 0);
		return insn;
	}
	if (!address16 && X86_MODRM_RM(modrm) == 4 && get_user(sib, code + length + 1))
		return (struct x86_insn){ .kind = X86_UNREADABLE };
	insn.length += operand_length(modrm, sib, address16);
	return insn;
}

struct x86_insn detpmu_x86_classify(const u8 __user *code, bool long_mode)
{
	bool repeat = false, address16 = false;
	unsigned int length = 0;
	u8 byte, rex = 0;

	while (length < MAX_INSN_SIZE) {
		if (get_user(byte, code + length++))
			return (struct x86_insn){ .kind = X86_UNREADABLE };
		if (likely(classes[byte] == OTHER))
			break;
		if (classes[byte] == REX) {
			if (!long_mode)
				break;
			rex = byte;
			continue;
		}

		switch (classes[byte]) {
		case ESCAPE:
			if (get_user(byte, code + length))
				return (struct x86_insn){ .kind = X86_UNREADABLE };
			if ((byte & 0xf0) != 0x80)
				return (struct x86_insn){ .kind = X86_PLAIN };
			fallthrough;
		case JCC:
			return (struct x86_insn){ .kind = X86_CONDITIONAL };
		case STRING:
			return (struct x86_insn){ repeat ? X86_REP : X86_PLAIN, length, -1 };
		case PUSHF:
			return (struct x86_insn){ .kind = X86_PUSH_FLAGS };
		case POPF:
			return (struct x86_insn){ .kind = X86_POP_FLAGS };
		case POP_SS:
			return (struct x86_insn){ X86_LOAD_SS, length, -1 };
		case MOV_SREG:
			return decode_mov_sreg(code, length, rex, address16);
		case ADDRESS_SIZE:
			address16 = !long_mode;
			break;
		case REPEAT:
			repeat = true;
			break;
		}
		/* A REX prefix counts only right before the opcode. */
		rex = 0;
	}
	return (struct x86_insn){ .kind = X86_PLAIN };
}
