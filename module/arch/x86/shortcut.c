// SPDX-License-Identifier: GPL-2.0
/*
 * Doing the commonest integer instructions in software, which is far cheaper than a
 * trap for each. One that is unknown, or would fault, is refused before it has changed
 * anything, and the processor is left to step it.
 */
#include <linux/nospec.h>
#include <linux/percpu.h>
#include <asm/cpufeature.h>
#include <asm/fsgsbase.h>

#include "alu.h"
#include "operand.h"

#define REFUSED		0UL

enum { CPU_TRIED = 1, CPU_SUITS = 2, CPU_PRODUCTS_AGREE = 4 };

/* The cores of a hybrid part need not be alike. */
static DEFINE_PER_CPU(u8, cpu_traits);

/*
 * Does the instruction whose opcode ends just before @code, and returns the address of
 * the next one, or REFUSED. @rex is its prefix, or zero.
 */
typedef unsigned long shortcut_fn(struct stretch *s, const u8 *code, unsigned int rex);

/* These make a shortcut_fn of a function that also takes the size of its operands. */
#define FOR_WORDS(name)									\
static unsigned long name##_words(struct stretch *s, const u8 *code, unsigned int rex)	\
{											\
	return X86_REX_W(rex) ? name(s, code, rex, 8) : name(s, code, rex, 4);		\
}

#define FOR_ALL_SIZES(name)								\
FOR_WORDS(name)										\
static unsigned long name##_bytes(struct stretch *s, const u8 *code, unsigned int rex)	\
{											\
	return name(s, code, rex, 1);							\
}

/* After the prefix 66. */
#define FOR_HALVES(name)								\
static unsigned long name##_halves(struct stretch *s, const u8 *code, unsigned int rex)	\
{											\
	return name(s, code, rex, 2);							\
}

/* A constant has 32 bits at most. */
static __always_inline unsigned int constant_size(unsigned int size)
{
	return size == 8 ? 4 : size;
}

/* Moves. */

static __always_inline unsigned long store(struct stretch *s, const u8 *code, unsigned int rex,
					   unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, 0);

	if (!write_rm(s, &op, size, read_gpr(field_gpr(s, &op, rex, size), size)))
		return REFUSED;
	return address_of(s, op.end);
}
FOR_ALL_SIZES(store)
FOR_HALVES(store)

static __always_inline unsigned long store_constant(struct stretch *s, const u8 *code,
						    unsigned int rex, unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, constant_size(size));

	if (op.field || !write_rm(s, &op, size, constant(op.end, constant_size(size))))
		return REFUSED;
	return address_of(s, op.end + constant_size(size));
}
FOR_ALL_SIZES(store_constant)
FOR_HALVES(store_constant)

static __always_inline unsigned long load(struct stretch *s, const u8 *code, unsigned int rex,
					  unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, 0);
	unsigned long value;

	if (!read_rm(s, &op, size, &value))
		return REFUSED;
	write_gpr(field_gpr(s, &op, rex, size), size, value);
	return address_of(s, op.end);
}
FOR_ALL_SIZES(load)
FOR_HALVES(load)

static __always_inline unsigned long load_extended(struct stretch *s, const u8 *code,
						   unsigned int rex, unsigned int from, bool sign)
{
	struct operands op = decode_operands(s, code, rex, from, 0);
	unsigned int spare = BITS_PER_LONG - from * BITS_PER_BYTE;
	unsigned long value;

	if (!read_rm(s, &op, from, &value))
		return REFUSED;
	value = sign ? (long)(value << spare) >> spare : value << spare >> spare;
	write_gpr(field_gpr(s, &op, rex, 8), X86_REX_W(rex) ? 8 : 4, value);
	return address_of(s, op.end);
}

static unsigned long movzb(struct stretch *s, const u8 *code, unsigned int rex)
{
	return load_extended(s, code, rex, 1, false);
}

static unsigned long movzw(struct stretch *s, const u8 *code, unsigned int rex)
{
	return load_extended(s, code, rex, 2, false);
}

static unsigned long movsb(struct stretch *s, const u8 *code, unsigned int rex)
{
	return load_extended(s, code, rex, 1, true);
}

