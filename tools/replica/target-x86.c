// SPDX-License-Identifier: GPL-2.0
#include "internal.h"

#define GENERAL(index)	REGISTER_AT(regs.r[DETPMU_X86_##index])
#define VECTOR(member)	REGISTER_AT(vectors.u.x86.member)
#define DERIVED(index)	REGISTER_AT(derived[index])

/* Of FXSAVE's image. */
#define AT_CONTROL	0
#define AT_STATUS	2
#define AT_TAGS		4
#define AT_OPCODE	6
#define AT_CODE		8
#define AT_DATA		16
#define AT_MXCSR	24
#define AT_STACK	32
#define AT_XMM		160

#define USER_CS		0x33
#define USER_SS		0x2b
#define EMPTY_TAG	3

enum { CS, SS, NO_SEGMENT, CONTROL, STATUS, TAGS, OPCODE, NO_CALL };

const char *const target_architecture = "i386:x86-64";
/* hlt, which raises SIGSEGV. */
const uint8_t target_breakpoint[] = { 0xf4 };
const size_t target_breakpoint_size = sizeof(target_breakpoint);
const size_t target_watches = DETPMU_MAX_WATCHES;

const char target_types[] =
	FLAGS("flags", FLAG(CF, 0) FLAG(PF, 2) FLAG(AF, 4) FLAG(ZF, 6) FLAG(SF, 7) FLAG(TF, 8)
		       FLAG(IF, 9) FLAG(DF, 10) FLAG(OF, 11) FLAG(AC, 18) FLAG(ID, 21))
	VECTOR_TYPES "<vector id=\"vec256\" type=\"uint128\" count=\"2\"/>";

static const struct register_row rows[] = {
	{ "i386.core", "rax", "int64", 64, GENERAL(RAX) },
	{ NULL, "rbx", "int64", 64, GENERAL(RBX) },
	{ NULL, "rcx", "int64", 64, GENERAL(RCX) },
	{ NULL, "rdx", "int64", 64, GENERAL(RDX) },
	{ NULL, "rsi", "int64", 64, GENERAL(RSI) },
	{ NULL, "rdi", "int64", 64, GENERAL(RDI) },
	{ NULL, "rbp", "data_ptr", 64, GENERAL(RBP) },
	{ NULL, "rsp", "data_ptr", 64, GENERAL(RSP) },
	{ NULL, "r", "int64", 64, GENERAL(R8), 8, 8, 8 },
	{ NULL, "rip", "code_ptr", 64, REGISTER_AT(regs.pc) },
	{ NULL, "eflags", "flags", 32, GENERAL(RFLAGS) },
	{ NULL, "cs", "int32", 32, DERIVED(CS) },
	{ NULL, "ss", "int32", 32, DERIVED(SS) },
	{ NULL, "ds", "int32", 32, DERIVED(NO_SEGMENT) },
	{ NULL, "es", "int32", 32, DERIVED(NO_SEGMENT) },
	{ NULL, "fs", "int32", 32, DERIVED(NO_SEGMENT) },
	{ NULL, "gs", "int32", 32, DERIVED(NO_SEGMENT) },
	{ NULL, "st", "i387_ext", 80, VECTOR(fxsave[AT_STACK]), 8, 0, 16 },
	{ NULL, "fctrl", "int", 32, DERIVED(CONTROL) },
	{ NULL, "fstat", "int", 32, DERIVED(STATUS) },
	{ NULL, "ftag", "int", 32, DERIVED(TAGS) },
	{ NULL, "fiseg", "int", 32, VECTOR(fxsave[AT_CODE + 4]) },
	{ NULL, "fioff", "int", 32, VECTOR(fxsave[AT_CODE]) },
	{ NULL, "foseg", "int", 32, VECTOR(fxsave[AT_DATA + 4]) },
	{ NULL, "fooff", "int", 32, VECTOR(fxsave[AT_DATA]) },
	{ NULL, "fop", "int", 32, DERIVED(OPCODE) },
	{ "i386.sse", "xmm", "vec128", 128, VECTOR(fxsave[AT_XMM]), 16, 0, 16 },
	{ NULL, "mxcsr", "int", 32, VECTOR(fxsave[AT_MXCSR]) },
	{ "i386.linux", "orig_rax", "int", 64, DERIVED(NO_CALL) },
	{ "i386.segments", "fs_base", "int", 64, GENERAL(FS_BASE) },
	{ NULL, "gs_base", "int", 64, GENERAL(GS_BASE) },
#define AVX_ROWS	1
	{ "i386.avx", "ymm", "uint128", 128, VECTOR(ymm_high), 16, 0, 16, "h" },
#define AVX512_ROWS	5
	{ "i386.avx512", "xmm", "vec128", 128, VECTOR(zmm_16), 16, 16, 64 },
	{ NULL, "ymm", "uint128", 128, VECTOR(zmm_16[0][16]), 16, 16, 64, "h" },
	{ NULL, "k", "uint64", 64, VECTOR(opmask), 8, 0, 8 },
	{ NULL, "zmm", "vec256", 256, VECTOR(zmm_high), 16, 0, 32, "h" },
	{ NULL, "zmm", "vec256", 256, VECTOR(zmm_16[0][32]), 16, 16, 64, "h" },
};

size_t target_rows(const struct register_row **first)
{
	*first = rows;
	return ARRAY_SIZE(rows) - (__builtin_cpu_supports("avx512f") ? 0 : AVX512_ROWS) -
	       (__builtin_cpu_supports("avx") ? 0 : AVX_ROWS);
}

void target_derive(struct registers *registers)
{
	const uint8_t *image = registers->vectors.u.x86.fxsave;
	uint64_t *derived = registers->derived;

	memset(derived, 0, sizeof(registers->derived));
	derived[CS] = USER_CS;
	derived[SS] = USER_SS;
	derived[NO_CALL] = UINT64_MAX;
	memcpy(&derived[CONTROL], image + AT_CONTROL, sizeof(uint16_t));
	memcpy(&derived[STATUS], image + AT_STATUS, sizeof(uint16_t));
	memcpy(&derived[OPCODE], image + AT_OPCODE, sizeof(uint16_t));
	for (int i = 0; i < 8; i++)
		derived[TAGS] |= image[AT_TAGS] >> i & 1 ? 0 : EMPTY_TAG << 2 * i;
}

bool target_can_break_at(uint64_t address)
{
	(void)address;
	return true;
}

/* Capstone has some operands too short, but none is longer than a vector. */
bool target_stores(const struct detpmu_regs *regs, const struct operand *operand,
		   struct range ranges[MAX_STORES])
{
	ranges[0] = (struct range){ regs->r[DETPMU_X86_RSP] - sizeof(long), sizeof(long) };
	if (operand->size)
		ranges[1] = (struct range){ operand_address(operand, regs), 64 };
	return !operand->writes_more;
}

uint64_t target_dtv_pointer(const struct detpmu_regs *regs)
{
	return regs->r[DETPMU_X86_FS_BASE] + sizeof(long);
}
