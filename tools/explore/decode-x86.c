// SPDX-License-Identifier: GPL-2.0
/* Capstone decodes if it is installed. If not, the commonest instructions are known here. */
#include <string.h>

#include "decode-x86.h"

#define REX_B		1
#define REX_X		2
#define REX_W		8
#define ESCAPED(opcode)	(0x100 | (opcode))

struct encoding {
	const uint8_t *next;
	unsigned int opcode, rex, width;
	unsigned int repeat;	/* that prefix, or zero */
	bool locked;
};

struct form {
	uint8_t touch, size, immediate;
};

static void read_opcode(struct encoding *e, struct operand *operand)
{
	static const uint8_t prefixes[] = { 0x2e, 0x3e, 0x64, 0x65, 0x66, 0xf0, 0xf2, 0xf3 };

	for (int i = 0; i < 4 && memchr(prefixes, *e->next, sizeof(prefixes)); i++, e->next++) {
		if (*e->next == 0x64 || *e->next == 0x65)
			operand->segment = DETPMU_X86_FS_BASE + (*e->next & 1);
		else if (*e->next == 0x66)
			e->width = 2;
		else if (*e->next == 0xf0)
			e->locked = true;
		else if (*e->next > 0xf0)
			e->repeat = *e->next;
	}
	if ((*e->next & 0xf0) == 0x40)
		e->rex = *e->next++;
	if (e->rex & REX_W)
		e->width = 8;
	e->opcode = *e->next++;
	if (e->opcode == 0x0f)
		e->opcode = ESCAPED(*e->next++);
}

static struct form escaped_form(const struct encoding *e, uint8_t size)
{
	uint8_t scalar = e->repeat == 0xf3 ? 4 : e->repeat ? 8 : 16;

	switch (e->opcode & 0xff) {
	case 0x10: case 0x28:
		return (struct form){ TOUCH_READ, scalar, 0 };
	case 0x11: case 0x29:
		return (struct form){ TOUCH_WRITE, scalar, 0 };
	case 0x6f: case 0x7f:
		return (struct form){ e->opcode & 0x10 ? TOUCH_WRITE : TOUCH_READ, 16, 0 };
	case 0xd6:
		return (struct form){ TOUCH_WRITE, 8, 0 };
	case 0x40 ... 0x4f: case 0xaf:
		return (struct form){ TOUCH_READ, e->width, 0 };
	case 0x90 ... 0x9f:
		return (struct form){ TOUCH_WRITE, 1, 0 };
	case 0xb6: case 0xb7: case 0xbe: case 0xbf:
		return (struct form){ TOUCH_READ, 1 + (e->opcode & 1), 0 };
	case 0xb0: case 0xb1: case 0xc0: case 0xc1:
		return (struct form){ TOUCH_UPDATE, size, 0 };
	case 0xab: case 0xb3: case 0xba: case 0xbb: case 0xc7:
		return (struct form){ e->locked ? TOUCH_UPDATE : TOUCH_NONE,
				      e->opcode == ESCAPED(0xc7) ? 2 * e->width : e->width,
				      e->opcode == ESCAPED(0xba) };
	default:
		return (struct form){ 0 };
	}
}

/* Of an instruction with a ModRM byte. */
static struct form form_of(const struct encoding *e)
{
	uint8_t size = e->opcode & 1 ? e->width : 1, immediate = size == 8 ? 4 : size;
	unsigned int group = *e->next >> 3 & 7;

	if (e->opcode >= ESCAPED(0))
		return escaped_form(e, size);
	if (e->opcode < 0x40 && !(e->opcode & 4))
		return (struct form){ e->opcode & 2 || e->opcode >= 0x38 ? TOUCH_READ :
				      TOUCH_UPDATE, size, 0 };