static unsigned long movsw(struct stretch *s, const u8 *code, unsigned int rex)
{
	return load_extended(s, code, rex, 2, true);
}

static unsigned long movsl(struct stretch *s, const u8 *code, unsigned int rex)
{
	return load_extended(s, code, rex, 4, true);
}

static unsigned long load_constant(struct stretch *s, const u8 *code, unsigned int rex)
{
	unsigned long *to = gpr(s, code[-1] & 7, X86_REX_B(rex));

	if (X86_REX_W(rex)) {
		memcpy(to, code, sizeof(*to));
		return address_of(s, code + sizeof(*to));
	}
	*to = (u32)constant(code, 4);
	return address_of(s, code + 4);
}

static __always_inline unsigned long lea(struct stretch *s, const u8 *code, unsigned int rex,
					 unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, 0);

	if (op.rm)
		return REFUSED;
	write_gpr(field_gpr(s, &op, rex, size), size, op.address);
	return address_of(s, op.end);
}
FOR_WORDS(lea)

/* Whether or not it moves, it reads its source and clears the top half of a short target. */
static __always_inline unsigned long cmov(struct stretch *s, const u8 *code, unsigned int rex,
					  unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, 0);
	unsigned long *to = field_gpr(s, &op, rex, size), value;

	if (!read_rm(s, &op, size, &value))
		return REFUSED;
	write_gpr(to, size, alu_holds(s->flags, code[-1] & 0xf) ? value : *to);
	return address_of(s, op.end);
}
FOR_WORDS(cmov)

static unsigned long setcc(struct stretch *s, const u8 *code, unsigned int rex)
{
	struct operands op = decode_operands(s, code, rex, 1, 0);

	if (!write_rm(s, &op, 1, alu_holds(s->flags, code[-1] & 0xf)))
		return REFUSED;
	return address_of(s, op.end);
}

static unsigned long cdqe(struct stretch *s, const u8 *code, unsigned int rex)
{
	s->regs->ax = X86_REX_W(rex) ? (unsigned long)(s32)s->regs->ax : (u32)(s16)s->regs->ax;
	return address_of(s, code);
}

/* Arithmetic. */

static __always_inline bool has_result(enum alu_operation operation)
{
	return operation != ALU_CMP && operation != ALU_TEST;
}

/* The first operand is op->rm, and the instruction ends at op->end. */
static __always_inline unsigned long modify(struct stretch *s, const struct operands *op,
					    enum alu_operation operation, unsigned int size,
					    unsigned long second)
{
	u16 flags = s->flags;
	unsigned long value;

	if (!read_rm(s, op, size, &value))
		return REFUSED;
	value = alu_compute(operation, size, value, second, &flags);
	if (has_result(operation) && !write_rm(s, op, size, value))
		return REFUSED;
	s->flags = flags;
	return address_of(s, op->end);
}

static __always_inline unsigned long modify_by_constant(struct stretch *s, struct operands *op,
							enum alu_operation operation,
							unsigned int size, unsigned int length)
{
	op->end += length;
	return modify(s, op, operation, size, constant(op->end - length, length));
}

static __always_inline enum alu_operation operation_of(u8 opcode)
{
	return opcode >> 3 & 7;
}

static __always_inline unsigned long alu_to_rm(struct stretch *s, const u8 *code, unsigned int rex,
					       unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, 0);

	return modify(s, &op, operation_of(code[-1]), size,
		      read_gpr(field_gpr(s, &op, rex, size), size));
}
FOR_ALL_SIZES(alu_to_rm)
FOR_HALVES(alu_to_rm)

static __always_inline unsigned long from_rm(struct stretch *s, const u8 *code, unsigned int rex,
					     unsigned int size, enum alu_operation operation)
{
	struct operands op = decode_operands(s, code, rex, size, 0);
	unsigned long second;

	if (!read_rm(s, &op, size, &second))
		return REFUSED;
	op.rm = field_gpr(s, &op, rex, size);
	return modify(s, &op, operation, size, second);
}

