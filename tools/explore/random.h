/* SPDX-License-Identifier: GPL-2.0 */
/* The strategies that draw their plans at random. */
#ifndef EXPLORE_RANDOM_H
#define EXPLORE_RANDOM_H

#include "search.h"

/* A params that preempts only where threads are made, woken or ended. */
struct params chance_params(uint64_t *seed);

/* @plan comes empty. @search need not be prepared, if its first base has been run. */
enum strategy random_plan(const struct search *search, uint64_t seed, struct plan *plan);

#endif /* EXPLORE_RANDOM_H */
