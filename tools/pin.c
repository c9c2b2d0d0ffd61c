// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/personality.h>

#include "message.h"
#include "namespace.h"
#include "pin.h"
#include "registers.h"

#define PERSONALITY_QUERY	0xffffffffUL

/* The C library makes its stack canary and its pointer guard from these. */
static const uint8_t pinned_random[16] = {
	0x3d, 0x9a, 0x51, 0xc7, 0x28, 0xe4, 0x76, 0xb3,
	0x8f, 0x12, 0xd9, 0x64, 0xab, 0x47, 0xf0, 0x1e,
};

static void cannot_pin(const char *what, int error, const char *fix)
{
	message("cannot pin %s, so runs may differ: %s; %s", what, strerror(error), fix);
}

static const char *namespace_fix(int error)
{
	if (error == EINVAL)
		return "the kernel needs CONFIG_PID_NS and CONFIG_USER_NS";
	if (error == ENOSPC)
		return "raise the user.max_*_namespaces sysctls";
	return "run as root, or allow unprivileged user namespaces";
}

void pin_process(void)
{
	int persona = personality(PERSONALITY_QUERY);
	int error;

	if (persona < 0 || personality(persona | ADDR_NO_RANDOMIZE) < 0)
		cannot_pin("the address layout", errno, "set kernel.randomize_va_space=0");

	error = namespace_enter();
	if (error)
		cannot_pin("process ids", error, namespace_fix(error));
}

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

static int write_random(struct detpmu_thread *thread)
{
	uint64_t top = detpmu_thread_state(thread)->regs.r[register_stack_pointer];
	struct stack stack = {
		.thread = thread,
		.address = top,
		/* A 64-bit program's first stack lies far above 4 GiB. */
		.word_size = top > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t),
	};
	uint64_t type, value;
	ssize_t written;

	pop(&stack);		/* argc */
	while (pop(&stack))	/* argv */
		;
	while (pop(&stack))	/* envp */
		;
	do {
		type = pop(&stack);
		value = pop(&stack);
	} while (type != AT_NULL && type != AT_RANDOM);
	if (stack.error || type == AT_NULL)
		return stack.error;

	written = detpmu_thread_write(thread, value, pinned_random, sizeof(pinned_random));
	if (written < 0)
		return (int)written;
	return written == sizeof(pinned_random) ? 0 : -EIO;
}

void pin_exec(struct detpmu_thread *thread)
{
	int error = write_random(thread);

	/* ESRCH: it was killed while it stood there. */
	if (error && error != -ESRCH)
		cannot_pin("AT_RANDOM", -error, "expect another stack canary in each");
}
