// SPDX-License-Identifier: GPL-2.0
/*
 * Doing the commonest instructions in software, which is far cheaper than a trap
 * for each. Only those that cannot fault and touch nothing but general registers
 * and flags are done. The arithmetic is the processor's own, so even the flags
 * that the manual leaves undefined come out as they would have.
 */
#include <linux/ptrace.h>
#include <linux/uaccess.h>
#include <asm/insn.h>

#include "x86.h"

#define ARITHMETIC_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
				 X86_EFLAGS_SF | X86_EFLAGS_OF)

/* The first eight are numbered as in an opcode. */
enum operation { ADD, OR, ADC, SBB, AND, SUB, XOR, CMP, TEST, INC, DEC };

/**
 * struct code - an instruction being decoded; none of these is longer than 8 bytes
 * @bytes: what is left of it, first byte lowest
 * @length: how much has been taken
 * @rex: its prefix, or zero
 */
struct code {
	u64 bytes;
	unsigned int length;
	u8 rex;
};

static __always_inline u8 take8(struct code *code)
{
	u8 byte = code->bytes;

	code->bytes >>= 8;
	code->length++;
	return byte;
}

static __always_inline long take_signed(struct code *code, bool wide)
{
	s32 value = code->bytes;

	if (!wide)
		return (s8)take8(code);
	code->length += 4;
	return value;
}

static __always_inline unsigned long *gpr(struct pt_regs *regs, unsigned int low, bool high)
{
	return detpmu_x86_register(regs, low + (high ? 8 : 0));
}

static __always_inline void store(const struct code *code, unsigned long *to, unsigned long value)
{
	*to = X86_REX_W(code->rex) ? value : (u32)value;
}

#define NATIVE(text)								\
	asm(text "\n\tpushf\n\tpop %[flags]"					\
	    : [a] "+r" (a), [flags] "=r" (flags), ASM_CALL_CONSTRAINT		\
	    : [b] "r" (b) : "cc")

#define BINARY(name) ({						\
	if (X86_REX_W(code->rex))				\
		NATIVE(name " %q[b], %q[a]");			\
	else							\
		NATIVE(name " %k[b], %k[a]");			\
})

#define UNARY(name) ({						\
	if (X86_REX_W(code->rex))				\
		NATIVE(name " %q[a]");				\
	else							\
		NATIVE(name " %k[a]");				\
})

static __always_inline bool compute(struct pt_regs *regs, const struct code *code,
				    enum operation operation, unsigned long *to, unsigned long b)
{
	unsigned long a = *to, flags, changed = ARITHMETIC_FLAGS;

	switch (operation) {
	case ADD:
		BINARY("add");
		break;
	case OR:
		BINARY("or");
		break;
	case AND:
		BINARY("and");
		break;
	case SUB:
		BINARY("sub");
		break;
	case XOR:
		BINARY("xor");
		break;
	case CMP:
		BINARY("cmp");
		break;
	case TEST:
		BINARY("test");
		break;
	case INC:
		UNARY("inc");
		changed &= ~X86_EFLAGS_CF;
		break;
	case DEC:
		UNARY("dec");
		changed &= ~X86_EFLAGS_CF;
		break;
	default:
		return false;
	}
	*to = a;
	regs->flags = (regs->flags & ~changed) | (flags & changed);
	return true;
}

static __always_inline bool holds(unsigned long flags, unsigned int condition)
{
	static const u16 any_of[] = {
		X86_EFLAGS_OF, X86_EFLAGS_CF, X86_EFLAGS_ZF, X86_EFLAGS_CF | X86_EFLAGS_ZF,
		X86_EFLAGS_SF, X86_EFLAGS_PF, 0, X86_EFLAGS_ZF,
	};
	bool less = !(flags & X86_EFLAGS_SF) != !(flags & X86_EFLAGS_OF);
	bool met = (flags & any_of[condition / 2]) || (condition >= 12 && less);

	return met != (condition & 1);
}

static __always_inline unsigned long effective_address(struct pt_regs *regs, struct code *code,
						       u8 modrm)
{
	unsigned int mod = X86_MODRM_MOD(modrm), base = X86_MODRM_RM(modrm);
	unsigned long address = 0;
	bool has_sib = base == 4;
	u8 sib;

	if (has_sib) {
		sib = take8(code);
		base = X86_SIB_BASE(sib);
		if (X86_SIB_INDEX(sib) != 4 || X86_REX_X(code->rex))
			address = *gpr(regs, X86_SIB_INDEX(sib), X86_REX_X(code->rex))
				  << X86_SIB_SCALE(sib);
	}
	if (!mod && base == 5) {
		address += take_signed(code, true);
		return address + (has_sib ? 0 : regs->ip + code->length);
	}
	address += *gpr(regs, base, X86_REX_B(code->rex));
	return address + (mod ? take_signed(code, mod == 2) : 0);
}