static __always_inline unsigned long alu_from_rm(struct stretch *s, const u8 *code,
						 unsigned int rex, unsigned int size)
{
	return from_rm(s, code, rex, size, operation_of(code[-1]));
}
FOR_ALL_SIZES(alu_from_rm)
FOR_HALVES(alu_from_rm)

static __always_inline unsigned long test(struct stretch *s, const u8 *code, unsigned int rex,
					  unsigned int size)
{
	return from_rm(s, code, rex, size, ALU_TEST);
}
FOR_ALL_SIZES(test)
FOR_HALVES(test)

static __always_inline unsigned long imul(struct stretch *s, const u8 *code, unsigned int rex,
					  unsigned int size)
{
	struct operands op = decode_operands(s, code, rex, size, 0);
	unsigned long *to = field_gpr(s, &op, rex, size), value;

	if (!read_rm(s, &op, size, &value))
		return REFUSED;
	write_gpr(to, size, alu_multiply(size, *to, value, !op.rm, &s->flags));
	return address_of(s, op.end);
}
FOR_WORDS(imul)

static __always_inline unsigned long imul_constant(struct stretch *s, const u8 *code,
						   unsigned int rex, unsigned int size)
{
	unsigned int length = code[-1] == 0x6b ? 1 : 4;
	struct operands op = decode_operands(s, code, rex, size, length);
	unsigned long value;

	if (!(__this_cpu_read(cpu_traits) & CPU_PRODUCTS_AGREE) || !read_rm(s, &op, size, &value))
		return REFUSED;
	value = alu_multiply(size, value, constant(op.end, length), false, &s->flags);
	write_gpr(field_gpr(s, &op, rex, size), size, value);
	return address_of(s, op.end + length);
}
FOR_WORDS(imul_constant)

static __always_inline unsigned long alu_on_ax(struct stretch *s, const u8 *code, unsigned int rex,
					       unsigned int size)
{
	struct operands op = { .end = code, .rm = &s->regs->ax };

	return modify_by_constant(s, &op, code[-1] < 0x40 ? operation_of(code[-1]) : ALU_TEST, size,
				  constant_size(size));
}
FOR_ALL_SIZES(alu_on_ax)
FOR_HALVES(alu_on_ax)

static __always_inline unsigned long alu_constant(struct stretch *s, const u8 *code,
						  unsigned int rex, unsigned int size)
{
	unsigned int length = code[-1] == 0x83 ? 1 : constant_size(size);
	struct operands op = decode_operands(s, code, rex, size, length);

	return modify_by_constant(s, &op, op.field, size, length);
}
FOR_ALL_SIZES(alu_constant)
FOR_HALVES(alu_constant)

/* Rotations, and shifts of bytes or of memory, are too rare to be worth their many forms. */
static __always_inline unsigned long shift(struct stretch *s, const u8 *code, unsigned int rex,
					   unsigned int size)
{
	enum alu_count by = code[-1] == 0xc1 ? ALU_BY_CONSTANT :
			    code[-1] == 0xd1 ? ALU_BY_ONE : ALU_BY_CL;
	struct operands op = decode_operands(s, code, rex, size, 0);
	unsigned long count = by == ALU_BY_CONSTANT ? *op.end++ : s->regs->cx;

	if (!op.rm || (op.field != ALU_SHL && op.field != ALU_SHR && op.field != ALU_SAR) ||
	    (by == ALU_BY_CONSTANT && !alu_has_shift_by(size, count)))
		return REFUSED;
	write_gpr(op.rm, size,
		  alu_shift(op.field, by, size, read_gpr(op.rm, size), count, &s->flags));
	return address_of(s, op.end);
}
FOR_WORDS(shift)

static __always_inline unsigned long test_not_neg(struct stretch *s, const u8 *code,
						  unsigned int rex, unsigned int size)
{
	unsigned int length = X86_MODRM_REG(*code) ? 0 : constant_size(size);
	struct operands op = decode_operands(s, code, rex, size, length);

	if (!op.field)
		return modify_by_constant(s, &op, ALU_TEST, size, length);
	if (op.field != 2 && op.field != 3)
		return REFUSED;
	return modify(s, &op, op.field == 2 ? ALU_NOT : ALU_NEG, size, 0);
}
FOR_ALL_SIZES(test_not_neg)

