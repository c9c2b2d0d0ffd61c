/* SPDX-License-Identifier: GPL-2.0 */
/* Trying a schedule's preemptions, and their neighbours, on a program that has been rebuilt. */
#ifndef EXPLORE_LIKE_H
#define EXPLORE_LIKE_H

#include "course.h"
#include "locate.h"

/* What has become of one of the schedule's places. */
struct sighting {
	enum reached reached;
	struct place now;	/* with REACHED_YES */
};

struct like {
	const char *path;
	struct course course;
	struct sighting *sightings;	/* for each of its places */
	uint32_t cpus;
	bool had_input;
	uint64_t runs, passed;		/* that came to a verdict */
};

/* Read the schedule, or die if it does not say how it fails. */
void like_open(struct like *like, const char *path);
void like_close(struct like *like);

/*
 * Make up to @most runs, until the same failure comes. Returns whether any has, and then @failure
 * has the verdict and the slices of that one, or else of the first other.
 */
bool like_search(struct like *like, struct subject *subject, uint64_t most, struct run *failure);

/* Whether @run, which has failed, may be the same failure. Only its stack can tell more. */
bool like_resembles(const struct like *like, const struct run *run);

#endif /* EXPLORE_LIKE_H */
