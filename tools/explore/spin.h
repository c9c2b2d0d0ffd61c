/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a thread that spins from one that works, by a short trace. */
#ifndef EXPLORE_SPIN_H
#define EXPLORE_SPIN_H

#include "decode.h"

/* The length of that trace, in ticks. */
#define SPIN_TRACE	96

/* All zeros before the first step. */
struct spin {
	struct detpmu_regs first;
	bool recurred;		/* the registers have been as in @first again */
	bool updated;		/* memory has changed in a way that registers need not show */
	bool wrote;		/* outside its own stack frames */
};

void spin_step(struct spin *spin, const struct detpmu_regs *regs, const struct operand *operand);

/* It will go round for ever, unless another thread changes something. */
static inline bool spin_found(const struct spin *spin)
{
	return spin->recurred && !spin->updated;
}

#endif /* EXPLORE_SPIN_H */
