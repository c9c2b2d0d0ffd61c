/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a run's instructions and calls can have done that another thread could notice. Where a
 * trace guesses, so as to rank preemptions, this errs only on the safe side, or else gives up.
 */
#ifndef EXPLORE_EFFECTS_H
#define EXPLORE_EFFECTS_H

#include "decode.h"

/* Thread numbers stay below this, and an instruction touches no more bytes. */
#define EFFECT_THREADS	16
#define EFFECT_BYTES	65536

struct effect {
	uint64_t address, size;
	uint64_t count;
	uint32_t slice;
	uint16_t rivals;	/* the threads that could have run instead, as bits */
	uint8_t thread;
	bool writes:1;
	bool is_atomic:1;
	bool by_call:1;
	bool schedules:1;		/* it is a call that can change who is able to run */
};

struct effects {
	struct effect *at;
	size_t count;
	bool unknown;		/* the list is not complete */
};

/* In these two, @effect comes with its thread, count, slice and rivals. */
void effects_of_step(struct effects *effects, struct effect effect, const struct detpmu_regs *regs,
		     const struct operand *operand);
/* Of the call that has made a thread, whose record the C library keeps at @descriptor. */
void effects_of_clone(struct effects *effects, struct effect effect, uint64_t descriptor);

#endif /* EXPLORE_EFFECTS_H */
