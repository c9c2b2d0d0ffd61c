/* SPDX-License-Identifier: GPL-2.0 */
/* Threads' stacks, and the names of addresses. */
#ifndef STACK_H
#define STACK_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define STACK_MAX_FRAMES	64

/* A string is NULL where it is unknown. */
struct frame {
	uint64_t address;	/* in a caller: the return address */
	const char *file;	/* the program or library, as in struct mapping */
	uint64_t offset;	/* from where that was loaded */
	char *function;
	char *source;
	unsigned int line;
	bool inlined;		/* into the next frame */
};

/* Innermost first, and never empty. It outlasts both its image and the process. */
struct stack {
	struct frame *at;
	size_t count;
	bool truncated;
};

/* What a process has mapped. Keep one for many questions: debug information is slow to load. */
struct image;

/* @tid is any live thread of the process, as we see it. Never fails; the close takes NULL. */
struct image *image_open(pid_t tid);
void image_close(struct image *image);

/* These need the process to live. Its threads need not be parked. */
bool image_read(const struct image *image, uint64_t address, void *buffer, size_t size);
void stack_unwind(struct stack *stack, struct image *image, const struct detpmu_regs *regs);

/* This does not. The variable at @address, as "NAME" or "NAME+OFFSET", to be freed; or NULL. */
char *image_variable(struct image *image, uint64_t address);

void stack_free(struct stack *stack);

/* Add "FUNCTION at SOURCE:LINE" to the report, or as much as is known. */
void frame_text(const struct frame *frame);
/* Add a line for each frame. */
void stack_text(const struct stack *stack, const char *indent);
/* Add an array of objects with the keys pc, file, offset, function, source, line and inlined. */
void stack_json(const char *key, const struct stack *stack);

#endif /* STACK_H */
