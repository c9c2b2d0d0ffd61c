/* SPDX-License-Identifier: GPL-2.0 */
/* The schedule that is being explained. Each run replays it for as long as its plan is the same. */
#ifndef EXPLORE_ORIGIN_H
#define EXPLORE_ORIGIN_H

#include "course.h"

struct origin {
	struct schedule_file file;
	struct course course;
	bool is_private;	/* not everyone may read it */
	bool has_run_inputs;	/* and not only withheld values */
};

/* @inputs is the value of --inputs, or NULL. Dies on a bad file. */
void origin_open(struct origin *origin, const struct options *options, const char *inputs);
void origin_close(struct origin *origin);

/* Go by a copy in memory from now on. The descriptors become the origin's. */
void origin_replace(struct origin *origin, int schedule, int inputs);

/* What each run is to have on its stdin, as from file_of_stdin(). */
int origin_stdin(const struct origin *origin);

#endif /* EXPLORE_ORIGIN_H */
