/* SPDX-License-Identifier: GPL-2.0 */
/* Picking, from traced runs, the two accesses whose order makes the difference. */
#ifndef EXPLORE_RACE_H
#define EXPLORE_RACE_H

#include "run.h"

/* In the order that they have when the program fails. Both are NULL if none was found. */
struct race {
	const struct access *first, *second;
	const struct run *second_run;	/* @first is always of the failing run */
};

/* What the thread of preempted slice @slice had just done, and what others then did to that. */
struct race race_before(const struct run *failing, size_t slice);

/* What others did meanwhile, and what it went on to do in @unpreempted. */
struct race race_after(const struct run *failing, size_t slice, const struct run *unpreempted);

/* Two that @passing has the other way round. Those by @culprit, and late ones, are preferred. */
struct race race_reversed(const struct run *failing, const struct run *passing, uint32_t culprit);

#endif /* EXPLORE_RACE_H */
