/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which instructions of a run are worth a preemption, and which states of it are the same.
 *
 * An instruction is visible if it touches a word that is known to be contended, or can change who
 * is able to run. Visible ones that conflict are ordered, with all that comes before and after.
 * If that leaves no conflict unordered in any schedule with up to k preemptions, all at visible
 * instructions, then each other schedule with up to k does what one of those does (Musuvathi and
 * Qadeer, PLDI 2007).
 */
#ifndef EXPLORE_DEPENDENCE_H
#define EXPLORE_DEPENDENCE_H

#include "run.h"
#include "table.h"

struct visible {
	const struct effect *effect;	/* its first */
	/* A hash of the visible instructions up to and with it, and of the order of conflicts. */
	uint64_t state;
};

struct visibles {
	struct visible *at;
	size_t count;
};

/*
 * Add @run's to @visibles. Then add the words of its unordered conflicts to @contended, and return
 * whether there were any.
 */
bool dependence_find(const struct run *run, struct table *contended, struct visibles *visibles);

#endif /* EXPLORE_DEPENDENCE_H */
