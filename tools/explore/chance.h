/* SPDX-License-Identifier: GPL-2.0 */
/* The strategies that draw their plans at random. */
#ifndef EXPLORE_CHANCE_H
#define EXPLORE_CHANCE_H

#include "search.h"

/* A manner that preempts only where threads are made, woken or ended. */
struct manner chance_manner(uint64_t *seed);

/* @plan comes empty. @search need not be prepared, if its first base has been run. */
enum strategy chance_plan(const struct search *search, uint64_t seed, struct plan *plan);

#endif /* EXPLORE_CHANCE_H */
