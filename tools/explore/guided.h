/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The search for bugs that take several preemptions. Each run is traced, and if its threads
 * saw each other's writes in a new way, later runs branch from it with one preemption more.
 */
#ifndef EXPLORE_GUIDED_H
#define EXPLORE_GUIDED_H

#include "search.h"

struct guided;

/* With @own_root it starts from a base of its own, as well as the search's. */
struct guided *guided_open(const struct search *search, uint64_t seed, bool own_root);
/* Takes NULL. */
void guided_close(struct guided *guided);

/* Make the next run, and learn from it. Returns false if no branch is left. */
bool guided_run(struct guided *guided, struct run *run);

#endif /* EXPLORE_GUIDED_H */
