/* SPDX-License-Identifier: GPL-2.0 */
/* From positions to places and back, by tracing a run and looking up what it touches. */
#ifndef EXPLORE_LOCATE_H
#define EXPLORE_LOCATE_H

#include "place.h"
#include "subject.h"

/* The places of the @most last preemptions of @run, which needs only its slices. */
void locate_preemptions(struct subject *subject, const struct run *run, size_t most,
			struct places *places);

enum reached {
	REACHED_UNKNOWN,	/* for want of symbols, or of a whole trace */
	REACHED_NO,
	REACHED_YES,
};

/*
 * Up to @most positions of @run, from its slice @first on, that may stand for @wanted.
 * The likeliest is first, and with REACHED_YES @answer is the best that answers to it.
 */
enum reached locate_place(struct subject *subject, const struct run *run, size_t first,
			  const struct place *wanted, size_t most, struct places *found,
			  struct place *answer);

#endif /* EXPLORE_LOCATE_H */
