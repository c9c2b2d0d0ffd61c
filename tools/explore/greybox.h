/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A series of walks, each of which learns from those before it where the events are. Some hold
 * events back for certain writes. Holds that had a thread see something new are kept, and later
 * walks vary them (as in RFF).
 */
#ifndef EXPLORE_GREYBOX_H
#define EXPLORE_GREYBOX_H

#include "search.h"

struct greybox;

struct greybox *greybox_open(const struct search *search, uint64_t seed);
/* Takes NULL. */
void greybox_close(struct greybox *greybox);

/* Make the next run, and learn from it. */
enum strategy greybox_run(struct greybox *greybox, struct run *run);

#endif /* EXPLORE_GREYBOX_H */
