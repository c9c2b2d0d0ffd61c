// SPDX-License-Identifier: GPL-2.0
/* All that the module takes, encoded from the Power ISA's tables. */
#include <string.h>

#include "invent.h"
#include "machine.h"

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

/* Accesses are made through these two, which nothing but an update may change. */
#define BASE		30
#define INDEX		31

#define OP(code)	((uint32_t)(code) << 26)
#define X(code)		(OP(31) | (code) << 1)
#define RT(n)		((uint32_t)(n) << 21)
#define RA(n)		((uint32_t)(n) << 16)
#define RB(n)		((uint32_t)(n) << 11)
#define SPR(n)		RA(n)
#define RC		1
#define NOP		OP(24)

#define ALL_FIELDS	0x03ffffff
#define THREE		(RT(31) | RA(31) | RB(31) | RC)
#define TWO		(RT(31) | RA(31) | RC)

#ifdef __powerpc64__
#define COMPARED	(RT(29) | RA(31))
#define XER_BITS	0xe00c0000
#else
#define COMPARED	(RT(28) | RA(31))
#define XER_BITS	0xe0000000
#endif

enum form {
	TO_RT, TO_RA, TO_OTHER, JUMP,
	LOAD = 8, STORE = 16, INDEXED = 1, UPDATE = 2, SCALED = 4,
};

static const struct kind {
	const char *name;
	uint32_t word;
	uint32_t free_bits;	/* or, for an access, its size */
	unsigned int form;
} kinds[] = {
#define D(name, code, form)	{ name, OP(code), ALL_FIELDS, form }
#define X3(name, code, form)	{ name, X(code), THREE, form }
#define X2(name, code, form)	{ name, X(code), TWO, form }
#define ACCESS(name, word, update, size, form) \
	{ name, word, size, form }, { name "+update", (word) + (update), size, (form) | UPDATE }
	D("mulli", 7, TO_RT), D("subfic", 8, TO_RT), D("addic", 12, TO_RT), D("addic.", 13, TO_RT),
	D("addi", 14, TO_RT), D("addis", 15, TO_RT), D("rlwimi", 20, TO_RA), D("rlwinm", 21, TO_RA),
	D("ori", 24, TO_RA), D("oris", 25, TO_RA), D("xori", 26, TO_RA), D("xoris", 27, TO_RA),
	D("andi.", 28, TO_RA), D("andis.", 29, TO_RA),
	{ "cmpli", OP(10), COMPARED | 0xffff, TO_OTHER },
	{ "cmpi", OP(11), COMPARED | 0xffff, TO_OTHER },
	{ "cmp", X(0), COMPARED | RB(31), TO_OTHER },
	{ "cmpl", X(32), COMPARED | RB(31), TO_OTHER },
	X3("and", 28, TO_RA), X3("andc", 60, TO_RA), X3("nor", 124, TO_RA), X3("eqv", 284, TO_RA),
	X3("xor", 316, TO_RA), X3("orc", 412, TO_RA), X3("or", 444, TO_RA), X3("nand", 476, TO_RA),
	X3("slw", 24, TO_RA), X3("srw", 536, TO_RA), X3("sraw", 792, TO_RA),
	X3("srawi", 824, TO_RA), X2("extsh", 922, TO_RA), X2("extsb", 954, TO_RA),
	X3("subf", 40, TO_RT), X3("add", 266, TO_RT), X3("mullw", 235, TO_RT),
	X3("subfc", 8, TO_RT), X3("addc", 10, TO_RT), X3("subfe", 136, TO_RT),
	X3("adde", 138, TO_RT), X2("neg", 104, TO_RT), X2("subfze", 200, TO_RT),
	X2("addze", 202, TO_RT), X2("addme", 234, TO_RT),
	{ "mflr, mfctr", X(339) | SPR(8), RT(31) | SPR(1), TO_RT },
	{ "mtlr, mtctr", X(467) | SPR(8), RT(31) | SPR(1), TO_OTHER },
	ACCESS("lwz", OP(32), OP(1), 4, LOAD), ACCESS("lbz", OP(34), OP(1), 1, LOAD),
	ACCESS("stw", OP(36), OP(1), 4, STORE), ACCESS("stb", OP(38), OP(1), 1, STORE),
	ACCESS("lhz", OP(40), OP(1), 2, LOAD), ACCESS("lha", OP(42), OP(1), 2, LOAD),
	ACCESS("sth", OP(44), OP(1), 2, STORE),
	ACCESS("lwzx", X(23), 64, 4, LOAD | INDEXED), ACCESS("lbzx", X(87), 64, 1, LOAD | INDEXED),
	ACCESS("stwx", X(151), 64, 4, STORE | INDEXED),
	ACCESS("stbx", X(215), 64, 1, STORE | INDEXED),
	{ "b", OP(18), ALL_FIELDS, JUMP }, { "bc", OP(16), ALL_FIELDS, JUMP },
	{ "bclr", OP(19) | 16 << 1, RT(31) | RA(31) | RB(1) | 1, JUMP },
	{ "bcctr", OP(19) | RT(4) | 528 << 1, RT(31) | RA(31) | 1, JUMP },
#ifdef __powerpc64__
	X3("sld", 27, TO_RA), X3("srd", 539, TO_RA), X3("srad", 794, TO_RA),
	{ "sradi", X(826), THREE | 2, TO_RA }, X2("extsw", 986, TO_RA),
	{ "rldicl", OP(30), ALL_FIELDS & ~0x1c, TO_RA },
	{ "rldicr", OP(30) | 4, ALL_FIELDS & ~0x1c, TO_RA },
	{ "rldic", OP(30) | 8, ALL_FIELDS & ~0x1c, TO_RA },
	ACCESS("ld", OP(58), 1, 8, LOAD | SCALED), ACCESS("std", OP(62), 1, 8, STORE | SCALED),
	{ "lwa", OP(58) | 2, 4, LOAD | SCALED },
	ACCESS("ldx", X(21), 64, 8, LOAD | INDEXED), ACCESS("stdx", X(149), 64, 8, STORE | INDEXED),
#endif
};

