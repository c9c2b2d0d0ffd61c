/* SPDX-License-Identifier: GPL-2.0 */
/* From a run's steps to a list of its accesses to memory. */
#ifndef EXPLORE_TRACE_H
#define EXPLORE_TRACE_H

#include "code.h"
#include "table.h"

/* System calls that can matter to another thread count as writes to this. */
#define KERNEL_ADDRESS	0

/* Threads that run the same code have the same stack pointer, modulo this. */
#define FRAME_MODULUS	4096

enum role {
	ROLE_PLAIN,		/* by the program, or by a library function that has no atomics */
	ROLE_SYNC,		/* the first atomic in a call to the run-time support */
	ROLE_INNER,		/* any other access in such a call */
	ROLE_SANITIZER,		/* by a sanitizer's runtime, in a call from the program */
};

struct access {
	uint64_t count, pc, address;
	uint64_t site;		/* a hash of @pc and, in the run-time support, of its caller */
	uint64_t caller;	/* there, as from decode_caller(); or zero */
	uint32_t thread, space, slice;
	uint16_t depth;		/* ROLE_SANITIZER: ticks since the program's last instruction */
	uint16_t frame;		/* the low bits of the stack pointer */
	uint8_t size;
	uint8_t touch;		/* enum touch */
	uint8_t role;		/* enum role */
	bool contested;		/* another thread could have run instead */
	bool in_runtime;
	bool enters;		/* it is the first of a call to the run-time support */
	bool on_stack;		/* near its thread's stack pointer */
	bool shared;		/* @address is as from code_is_shared() */
};

struct accesses {
	struct access *at;
	size_t count;
};

/* What is remembered of one thread from step to step. */
struct trail {
	uint64_t last_call, caller;
	uint64_t left_at;	/* the count of the last step in the program */
	size_t entered;		/* the first access of its call to the run-time support */
	bool in_program;
	bool entering;		/* that call has made no access yet */
	bool unsynchronised;	/* it is in such a call, and has done no atomic there yet */
};

/* @access comes with its thread, space, slice, @frame, @contested and @on_stack. */
void trace_step(struct accesses *accesses, struct trail *trail, struct access access,
		const struct detpmu_step *step, const struct operand *operand, enum owner owner);

uint64_t trace_site(const struct trail *trail, uint64_t pc, enum owner owner);

static inline bool access_writes(const struct access *access)
{
	return access->touch != TOUCH_READ;
}

/* Zero for what all processes have in common. */
static inline uint32_t access_space(const struct access *access)
{
	return access->touch == TOUCH_SYSCALL || access->shared ? 0 : access->space;
}

static inline uint64_t access_word(const struct access *access)
{
	return mix(access_space(access), access->address / sizeof(uint32_t));
}

/* By two threads, to the same byte, and one is a write. */
static inline bool accesses_conflict(const struct access *a, const struct access *b)
{
	return a->thread != b->thread && a->address < b->address + b->size &&
	       b->address < a->address + a->size && access_space(a) == access_space(b) &&
	       (access_writes(a) || access_writes(b));
}

#endif /* EXPLORE_TRACE_H */
