/* SPDX-License-Identifier: GPL-2.0 */
/* Packs: a schedule, its inputs and the files that it read, in one archive. */
#ifndef TOOLS_PACK_H
#define TOOLS_PACK_H

#include "schedule.h"

/* Write the pack that @options ask for, say what is in it, and try it. Dies if it cannot. */
void pack_make(const struct options *options, const char *inputs, bool include_private);

/* See PACK_FD. Dies if the pack, which the user knows as @name, is damaged. */
void pack_extract(const char *name, bool whole);

#endif /* TOOLS_PACK_H */
