/* SPDX-License-Identifier: GPL-2.0 */
/* Random instructions, of the kinds that the module does in software. None of them faults. */
#ifndef SELFTESTS_INVENT_H
#define SELFTESTS_INVENT_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_INVENTED	8	/* in a row */
#define INVENTED_SIZE	16	/* the most that one takes */
/* How far from the address given to invent_registers() they may read and write. */
#define INVENTED_REACH	256

/* Kinds are numbered from zero. NULL after the last. */
const char *invent_name(unsigned int kind);

/* Each writes at @code, and returns the length. Unless @alone, it jumps over one at most. */
size_t invent_instruction(uint8_t *code, unsigned int number, bool alone);
size_t invent_nop(uint8_t *code);
/* One of those that the module has to leave to the processor; zero after the last. */
size_t invent_refused(uint8_t *code, unsigned int index);

void invent_registers(struct detpmu_regs *regs, unsigned long data);

#endif /* SELFTESTS_INVENT_H */
