/* SPDX-License-Identifier: GPL-2.0 */
/* This architecture's part of struct detpmu_regs. */
#ifndef REGISTERS_H
#define REGISTERS_H

#include <linux/detpmu.h>
#include <stddef.h>
#include <stdint.h>

extern const char *const register_names[];	/* by index, then NULL */
extern const unsigned int register_stack_pointer;

/* Those that an unwinder starts from. */
struct dwarf_register {
	int number;		/* as DWARF has it */
	uint64_t value;
};

#define REGISTERS_MAX_DWARF	33

size_t registers_for_dwarf(const struct detpmu_regs *regs, struct dwarf_register *list);

/* How to find a thread's callers with no unwind tables. A frame begins with the next's address. */
struct frame_chain {
	uint64_t link;		/* a return address that is not in a frame yet, or zero */
	uint64_t first;		/* the innermost frame */
	unsigned int skip;	/* how many frames hold no return address */
	unsigned int slot;	/* which word of a frame holds it */
};

struct frame_chain registers_frame_chain(const struct detpmu_regs *regs);

#endif /* REGISTERS_H */
