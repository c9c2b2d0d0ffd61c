/* SPDX-License-Identifier: GPL-2.0 */
/* Making a failing schedule as simple as it can be. It goes on failing in the same way. */
#ifndef EXPLORE_SHRINK_H
#define EXPLORE_SHRINK_H

#include "subject.h"

/*
 * Replace @run by one from which no preemption can be taken, and in which each is as
 * early as it can be: one instruction sooner, it does not fail. Returns false if it was
 * cut short, and then @run is the best so far.
 */
bool shrink(struct subject *subject, struct run *run);

#endif /* EXPLORE_SHRINK_H */