const char *invent_name(unsigned int kind)
{
	return kind < COUNT(kinds) ? kinds[kind].name : NULL;
}

/* Often at the edge of a size, or of a shift. */
static unsigned long any_value(void)
{
	static const uint8_t edges[] = { 0, 5, 6, 7, 15, 16, 31, 32, 63 };
	uint64_t value = random_magnitude(INT64_MAX);

	if (random_between(0, 1))
		value = (1ULL << edges[random_between(0, COUNT(edges) - 1)]) - random_between(0, 2);
	return random_between(0, 2) ? value : ~value;
}

static uint32_t any_access(const struct kind *kind)
{
	uint32_t word = kind->word | RT(random_between(0, kind->form & LOAD ? BASE - 1 : 31));
	uint32_t offset = random_between(0, 32) - 16;

	if (kind->form & INDEXED)
		return word | (kind->form & UPDATE || random_between(0, 3) ? RA(BASE) | RB(INDEX) :
									     RB(BASE));
	/* The module leaves one that is not aligned to the processor. */
	if (random_between(0, 7))
		offset &= -kind->free_bits;
	return word | RA(BASE) | (offset & (kind->form & SCALED ? 0xfffc : 0xffff));
}

static size_t put_word(uint8_t *code, uint32_t word)
{
	memcpy(code, &word, sizeof(word));
	return sizeof(word);
}

size_t invent_instruction(uint8_t *code, unsigned int number, bool alone)
{
	const struct kind *kind = &kinds[number];
	uint32_t bits = random_between(0, UINT32_MAX), word;

	if (kind->form & (LOAD | STORE))
		return put_word(code, any_access(kind));
	if (kind->word >> 26 < 16 && random_between(0, 1))
		bits = (bits & ~0xffffU) | (uint16_t)any_value();
	word = kind->word | (bits & kind->free_bits);
	if (kind->form == TO_RT && (word & RT(BASE)) == RT(BASE))
		word &= ~RT(16);
	if (kind->form == TO_RA && (word & RA(BASE)) == RA(BASE))
		word &= ~RA(16);
	if (kind->form == JUMP && !alone)
		word = OP(16) | (bits & (RT(31) | RA(31) | 1)) | 8;
	return put_word(code, word);
}

size_t invent_nop(uint8_t *code)
{
	return put_word(code, NOP);
}

size_t invent_refused(uint8_t *code, unsigned int index)
{
	static const uint32_t refused[] = {
		X(444) | RT(1) | RA(1) | RB(1),		/* or 1,1,1 lowers the priority */
		X(266) | 1 << 10,			/* addo */
		OP(33) | RT(BASE) | RA(BASE),		/* lwzu into its own base */
		/* With a reserved bit. */
		X(0) | RC, OP(11) | RT(2), X(23) | RB(BASE) | RC, X(467) | SPR(9) | RC,
		X(104) | RB(1), X(986) | RB(1), OP(19) | RT(20) | RB(4) | 16 << 1,
#ifndef __powerpc64__
		OP(11) | RT(1), X(27),			/* cmpdi, sld */
#endif
	};

	return index < COUNT(refused) ? put_word(code, refused[index]) : 0;
}

void invent_registers(struct detpmu_regs *regs, unsigned long data)
{
	for (int i = 0; i < BASE; i++)
		regs->r[i] = any_value();
	regs->r[BASE] = data;
	regs->r[INDEX] = (unsigned long)(8 * random_between(0, 4) - 16);
	regs->r[DETPMU_PPC_CTR] = any_value();
	regs->r[DETPMU_PPC_LR] = any_value();
	regs->r[DETPMU_PPC_XER] = random_between(0, UINT32_MAX) & XER_BITS;
	regs->r[DETPMU_PPC_CR] = random_between(0, UINT32_MAX);
}