/* The stack, and jumps. */

static __always_inline bool push_value(struct stretch *s, unsigned long value)
{
	if (!write_memory(s, s->regs->sp - sizeof(value), sizeof(value), value))
		return false;
	s->regs->sp -= sizeof(value);
	return true;
}

static unsigned long push(struct stretch *s, const u8 *code, unsigned int rex)
{
	return push_value(s, *gpr(s, code[-1] & 7, X86_REX_B(rex))) ? address_of(s, code) : REFUSED;
}

static __always_inline bool pop_from(struct stretch *s, unsigned long top, unsigned long *to)
{
	unsigned long value;

	if (!read_memory(s, top, sizeof(value), &value))
		return false;
	s->regs->sp = top + sizeof(value);
	*to = value;
	return true;
}

static unsigned long pop(struct stretch *s, const u8 *code, unsigned int rex)
{
	unsigned long *to = gpr(s, code[-1] & 7, X86_REX_B(rex));

	return pop_from(s, s->regs->sp, to) ? address_of(s, code) : REFUSED;
}

static unsigned long leave(struct stretch *s, const u8 *code, unsigned int rex)
{
	return pop_from(s, s->regs->bp, &s->regs->bp) ? address_of(s, code) : REFUSED;
}

/* A jump out of user space faults where it stands. */
static __always_inline unsigned long jump_to(unsigned long target)
{
	return target < TASK_SIZE_MAX ? target : REFUSED;
}

static __always_inline unsigned long relative(const struct stretch *s, const u8 *code,
					      unsigned int length)
{
	return address_of(s, code + length) + constant(code, length);
}

static __always_inline unsigned long branch(struct stretch *s, const u8 *code, unsigned int length)
{
	unsigned long next = address_of(s, code + length);

	if (alu_holds(s->flags, code[-1] & 0xf))
		next = jump_to(relative(s, code, length));
	if (next == REFUSED)
		return REFUSED;
	s->branches++;
	s->left_at_branch = s->left;
	return next;
}

static unsigned long jcc_short(struct stretch *s, const u8 *code, unsigned int rex)
{
	return branch(s, code, 1);
}

static unsigned long jcc(struct stretch *s, const u8 *code, unsigned int rex)
{
	return branch(s, code, 4);
}

static unsigned long jmp(struct stretch *s, const u8 *code, unsigned int rex)
{
	return jump_to(relative(s, code, code[-1] == 0xeb ? 1 : 4));
}

/* Only the processor can keep a shadow stack. */
static bool has_shadow_stack(void)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	return current->thread.features;
#else
	return false;
#endif
}

static __always_inline unsigned long call_to(struct stretch *s, unsigned long target, const u8 *end)
{
	if (has_shadow_stack() || !jump_to(target) || !push_value(s, address_of(s, end)))
		return REFUSED;
	return target;
}

static unsigned long call(struct stretch *s, const u8 *code, unsigned int rex)
{
	return call_to(s, relative(s, code, 4), code + 4);
}

static unsigned long ret(struct stretch *s, const u8 *code, unsigned int rex)
{
	unsigned long target;

	if (has_shadow_stack() || !read_memory(s, s->regs->sp, sizeof(target), &target) ||
	    !jump_to(target))
		return REFUSED;
	s->regs->sp += sizeof(target);
	return target;
}

static unsigned long inc_dec_call_jmp(struct stretch *s, const u8 *code, unsigned int rex)
{
	struct operands op = decode_operands(s, code, rex, 8, 0);
	unsigned long target;

	if (op.field < 2)
		return modify(s, &op, op.field ? ALU_DEC : ALU_INC, X86_REX_W(rex) ? 8 : 4, 0);
	if ((op.field != 2 && op.field != 4) || !read_rm(s, &op, sizeof(target), &target))
		return REFUSED;
	return op.field == 2 ? call_to(s, target, op.end) : jump_to(target);
}

/* Instructions that do nothing, and prefixes. */

static unsigned long short_nop(struct stretch *s, const u8 *code, unsigned int rex)
{
	return rex ? REFUSED : address_of(s, code);
}

