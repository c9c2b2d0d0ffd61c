// SPDX-License-Identifier: GPL-2.0
/* Only a few kinds: "make check" compares all of them with a real processor. */
#include <string.h>

#include "invent.h"
#include "machine.h"

#define BASE		14
#define ANY_FIELD	8
#define STATUS_FLAGS	0x8d5

static const struct kind {
	const char *name;
	uint16_t opcode;
	uint8_t field, constant_size;
	bool registers_only;
} kinds[] = {
	{ "add", 0x01, ANY_FIELD, 0, false }, { "sbb", 0x1b, ANY_FIELD, 0, false },
	{ "xor of bytes", 0x30, ANY_FIELD, 0, false }, { "constant", 0x81, ANY_FIELD, 4, false },
	{ "test", 0x85, ANY_FIELD, 0, false }, { "store", 0x89, ANY_FIELD, 0, false },
	{ "load", 0x8b, ANY_FIELD, 0, false }, { "neg", 0xf7, 3, 0, false },
	{ "shl by a constant", 0xc1, 4, 1, true }, { "shr by one", 0xd1, 5, 0, true },
	{ "sar by cl", 0xd3, 7, 0, true }, { "imul", 0x0faf, ANY_FIELD, 0, false },
	{ "imul by a constant", 0x69, ANY_FIELD, 4, false },
	{ "cmovl", 0x0f4c, ANY_FIELD, 0, false }, { "movsw", 0x0fbf, ANY_FIELD, 0, false },
};

const char *invent_name(unsigned int kind)
{
	return kind < sizeof(kinds) / sizeof(*kinds) ? kinds[kind].name : NULL;
}

/* They name only the first eight registers, and so leave the base alone. */
size_t invent_instruction(uint8_t *code, unsigned int number, bool alone)
{
	const struct kind *kind = &kinds[number];
	bool in_memory = !kind->registers_only && random_between(0, 1);
	unsigned int field = kind->field == ANY_FIELD ? random_between(0, 7) : kind->field;
	uint32_t constant = random_magnitude(kind->constant_size == 1 ? 31 : UINT32_MAX);
	uint8_t *at = code;

	(void)alone;
	if (!kind->constant_size && kind->opcode <= 0x8b && (kind->opcode & 1) &&
	    !random_between(0, 3))
		*at++ = 0x66;
	*at = 0x40 | (at == code && random_between(0, 1)) << 3 | in_memory;
	at++;
	if (kind->opcode >> 8)
		*at++ = kind->opcode >> 8;
	*at++ = (uint8_t)kind->opcode;
	*at++ = field << 3 | (in_memory ? 0x40 | (BASE & 7) : 0xc0 | random_between(0, 7));
	if (in_memory)
		*at++ = random_between(0, 255);
	memcpy(at, &constant, kind->constant_size);
	return at + kind->constant_size - code;
}

size_t invent_nop(uint8_t *code)
{
	*code = 0x90;
	return 1;
}

size_t invent_refused(uint8_t *code, unsigned int index)
{
	static const uint8_t refused[][3] = {
		{ 0xc1, 0xe0, 0x41 },	/* shl $65, %eax */
		{ 0x41, 0xd1, 0x26 },	/* shll (%r14) */
		{ 0xf0, 0x01, 0xc8 },	/* lock add %ecx, %eax */
	};

	if (index >= sizeof(refused) / sizeof(*refused))
		return 0;
	memcpy(code, refused[index], sizeof(*refused));
	return sizeof(*refused);
}

void invent_registers(struct detpmu_regs *regs, unsigned long data)
{
	for (int i = 0; i < 16; i++)
		regs->r[i] = random_magnitude(INT64_MAX) ^ -random_between(0, 1);
	regs->r[BASE] = data;
	regs->r[DETPMU_X86_RFLAGS] = random_between(0, 0xfff) & STATUS_FLAGS;
}
