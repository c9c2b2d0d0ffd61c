// SPDX-License-Identifier: MIT
/* The auxiliary vector, which lies on a new program's stack. */
#include <elf.h>
#include <errno.h>

#include "startup.h"

/* The C library makes its stack canary and its pointer guard from these. */
static const uint8_t pinned_random[16] = {
	0x3d, 0x9a, 0x51, 0xc7, 0x28, 0xe4, 0x76, 0xb3,
	0x8f, 0x12, 0xd9, 0x64, 0xab, 0x47, 0xf0, 0x1e,
};

/* Reads a new program's stack word by word, upwards. */
struct stack {
	struct detpmu_thread *thread;
	uint64_t address;	/* of the first word after the buffer */
	size_t word_size;
	size_t next, words;
	int error;
	union {
		uint32_t narrow[256];
		uint64_t wide[128];
	} buffer;
};

/* After an error every word is zero, which ends each of the stack's lists. */
static uint64_t pop(struct stack *stack)
{
	if (stack->next == stack->words) {
		ssize_t length = detpmu_thread_read(stack->thread, stack->address, &stack->buffer,
						    sizeof(stack->buffer));

		if (length < (ssize_t)stack->word_size) {
			stack->error = length < 0 ? (int)length : -EIO;
			return 0;
		}
		stack->address += length;
		stack->words = length / stack->word_size;
		stack->next = 0;
	}
	if (stack->word_size == sizeof(uint32_t))
		return stack->buffer.narrow[stack->next++];
	return stack->buffer.wide[stack->next++];
}

int sched_read_auxv(struct detpmu_thread *thread, struct auxv *auxv)
{
	uint64_t top = detpmu_thread_state(thread)->regs.r[STACK_POINTER];
	struct stack stack = {
		.thread = thread,
		.address = top,
		/* A 64-bit program's first stack lies far above 4 GiB. */
		.word_size = top > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t),
	};
	uint64_t type;

	*auxv = (struct auxv){};
	pop(&stack);		/* argc */
	while (pop(&stack))	/* argv */
		;
	while (pop(&stack))	/* envp */
		;
	auxv->start = stack.address - (stack.words - stack.next) * stack.word_size;
	while ((type = pop(&stack)) != AT_NULL) {
		uint64_t address = stack.address - (stack.words - stack.next) * stack.word_size;
		uint64_t value = pop(&stack);

		if (type < AUXV_TYPES) {
			auxv->value[type] = value;
			auxv->address[type] = address;
		}
	}
	return stack.error;
}

int sched_pin_at_random(struct detpmu_thread *thread, const struct auxv *auxv)
{
	ssize_t written;

	if (!auxv->value[AT_RANDOM])
		return 0;
	written = detpmu_thread_write(thread, auxv->value[AT_RANDOM], pinned_random,
				      sizeof(pinned_random));
	if (written < 0)
		return (int)written;
	return written == sizeof(pinned_random) ? 0 : -EIO;
}