	switch (e->opcode) {
	case 0x63:
		return (struct form){ TOUCH_READ, 4, 0 };
	case 0x69: case 0x6b:
		return (struct form){ TOUCH_READ, size, e->opcode & 2 ? 1 : immediate };
	case 0x80: case 0x81: case 0x83:
		return (struct form){ group == 7 ? TOUCH_READ : TOUCH_UPDATE, size,
				      e->opcode & 2 ? 1 : immediate };
	case 0x84: case 0x85: case 0x8a: case 0x8b:
		return (struct form){ TOUCH_READ, size, 0 };
	case 0x86: case 0x87:
		return (struct form){ TOUCH_ATOMIC, size, 0 };
	case 0x88: case 0x89: case 0xc6: case 0xc7:
		return (struct form){ TOUCH_WRITE, size, e->opcode & 0x40 ? immediate : 0 };
	case 0xc0: case 0xc1: case 0xd0 ... 0xd3:
		return (struct form){ TOUCH_UPDATE, size, e->opcode < 0xd0 };
	case 0xf6: case 0xf7:
		return (struct form){ group / 2 == 1 ? TOUCH_UPDATE : TOUCH_READ, size,
				      group < 2 ? immediate : 0 };
	case 0xfe: case 0xff:
		return group < 2 ? (struct form){ TOUCH_UPDATE, size, 0 } :
				   (struct form){ group == 2 ? TOUCH_CALL : TOUCH_READ, 8, 0 };
	default:
		return (struct form){ 0 };
	}
}

/* Returns whether the address counts from the next instruction. */
static bool read_address(struct encoding *e, struct operand *operand)
{
	unsigned int mode = *e->next >> 6, base = *e->next++ & 7;
	bool relative = !mode && base == DETPMU_X86_RBP;
	int32_t offset = 0;

	if (base == DETPMU_X86_RSP) {
		unsigned int index = (*e->next >> 3 & 7) | (e->rex & REX_X ? 8 : 0);

		operand->index = index == DETPMU_X86_RSP ? NO_REGISTER : index;
		operand->scale = 1 << (*e->next >> 6);
		base = *e->next++ & 7;
	}
	if (mode || base != DETPMU_X86_RBP)
		operand->base = base | (e->rex & REX_B ? 8 : 0);
	if (mode == 1) {
		offset = (*e->next++ ^ 0x80) - 0x80;
	} else if (mode || base == DETPMU_X86_RBP) {
		memcpy(&offset, e->next, sizeof(offset));
		e->next += sizeof(offset);
	}
	operand->offset = (int64_t)offset;
	return relative;
}

struct operand decode_common(const uint8_t code[CODE_BYTES], uint64_t pc)
{
	struct encoding e = { .next = code, .width = 4 };
	struct operand operand = NO_OPERAND;
	struct form form;

	read_opcode(&e, &operand);
	form = form_of(&e);
	if (e.opcode == ESCAPED(0x05)) {
		operand.touch = TOUCH_SYSCALL;
	} else if (e.opcode == 0xe8 || form.touch == TOUCH_CALL) {
		operand.touch = TOUCH_CALL;
	} else if ((e.opcode | 1) == 0xa5 || (e.opcode | 1) == 0xab) {
		operand.touch = TOUCH_WRITE;
		operand.base = DETPMU_X86_RDI;
		operand.size = e.repeat ? STRING_SIZE : e.opcode & 1 ? e.width : 1;
	} else if (form.touch && *e.next >> 6 != 3) {
		operand.touch = e.locked ? TOUCH_ATOMIC : form.touch;
		operand.size = form.size;
		if (read_address(&e, &operand))
			operand.offset += pc + (e.next - code) + form.immediate;
	}
	return operand;
}

struct operand decode(const uint8_t code[CODE_BYTES], uint64_t pc)
{
	struct operand operand;

	return decode_by_capstone(code, pc, &operand) ? operand : decode_common(code, pc);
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

uint64_t decode_descriptor(const struct detpmu_regs *regs)
{
	return regs->r[DETPMU_X86_FS_BASE];
}