static unsigned long long_nop(struct stretch *s, const u8 *code, unsigned int rex)
{
	struct operands op = decode_operands(s, code, rex, 8, 0);

	return op.field ? REFUSED : address_of(s, op.end);
}

/* After the prefix 66, and either 2e or the first byte of the opcode. */
static unsigned long padded_nop(struct stretch *s, const u8 *code, unsigned int rex)
{
	code -= code[-1] == 0x0f;
	return !rex && code[0] == 0x0f && code[1] == 0x1f ? long_nop(s, code + 2, 0) : REFUSED;
}

/* Linux does not track a program's indirect branches. */
static unsigned long endbr64(struct stretch *s, const u8 *code, unsigned int rex)
{
	if (code[0] != 0x0f || code[1] != 0x1e || code[2] != 0xfa)
		return REFUSED;
	return short_nop(s, code + 3, rex);
}

static shortcut_fn *const after_0f[256] = {
	[0x1f] = long_nop,
	[0x40 ... 0x4f] = cmov_words,
	[0x80 ... 0x8f] = jcc,
	[0x90 ... 0x9f] = setcc,
	[0xaf] = imul_words,
	[0xb6] = movzb, movzw,
	[0xbe] = movsb, movsw,
};

static __always_inline unsigned long dispatch(shortcut_fn *const table[], struct stretch *s,
					      const u8 *code, unsigned int rex)
{
	return table[*code] ? table[*code](s, code + 1, rex) : REFUSED;
}

static unsigned long escape(struct stretch *s, const u8 *code, unsigned int rex)
{
	return dispatch(after_0f, s, code, rex);
}

#define ALU_HALVES(first)								\
	[(first) + 1] = alu_to_rm_halves, [(first) + 3] = alu_from_rm_halves,		\
	[(first) + 5] = alu_on_ax_halves

static shortcut_fn *const after_66[256] = {
	ALU_HALVES(0x00), ALU_HALVES(0x08), ALU_HALVES(0x10), ALU_HALVES(0x18),
	ALU_HALVES(0x20), ALU_HALVES(0x28), ALU_HALVES(0x30), ALU_HALVES(0x38),
	[0x0f] = padded_nop,
	[0x2e] = padded_nop,
	[0x81] = alu_constant_halves,
	[0x83] = alu_constant_halves,
	[0x85] = test_halves,
	[0x89] = store_halves,
	[0x8b] = load_halves,
	[0x90] = short_nop,
	[0xc7] = store_constant_halves,
};

/* A REX prefix counts only if it comes last, and with its W it overrules this one. */
static unsigned long in_halves(struct stretch *s, const u8 *code, unsigned int rex)
{
	if (rex)
		return REFUSED;
	if ((*code & 0xf8) == 0x40)
		rex = *code++;
	return dispatch(after_66, s, code, rex);
}

static shortcut_fn in_fs;

#define ALU_OPCODES(first)								\
	[first] = alu_to_rm_bytes, alu_to_rm_words, alu_from_rm_bytes, alu_from_rm_words,	\
		  alu_on_ax_bytes, alu_on_ax_words

static shortcut_fn *const opcodes[256] = {
	ALU_OPCODES(0x00), ALU_OPCODES(0x08), ALU_OPCODES(0x10), ALU_OPCODES(0x18),
	ALU_OPCODES(0x20), ALU_OPCODES(0x28), ALU_OPCODES(0x30), ALU_OPCODES(0x38),
	[0x0f] = escape,
	[0x50 ... 0x57] = push,
	[0x58 ... 0x5f] = pop,
	[0x63] = movsl,
	[0x64] = in_fs,
	[0x66] = in_halves,
	[0x69] = imul_constant_words,
	[0x6b] = imul_constant_words,
	[0x70 ... 0x7f] = jcc_short,
	[0x80] = alu_constant_bytes, alu_constant_words,
	[0x83] = alu_constant_words,
	[0x84] = test_bytes, test_words,
	[0x88] = store_bytes, store_words, load_bytes, load_words,
	[0x8d] = lea_words,
	[0x90] = short_nop,
	[0x98] = cdqe,
	[0xa8] = alu_on_ax_bytes, alu_on_ax_words,
	[0xb8 ... 0xbf] = load_constant,
	[0xc1] = shift_words,
	[0xc3] = ret,
	[0xc6] = store_constant_bytes, store_constant_words,
	[0xc9] = leave,
	[0xd1] = shift_words,
	[0xd3] = shift_words,
	[0xe8] = call, jmp,
	[0xeb] = jmp,
	[0xf3] = endbr64,
	[0xf6] = test_not_neg_bytes, test_not_neg_words,
	[0xff] = inc_dec_call_jmp,
};

