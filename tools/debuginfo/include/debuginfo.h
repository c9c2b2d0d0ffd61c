/* SPDX-License-Identifier: GPL-2.0 */
/* A program's memory maps, registers, symbols and stacks. */
#ifndef TOOLS_DEBUGINFO_H
#define TOOLS_DEBUGINFO_H

#include <elfutils/libdwfl.h>
#include <linux/detpmu.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* maps.c: which file lies at an address of a process, from /proc/PID/maps. */

struct mapping {
	uint64_t start, end;
	uint64_t base;		/* where the file's first byte would be */
	const char *file;	/* or "[vdso]" and the like; one pointer per name, never freed */
	uint64_t inode, offset;	/* of the file, and of @start in that */
	bool readable, writable, executable, shared;
};

struct maps {
	struct mapping *at;	/* in order of address */
	size_t count;
	const char *program;
};

/* Read them again. If the process has gone or execed, the last ones stand. */
void maps_read(struct maps *maps, pid_t pid);
/* The mapping that holds @address, or NULL. */
const struct mapping *maps_find_any(const struct maps *maps, uint64_t address);
/* The same, if it is executable. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
void maps_free(struct maps *maps);

/* This architecture's part of struct detpmu_regs. */

extern const char *const register_names[];	/* by index, then NULL */
extern const unsigned int register_stack_pointer;

/* Those that an unwinder starts from. */
struct dwarf_register {
	int number;		/* as DWARF has it */
	uint64_t value;
};

#define REGISTERS_MAX_DWARF	33

size_t registers_for_dwarf(const struct detpmu_regs *regs, struct dwarf_register *list);

/* symbols.c: the names of functions, from libdw. */

struct symbols;

/* A session of libdw, which looks for debug information in the usual places. */
Dwfl *symbols_begin(void);

/* NULL if @path is no ELF file. The other calls take that too. */
struct symbols *symbols_open(const char *path);
void symbols_close(struct symbols *symbols);

/* The function at @offset from where the file was loaded, or NULL. Good until the close. */
const char *symbols_find(const struct symbols *symbols, uint64_t offset);

/* demangle.c: a symbol as C, C++ or Rust source has it, for the caller to free. Takes NULL. */

char *demangle(const char *symbol);

/* stack.c: threads' stacks, and the names of addresses. */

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
/* Only the function at @address, and those that are inlined there. */
void stack_at(struct stack *stack, struct image *image, uint64_t address);

/* This does not. The variable at @address, as "NAME" or "NAME+OFFSET", to be freed; or NULL. */
char *image_variable(struct image *image, uint64_t address);

void stack_free(struct stack *stack);

/* Add "FUNCTION at SOURCE:LINE" to the report, or as much as is known. */
void frame_text(const struct frame *frame);
/* Add a line for each frame. */
void stack_text(const struct stack *stack, const char *indent);
/* Add an array of objects with the keys pc, file, offset, function, source, line and inlined. */
void stack_json(const char *key, const struct stack *stack);

#endif /* TOOLS_DEBUGINFO_H */
