/* SPDX-License-Identifier: GPL-2.0 */
/* What an instruction does to memory. Each architecture has a file for this. */
#ifndef TOOLS_DECODE_H
#define TOOLS_DECODE_H

#include <detpmu.h>
#include <stdbool.h>

#define CODE_BYTES	16
#define NO_REGISTER	0xff
/* A repeated string instruction is taken to cover this much. */
#define STRING_SIZE	64

enum touch {
	TOUCH_NONE,		/* or only to push or pop */
	TOUCH_READ,
	TOUCH_WRITE,
	TOUCH_UPDATE,		/* both, in one instruction */
	TOUCH_ATOMIC,
	TOUCH_SYSCALL,
	TOUCH_CALL,
};

/* What an instruction does besides, as far as another thread can tell. */
enum besides {
	BESIDES_NOTHING,
	BESIDES_UNKNOWN,	/* or it reads a clock or a random number */
	/* The others are x86's. */
	BESIDES_PUSH,
	BESIDES_POP,
	BESIDES_LEAVE,
	BESIDES_CALL_THROUGH,	/* a push, and a read of the operand's address */
	BESIDES_FILL,		/* in place of the operand, as the next two */
	BESIDES_COPY,
	BESIDES_STATE,		/* of the vector registers */
};

/* Its address is the sum of @offset and of the registers, with @index times @scale. */
struct operand {
	uint8_t touch;		/* enum touch */
	uint8_t size;
	uint8_t segment, base, index, scale;
	bool writes_more;	/* x86: it may write elsewhere than here and at the stack's top */
	uint8_t besides;	/* enum besides */
	uint8_t element;	/* x86: the bytes for each count of a repeated instruction */
	uint64_t offset;
};

#define NO_OPERAND \
	((struct operand){ .segment = NO_REGISTER, .base = NO_REGISTER, .index = NO_REGISTER })

struct operand decode(const uint8_t code[CODE_BYTES], uint64_t pc);

struct extent {
	uint64_t address, size;
	bool writes;
};

#define DECODE_EXTENTS		2
#define DECODE_ARGUMENTS	4

/* Cover all the memory that it touches. Returns how many extents that takes, or -1 if unknown. */
int decode_extents(const struct operand *operand, const struct detpmu_regs *regs,
		   struct extent extents[DECODE_EXTENTS]);

/* Before a system call. */
long decode_call_number(const struct detpmu_regs *regs);
void decode_call_arguments(const struct detpmu_regs *regs, uint64_t arguments[DECODE_ARGUMENTS]);

/* On entering a function: where it was called. @last_call is the last TOUCH_CALL's address. */
uint64_t decode_caller(const struct detpmu_regs *regs, uint64_t last_call);
/* An address within that call instruction. */
uint64_t decode_call_site(uint64_t caller);

/* Where the C library keeps its own record of the thread, and about how long that is. */
uint64_t decode_descriptor(const struct detpmu_regs *regs);
#define DESCRIPTOR_SIZE	2304

static inline uint64_t operand_address(const struct operand *operand,
				       const struct detpmu_regs *regs)
{
	unsigned long address = operand->offset;

	if (operand->segment != NO_REGISTER)
		address += regs->r[operand->segment];
	if (operand->base != NO_REGISTER)
		address += regs->r[operand->base];
	if (operand->index != NO_REGISTER)
		address += regs->r[operand->index] * operand->scale;
	return address;
}

#endif /* TOOLS_DECODE_H */
