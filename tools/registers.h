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

#endif /* REGISTERS_H */
