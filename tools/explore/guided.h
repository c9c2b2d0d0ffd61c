/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for bugs that take several preemptions. Each run is traced, and if its threads
 * saw each other's writes in a new way, later runs branch from it with one preemption more.
 */
#ifndef EXPLORE_GUIDED_H
#define EXPLORE_GUIDED_H

#include "search.h"

/* After round 0 it starts from a base of its own, as well as the search's. */
void guided_search(const struct search *search, const struct batch *batch, uint64_t round,
		   search_sink_t sink, void *data);

#endif /* EXPLORE_GUIDED_H */
