/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a timeout can take effect. An interpreter with a global lock changes threads only when
 * one that waits has timed out and set a flag, and the one that runs has read it. No run
 * without a preemption shows that race.
 */
#ifndef EXPLORE_TIMEOUTS_H
#define EXPLORE_TIMEOUTS_H

#include "search.h"

/* Fill in @search->timeouts, from the traced bases and at most one execution. */
void timeouts_find(struct search *search);

/* For run number @n of @search->timeouts.count. */
void timeouts_plan(const struct search *search, size_t n, struct plan *plan);

#endif /* EXPLORE_TIMEOUTS_H */
