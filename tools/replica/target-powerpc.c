// SPDX-License-Identifier: GPL-2.0
#include <sys/auxv.h>

#include "internal.h"

#ifdef __powerpc64__
#define WORD		64
#define WORD_TYPE	"uint64"
#define THREAD_POINTER	13
const char *const target_architecture = "powerpc:common64";
#else
#define WORD		32
#define WORD_TYPE	"uint32"
#define THREAD_POINTER	2
const char *const target_architecture = "powerpc:common";
#endif

#ifdef __BIG_ENDIAN__
#define IS_BIG_ENDIAN	1
#else
#define IS_BIG_ENDIAN	0
#endif

/* Where the low @bits of a field of 64 are. */
#define LOW(member, bits) (REGISTER_AT(member) + (IS_BIG_ENDIAN ? (64 - (bits)) / 8 : 0))
#define VECTOR(member)	REGISTER_AT(vectors.u.ppc.member)

#define TLS_BIAS		0x7000
#define LONGEST_SEQUENCE	16
#define CACHE_BLOCK		128
/* SF, and EE, PR, FP, ME, IR, DR and RI. */
#define USER_MSR	((WORD == 64 ? 1ULL << 63 : 0) | 0xf032 | !IS_BIG_ENDIAN)

#define OPCODE(word)	((word) >> 26)
#define EXTENDED(word)	((word) >> 1 & 1023)
#define RA(word)	((word) >> 16 & 31)

/* lwz r0,0(0), which raises SIGSEGV. */
const uint8_t target_breakpoint[4] = { [IS_BIG_ENDIAN ? 0 : 3] = 0x80 };
const size_t target_breakpoint_size = sizeof(target_breakpoint);
const size_t target_watches;
const char target_types[] = VECTOR_TYPES;

static const struct register_row rows[] = {
	{ "power.core", "r0", WORD_TYPE, WORD, LOW(regs.r, WORD) },
	{ NULL, "r1", "data_ptr", WORD, LOW(regs.r[1], WORD) },
	{ NULL, "r", WORD_TYPE, WORD, LOW(regs.r[2], WORD), 30, 2, 8 },
	{ NULL, "pc", "code_ptr", WORD, LOW(regs.pc, WORD) },
	{ NULL, "msr", WORD_TYPE, WORD, LOW(derived, WORD) },
	{ NULL, "cr", "uint32", 32, LOW(regs.r[DETPMU_PPC_CR], 32) },
	{ NULL, "lr", "code_ptr", WORD, LOW(regs.r[DETPMU_PPC_LR], WORD) },
	{ NULL, "ctr", WORD_TYPE, WORD, LOW(regs.r[DETPMU_PPC_CTR], WORD) },
	{ NULL, "xer", "uint32", 32, LOW(regs.r[DETPMU_PPC_XER], 32) },
	{ "power.fpu", "f", "ieee_double", 64, VECTOR(fpr), 32, 0, 8 },
	{ NULL, "fpscr", "int", WORD, LOW(vectors.u.ppc.fpscr, WORD) },
#define ALTIVEC_ROWS	3
	{ "power.altivec", "vr", "vec128", 128, VECTOR(vr), 32, 0, 16 },
	{ NULL, "vscr", "int", 32, VECTOR(vscr) },
	{ NULL, "vrsave", "int", 32, VECTOR(vrsave) },
#define VSX_ROWS	1
	{ "power.vsx", "vs", "uint64", 64, VECTOR(vsr_low), 32, 0, 8, "h" },
};

size_t target_rows(const struct register_row **first)
{
	unsigned long features = getauxval(AT_HWCAP);

	*first = rows;
	return ARRAY_SIZE(rows) - (features & PPC_FEATURE_HAS_VSX ? 0 : VSX_ROWS) -
	       (features & PPC_FEATURE_HAS_ALTIVEC ? 0 : ALTIVEC_ROWS);
}

void target_derive(struct registers *registers)
{
	registers->derived[0] = USER_MSR;
}

/* stbcx., sthcx., stwcx., stdcx. or stqcx. */
static bool stores_conditionally(uint32_t word)
{
	uint32_t extended = EXTENDED(word);

	return OPCODE(word) == 31 && (word & 1) && (extended == 694 || extended == 726 ||
	       extended == 150 || extended == 214 || extended == 182);
}

static enum touch touch_of(uint32_t word)
{
	uint8_t code[CODE_BYTES] = { 0 };

	memcpy(code, &word, sizeof(word));
	return decode(code, 0).touch;
}

/* How many instructions from @address come before a conditional store, or -1 if none comes. */
static int rest_of_sequence(uint64_t address, uint32_t words[LONGEST_SEQUENCE])
{
	size_t count = inferior_read(address, words, LONGEST_SEQUENCE * sizeof(*words));

	for (size_t i = 0; i < count / sizeof(*words) && touch_of(words[i]) != TOUCH_ATOMIC; i++) {
		if (stores_conditionally(words[i]))
			return (int)i;
	}
	return -1;
}

/* A trap inside an atomic sequence would lose its reservation. */
bool target_can_break_at(uint64_t address)
{
	uint32_t words[LONGEST_SEQUENCE];

	return !(address % sizeof(*words)) && rest_of_sequence(address, words) < 0;
}

static struct range around(unsigned long address)
{
	return (struct range){ address & -CACHE_BLOCK, 2 * CACHE_BLOCK };
}

/*
 * The decoder knows only the common stores. Any other has opcode 31, with its address in RA or
 * in RA and RB; or has opcode 6, and a displacement; or is prefixed.
 */
bool target_stores(const struct detpmu_regs *regs, const struct operand *operand,
		   struct range ranges[MAX_STORES])
{
	uint32_t word = 0, words[LONGEST_SEQUENCE];
	int rest;

	inferior_read(regs->pc, &word, sizeof(word));
	if (OPCODE(word) == 1 || OPCODE(word) == 6)
		return false;
	if (operand->touch == TOUCH_READ || (!operand->touch && OPCODE(word) != 31))
		return true;
	ranges[0] = around(operand_address(operand, regs));
	if (!operand->touch)
		ranges[1] = around(regs->r[RA(word)]);
	if (operand->touch != TOUCH_ATOMIC)
		return true;
	for (rest = rest_of_sequence(regs->pc + sizeof(word), words); rest > 0; rest--) {
		if (touch_of(words[rest - 1]) == TOUCH_WRITE)
			break;
	}
	return !rest;
}

uint64_t target_dtv_pointer(const struct detpmu_regs *regs)
{
	return regs->r[THREAD_POINTER] - TLS_BIAS - sizeof(long);
}
