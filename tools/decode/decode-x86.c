// SPDX-License-Identifier: GPL-2.0
/*
 * Capstone finds the operand. Which way that goes is decided here, because
 * Capstone's own flags call many stores reads, and differ between its versions.
 */
#include <capstone/capstone.h>

#include "decode.h"
#include "util.h"

#define EVEX_PREFIX	0x62
#define DIRECTION_FLAG	0x400
/* What xsave writes of these components at most, which are those up to AVX-512. */
#define STATE_MASK	0xff
#define STATE_SIZE	2688

/* Capstone's names for the registers of struct detpmu_regs. */
static const x86_reg registers[DETPMU_X86_NR_REGS] = {
	X86_REG_RAX, X86_REG_RCX, X86_REG_RDX, X86_REG_RBX,
	X86_REG_RSP, X86_REG_RBP, X86_REG_RSI, X86_REG_RDI,
	X86_REG_R8, X86_REG_R9, X86_REG_R10, X86_REG_R11,
	X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15,
	[DETPMU_X86_FS_BASE] = X86_REG_FS,
	[DETPMU_X86_GS_BASE] = X86_REG_GS,
};

static uint8_t register_index(x86_reg name)
{
	for (size_t i = 0; name != X86_REG_INVALID && i < ARRAY_SIZE(registers); i++) {
		if (registers[i] == name)
			return i;
	}
	return NO_REGISTER;
}

/* Fails for a vector of indexes, and for a 32-bit address. */
static bool set_address(struct operand *operand, const x86_op_mem *memory, uint64_t next_pc)
{
	bool has_base = memory->base != X86_REG_INVALID && memory->base != X86_REG_RIP;
	bool has_index = memory->index != X86_REG_INVALID && memory->index != X86_REG_RIZ;

	operand->segment = register_index(memory->segment);
	operand->base = register_index(memory->base);
	operand->index = register_index(memory->index);
	operand->scale = memory->scale;
	operand->offset = memory->disp + (memory->base == X86_REG_RIP ? next_pc : 0);
	return has_base == (operand->base != NO_REGISTER) &&
	       has_index == (operand->index != NO_REGISTER);
}

/* Of an instruction whose first operand is in memory. */
static enum touch touch_of_first(const cs_insn *instruction)
{
	uint8_t opcode = instruction->detail->x86.opcode[0];

	switch (instruction->id) {
	case X86_INS_ADC: case X86_INS_ADD: case X86_INS_SBB: case X86_INS_SUB:
	case X86_INS_AND: case X86_INS_OR: case X86_INS_XOR: case X86_INS_NOT:
	case X86_INS_DEC: case X86_INS_INC: case X86_INS_NEG: case X86_INS_XADD:
	case X86_INS_RCL: case X86_INS_RCR: case X86_INS_ROL: case X86_INS_ROR:
	case X86_INS_SAL: case X86_INS_SAR: case X86_INS_SHL: case X86_INS_SHR:
	case X86_INS_SHLD: case X86_INS_SHRD: case X86_INS_BTC: case X86_INS_BTR: case X86_INS_BTS:
	case X86_INS_CMPXCHG: case X86_INS_CMPXCHG8B: case X86_INS_CMPXCHG16B:
		return TOUCH_UPDATE;
	case X86_INS_CMP: case X86_INS_TEST: case X86_INS_BT: case X86_INS_PUSH: case X86_INS_JMP:
	case X86_INS_CMPSB: case X86_INS_CMPSW: case X86_INS_CMPSD: case X86_INS_CMPSQ:
	case X86_INS_MUL: case X86_INS_IMUL: case X86_INS_DIV: case X86_INS_IDIV:
	case X86_INS_LDMXCSR: case X86_INS_VLDMXCSR: case X86_INS_FXRSTOR: case X86_INS_FXRSTOR64:
	case X86_INS_XRSTOR: case X86_INS_XRSTOR64:
		return TOUCH_READ;
	case X86_INS_FST: case X86_INS_FSTP: case X86_INS_FBSTP:
	case X86_INS_FIST: case X86_INS_FISTP: case X86_INS_FISTTP:
	case X86_INS_FNSTCW: case X86_INS_FNSTSW: case X86_INS_FNSTENV: case X86_INS_FNSAVE:
		return TOUCH_WRITE;
	default:
		/* The other x87 instructions load. All the rest store. */
		return opcode >= 0xd8 && opcode <= 0xdf ? TOUCH_READ : TOUCH_WRITE;
	}
}

