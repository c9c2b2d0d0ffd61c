/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing what to trace of a run that is too long to trace whole. */
#ifndef EXPLORE_SURVEY_H
#define EXPLORE_SURVEY_H

#include "subject.h"

/* Other threads matter to it. In a program with threads, its wrappers are left out. */
static inline bool stretch_matters(const struct run *run, const struct stretch *stretch)
{
	return run->threaded ? stretch->threaded : stretch->rivals;
}

/*
 * Add to @windows, by repeating @run a few times at most; with no @subject, only the ends of a long
 * computation. Returns whether they leave no gap.
 */
bool survey(struct subject *subject, const struct run *run, struct spans *windows);

#endif /* EXPLORE_SURVEY_H */