/* The instructions with a ModRM byte. */
static __always_inline bool operate(struct pt_regs *regs, struct code *code, u8 opcode)
{
	u8 modrm = take8(code);
	unsigned int extension = X86_MODRM_REG(modrm);
	unsigned long *reg, *rm, source;
	enum operation operation;

	if (X86_MODRM_MOD(modrm) != 3 && opcode != 0x8d)
		return false;
	reg = gpr(regs, extension, X86_REX_R(code->rex));
	if (X86_MODRM_MOD(modrm) != 3) {		/* lea */
		store(code, reg, effective_address(regs, code, modrm));
		return true;
	}

	rm = gpr(regs, X86_MODRM_RM(modrm), X86_REX_B(code->rex));
	source = *reg;
	if (opcode == 0x89 || opcode == 0x8b) {		/* mov */
		store(code, opcode & 2 ? reg : rm, opcode & 2 ? *rm : *reg);
		return true;
	} else if ((opcode & 0xc5) == 0x01) {		/* add ... cmp, either way round */
		operation = opcode >> 3;
		if (opcode & 2) {
			source = *rm;
			rm = reg;
		}
	} else if (opcode == 0x81 || opcode == 0x83) {	/* the same with a constant */
		operation = extension;
		source = take_signed(code, opcode == 0x81);
	} else if (opcode == 0x85) {
		operation = TEST;
	} else if (opcode == 0xff && extension < 2) {
		operation = INC + extension;
	} else {
		return false;
	}
	return compute(regs, code, operation, rm, source);
}

enum outcome { REFUSED, DONE, BRANCHED };

static __always_inline enum outcome shortcut(struct detpmu_arch *arch, struct pt_regs *regs)
{
	enum outcome outcome = DONE;
	unsigned long ip = regs->ip;
	struct code code = {};
	long distance = 0;
	u8 opcode;

	/* Only on the page that has just been seen to be executable. */
	if (ip - arch->open_page > PAGE_SIZE - sizeof(code.bytes) ||
	    get_user(code.bytes, (const u64 __user *)ip))
		return REFUSED;

	opcode = take8(&code);
	if ((opcode & 0xf0) == 0x40) {
		code.rex = opcode;
		opcode = take8(&code);
	}

	if ((opcode & 0xf0) == 0x70 || (opcode == 0x0f && (code.bytes & 0xf0) == 0x80)) {
		u8 condition = (opcode == 0x0f ? take8(&code) : opcode) & 0xf;

		distance = take_signed(&code, opcode == 0x0f);
		distance = holds(regs->flags, condition) ? distance : 0;
		outcome = BRANCHED;
	} else if (opcode == 0xeb || opcode == 0xe9) {			/* jmp */
		distance = take_signed(&code, opcode == 0xe9);
	} else if ((opcode & 0xf8) == 0xb8 && !X86_REX_W(code.rex)) {	/* mov a constant */
		*gpr(regs, opcode & 7, X86_REX_B(code.rex)) = (u32)take_signed(&code, true);
	} else if ((opcode != 0x90 || code.rex) && !operate(regs, &code, opcode)) {
		if (opcode == 0x0f || !detpmu_x86_classes[opcode])
			arch->plain_at = ip;
		return REFUSED;
	}

	/* A jump out of user space faults where it stands. */
	ip += code.length + distance;
	if (distance && ip >= TASK_SIZE_MAX)
		return REFUSED;
	regs->ip = ip;
	return outcome;
}

bool detpmu_arch_shortcuts(struct detpmu_arch *arch, struct pt_regs *regs, u32 budget,
			   struct detpmu_progress *progress)
{
	u32 done, branches = 0, at_branch = 0;
	enum outcome outcome;

	if (!arch->open_page)
		return false;
	pagefault_disable();
	for (done = 0; done < budget; done++) {
		outcome = shortcut(arch, regs);
		if (outcome == REFUSED)
			break;
		if (outcome == BRANCHED) {
			branches++;
			at_branch = done + 1;
		}
	}
	pagefault_enable();
	if (!done)
		return false;

	arch->ip = regs->ip;
	*progress = (struct detpmu_progress) {
		.completed = done,
		.branches = branches,
		.since = done - at_branch,
	};
	return true;
}