static bool is_repeated(const cs_x86 *x86)
{
	bool is_string = x86->opcode[0] >= 0xa4 && x86->opcode[0] <= 0xaf;

	return is_string &&
	       (x86->prefix[0] == X86_PREFIX_REP || x86->prefix[0] == X86_PREFIX_REPNE);
}

/* Capstone 4 scales some of their displacements wrongly. */
static bool is_avx512(const cs_insn *instruction)
{
	return instruction->bytes[instruction->detail->x86.prefix[1] ? 1 : 0] == EVEX_PREFIX;
}

static bool writes_more(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	bool is_first = x86->op_count && x86->operands[0].type == X86_OP_MEM;

	switch (instruction->id) {
	case X86_INS_SYSCALL: case X86_INS_SYSENTER: case X86_INS_INT: case X86_INS_ENTER:
	case X86_INS_MASKMOVQ: case X86_INS_MASKMOVDQU: case X86_INS_VMASKMOVDQU:
	case X86_INS_FXSAVE: case X86_INS_FXSAVE64: case X86_INS_XSAVE: case X86_INS_XSAVE64:
	case X86_INS_XSAVEC: case X86_INS_XSAVEC64: case X86_INS_XSAVEOPT: case X86_INS_XSAVEOPT64:
	case X86_INS_FNSAVE: case X86_INS_FNSTENV:
		return true;
	case X86_INS_BTC: case X86_INS_BTR: case X86_INS_BTS: case X86_INS_POP:
		return is_first;
	default:
		return is_first && (is_repeated(x86) || is_avx512(instruction));
	}
}

static enum besides besides_of(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	bool is_first = x86->op_count && x86->operands[0].type == X86_OP_MEM;

	switch (instruction->id) {
	case X86_INS_CALL:
		return is_first ? BESIDES_CALL_THROUGH : BESIDES_PUSH;
	case X86_INS_PUSH: case X86_INS_PUSHFQ:
		return BESIDES_PUSH;
	case X86_INS_POP: case X86_INS_POPFQ: case X86_INS_RET:
		return is_first ? BESIDES_UNKNOWN : BESIDES_POP;
	case X86_INS_LEAVE:
		return BESIDES_LEAVE;
	case X86_INS_FXSAVE: case X86_INS_FXSAVE64: case X86_INS_FXRSTOR: case X86_INS_FXRSTOR64:
	case X86_INS_XSAVE: case X86_INS_XSAVE64: case X86_INS_XSAVEC: case X86_INS_XSAVEC64:
	case X86_INS_XRSTOR: case X86_INS_XRSTOR64:
		return BESIDES_STATE;
	case X86_INS_BT: case X86_INS_BTC: case X86_INS_BTR: case X86_INS_BTS:
		return is_first && x86->operands[1].type == X86_OP_REG ? BESIDES_UNKNOWN :
									 BESIDES_NOTHING;
	case X86_INS_RDTSC: case X86_INS_RDTSCP: case X86_INS_RDRAND: case X86_INS_RDSEED:
	case X86_INS_XLATB: case X86_INS_FLDENV: case X86_INS_FRSTOR:
		return BESIDES_UNKNOWN;
	default:
		break;
	}
	/* The scheduler puts a move from a debug register in the place of rdrand. */
	if (x86->op_count == 2 && x86->operands[1].type == X86_OP_REG &&
	    x86->operands[1].reg >= X86_REG_DR0 && x86->operands[1].reg <= X86_REG_DR7)
		return BESIDES_UNKNOWN;
	if (is_repeated(x86) && (x86->opcode[0] & ~1) == 0xaa)
		return BESIDES_FILL;
	if (is_repeated(x86) && (x86->opcode[0] & ~1) == 0xa4)
		return BESIDES_COPY;
	if (is_avx512(instruction))
		return x86->disp ? BESIDES_UNKNOWN : BESIDES_NOTHING;
	if (is_repeated(x86) ||
	    (is_first && x86->op_count > 1 && x86->operands[1].type == X86_OP_MEM))
		return BESIDES_UNKNOWN;
	return writes_more(instruction) ? BESIDES_UNKNOWN : BESIDES_NOTHING;
}

static struct operand unknown(void)
{
	struct operand operand = NO_OPERAND;

	operand.writes_more = true;
	operand.besides = BESIDES_UNKNOWN;
	return operand;
}

