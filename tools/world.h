/* SPDX-License-Identifier: GPL-2.0 */
/* The private world of a replay or of an explored run: --share and --keep. */
#ifndef WORLD_H
#define WORLD_H

#include <detpmu-sched.h>

#include "options.h"

#define WORLD_HELP \
	"      --share WHAT    let the program use a real PATH, the real network (net), or\n" \
	"                      everything (all); otherwise nothing that it does lasts\n" \
	"      --keep DIR      copy the files that it wrote into DIR, which must be new\n"

/* The values of the two options. These die on a bad one. */
void world_add_share(struct options *options, const char *text);
void world_check_keep(const struct options *options);

bool world_shares(const struct options *options, const char *word);

/* NULL with --share all. One that could not be made says why as the outcome of a run. */
struct detpmu_sandbox *world_open(const struct options *options,
				  const struct detpmu_setting *setting);

/* Have later runs see neither the schedule at @path nor the files that go with it. */
void world_hide_schedule(struct detpmu_sandbox *sandbox, const char *path);

/* Copy out what the last run wrote, with --keep, or else say that it is gone. False on failure. */
bool world_conclude(const struct options *options, const struct detpmu_sandbox *sandbox);

/* Each share as an option with a space before it, for the caller to free. */
char *world_options(const struct options *options);

#endif /* WORLD_H */
