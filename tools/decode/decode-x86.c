// SPDX-License-Identifier: GPL-2.0
/*
 * Capstone finds the operand. Which way that goes is decided here, because
 * Capstone's own flags call many stores reads, and differ between its versions.
 */
#include <capstone/capstone.h>

#include "decode.h"
#include "util.h"

#define EVEX_PREFIX	0x62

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

/* Capstone 4 scales some displacements of AVX-512 wrongly. */
static bool writes_more(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	bool is_first = x86->op_count && x86->operands[0].type == X86_OP_MEM;
	uint8_t first_byte = instruction->bytes[x86->prefix[1] ? 1 : 0];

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
		return is_first && (is_repeated(x86) || first_byte == EVEX_PREFIX);
	}
}

static struct operand unknown(void)
{
	struct operand operand = NO_OPERAND;

	operand.writes_more = true;
	return operand;
}

static struct operand operand_of(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	struct operand operand = NO_OPERAND;
	unsigned int i = 0;

	operand.writes_more = writes_more(instruction);
	switch (instruction->id) {
	case X86_INS_CALL:
		operand.touch = TOUCH_CALL;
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
	if (!set_address(&operand, &x86->operands[i].mem, instruction->address + instruction->size))
		return unknown();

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