static struct operand operand_of(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	uint64_t next_pc = instruction->address + instruction->size;
	struct operand operand = NO_OPERAND;
	unsigned int i = 0;

	operand.writes_more = writes_more(instruction);
	operand.besides = besides_of(instruction);
	switch (instruction->id) {
	case X86_INS_CALL:
		operand.touch = TOUCH_CALL;
		if (operand.besides == BESIDES_CALL_THROUGH &&
		    !set_address(&operand, &x86->operands[0].mem, next_pc))
			operand.besides = BESIDES_UNKNOWN;
		return operand;
	case X86_INS_SYSCALL:
		operand.touch = TOUCH_SYSCALL;
		return operand;
	case X86_INS_LEA: case X86_INS_NOP: case X86_INS_PREFETCH: case X86_INS_PREFETCHW:
	case X86_INS_PREFETCHT0: case X86_INS_PREFETCHT1: case X86_INS_PREFETCHT2:
	case X86_INS_PREFETCHNTA: case X86_INS_CLFLUSH: case X86_INS_CLFLUSHOPT: case X86_INS_CLWB:
		return operand;
	default:
		break;
	}

	while (i < x86->op_count && x86->operands[i].type != X86_OP_MEM)
		i++;
	if (i == x86->op_count)
		return operand;
	if (!set_address(&operand, &x86->operands[i].mem, next_pc))
		return unknown();

	operand.element = x86->operands[i].size;
	operand.size = is_repeated(x86) ? STRING_SIZE : x86->operands[i].size ?: sizeof(long);
	if (x86->prefix[0] == X86_PREFIX_LOCK || instruction->id == X86_INS_XCHG)
		operand.touch = TOUCH_ATOMIC;
	else
		operand.touch = i ? TOUCH_READ : touch_of_first(instruction);
	return operand;
}

struct operand decode(const uint8_t code[CODE_BYTES], uint64_t pc)
{
	static csh capstone;
	static cs_insn *instruction;
	size_t size = CODE_BYTES;

	if (!instruction) {
		cs_err error = cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) ?:
			       cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);

		if (error)
			die("cannot open Capstone for x86-64: %s; install a full build of it",
			    cs_strerror(error));
		instruction = allocated(cs_malloc(capstone));
	}
	if (!cs_disasm_iter(capstone, &code, &size, &pc, instruction))
		return unknown();
	return operand_of(instruction);
}

int decode_extents(const struct operand *operand, const struct detpmu_regs *regs,
		   struct extent extents[DECODE_EXTENTS])
{
	struct extent own = { operand_address(operand, regs), operand->size,
			      operand->touch != TOUCH_READ };
	uint64_t top = regs->r[DETPMU_X86_RSP];
	struct extent other = { 0 };

	switch (operand->besides) {
	case BESIDES_UNKNOWN:
		return -1;
	case BESIDES_CALL_THROUGH:
	case BESIDES_PUSH:
		if (operand->besides == BESIDES_CALL_THROUGH)
			own = (struct extent){ own.address, sizeof(long), false };
		other = (struct extent){ top - sizeof(long), sizeof(long), true };
		break;
	case BESIDES_POP:
	case BESIDES_LEAVE:
		other.address = operand->besides == BESIDES_POP ? top : regs->r[DETPMU_X86_RBP];
		other.size = sizeof(long);
		break;
	case BESIDES_FILL:
	case BESIDES_COPY:
		if (regs->r[DETPMU_X86_RFLAGS] & DIRECTION_FLAG)
			return -1;
		own.size = regs->r[DETPMU_X86_RCX] * operand->element;
		if (operand->besides == BESIDES_COPY)
			other = (struct extent){ regs->r[DETPMU_X86_RSI], own.size, false };
		break;
	case BESIDES_STATE:
		if ((uint32_t)regs->r[DETPMU_X86_RAX] > STATE_MASK)
			return -1;
		own.size = STATE_SIZE;
		break;
	default:
		break;
	}
	extents[0] = own.size ? own : other;
	extents[1] = other;
	return !!own.size + !!other.size;
}

void decode_call_arguments(const struct detpmu_regs *regs, uint64_t arguments[DECODE_ARGUMENTS])
{
	arguments[0] = regs->r[DETPMU_X86_RDI];
	arguments[1] = regs->r[DETPMU_X86_RSI];
	arguments[2] = regs->r[DETPMU_X86_RDX];
	arguments[3] = regs->r[DETPMU_X86_R8 + 2];
}

long decode_call_number(const struct detpmu_regs *regs)
{
	return (long)regs->r[DETPMU_X86_RAX];
}

uint64_t decode_caller(const struct detpmu_regs *regs, uint64_t last_call)
{
	(void)regs;
	return last_call;
}

uint64_t decode_call_site(uint64_t caller)
{
	return caller;
}

uint64_t decode_descriptor(const struct detpmu_regs *regs)
{
	return regs->r[DETPMU_X86_FS_BASE];
}