static __always_inline unsigned long execute(struct stretch *s, const u8 *code)
{
	if ((*code & 0xf0) == 0x40)
		return dispatch(opcodes, s, code + 1, *code);
	return dispatch(opcodes, s, code, 0);
}

/* Only as the first prefix, so that no instruction gets too long. */
static unsigned long in_fs(struct stretch *s, const u8 *code, unsigned int rex)
{
	unsigned long next;

	if (rex || *code == code[-1])
		return REFUSED;
	s->segment = x86_fsbase_read_cpu();
	next = execute(s, code);
	s->segment = 0;
	return next;
}

/* Only from the page that has just been seen to be executable. */
static bool fetch(struct stretch *s, unsigned long page, unsigned long ip)
{
	unsigned long window = min(ALIGN_DOWN(ip, WINDOW_SIZE / 3), page + PAGE_SIZE - WINDOW_SIZE);
	const u64 __user *from = (const u64 __user *)window;
	unsigned int i;

	if (ip - page > PAGE_SIZE - MAX_INSN_SIZE || !user_read_access_begin(from, WINDOW_SIZE))
		return false;
	for (i = 0; i < ARRAY_SIZE(s->code); i += 4) {
		unsafe_get_user(s->code[i], from + i, fault);
		unsafe_get_user(s->code[i + 1], from + i + 1, fault);
		unsafe_get_user(s->code[i + 2], from + i + 2, fault);
		unsafe_get_user(s->code[i + 3], from + i + 3, fault);
	}
	user_read_access_end();
	s->window = window;
	s->origin = window - (unsigned long)s->code;
	return true;
fault:
	user_read_access_end();
	return false;
}

static noinline void try_cpu(void)
{
	u8 found = CPU_TRIED;

	if (cpu_feature_enabled(X86_FEATURE_LAHF_LM) && alu_logic_clears_af())
		found |= CPU_SUITS | (alu_products_agree() ? CPU_PRODUCTS_AGREE : 0);
	__this_cpu_write(cpu_traits, found);
}

static bool cpu_suits(void)
{
	if (unlikely(!__this_cpu_read(cpu_traits)))
		try_cpu();
	return __this_cpu_read(cpu_traits) & CPU_SUITS;
}

bool detpmu_arch_shortcuts(struct detpmu_arch *arch, struct pt_regs *regs, u32 budget,
			   bool accesses, struct detpmu_progress *progress)
{
	unsigned long page = arch->open_page, ip = regs->ip, next;
	struct stretch s = {
		.window = NO_WINDOW,
		.regs = regs,
		.left = budget,
		.left_at_branch = budget + 1,
		.flags = alu_flags_from(regs->flags),
		/* The kernel's accesses are not checked for alignment. */
		.accesses = accesses && !(regs->flags & X86_EFLAGS_AC),
	};

	if (!page || !cpu_suits())
		return false;
	pagefault_disable();
	do {
		if (ip - s.window >= WINDOW_STARTS && !fetch(&s, page, ip))
			break;
		next = execute(&s, (u8 *)s.code + array_index_nospec(ip - s.window, WINDOW_STARTS));
		if (next == REFUSED)
			break;
		ip = next;
	} while (--s.left);
	pagefault_enable();
	if (s.left == budget)
		return false;

	regs->ip = ip;
	arch->ip = ip;
	regs->flags = alu_flags_into(regs->flags, s.flags);
	*progress = (struct detpmu_progress) {
		.completed = budget - s.left,
		.branches = s.branches,
		.since = s.left_at_branch - s.left - 1,
	};
	return true;
}
