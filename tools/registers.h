/* SPDX-License-Identifier: GPL-2.0 */
/* This architecture's part of struct detpmu_regs. */
#ifndef REGISTERS_H
#define REGISTERS_H

extern const char *const register_names[];	/* by index, then NULL */
extern const unsigned int register_stack_pointer;

#endif /* REGISTERS_H */
