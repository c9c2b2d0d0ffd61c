/* SPDX-License-Identifier: GPL-2.0 */
/* Divide events into groups that each fit the PMU: one for each run of the program. */
#ifndef PASSES_H
#define PASSES_H

#include <detpmu.h>
#include <stdbool.h>

#include "events.h"

struct pass {
	struct detpmu_session *session;
	size_t count;
	size_t event[DETPMU_MAX_EVENTS];	/* each member's index in the list */
};

/*
 * Fill in @passes, which has room for one per event, and return how many it took.
 * Dies, before anything has run, if an event has no place in any; or, unless
 * @several, if one pass is not enough.
 */
size_t passes_plan(struct pass *passes, const struct events *events, uint32_t backend,
		   bool several);

#endif /* PASSES_H */
