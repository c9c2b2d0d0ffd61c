/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding the few places in a long computation where something else happens. The thread
 * is sampled at even steps. Whatever seldom changes from one sample to the next (a word of
 * data or of its stack, a register, the loop that it is in) is then narrowed down to where
 * it changes, in further runs.
 */
#ifndef EXPLORE_PHASES_H
#define EXPLORE_PHASES_H

#include "subject.h"

/* Add a window around each such place in the @stretches of @run. */
void phases_find(struct subject *subject, const struct run *run, struct spans *stretches,
		 struct spans *windows);

#endif /* EXPLORE_PHASES_H */
