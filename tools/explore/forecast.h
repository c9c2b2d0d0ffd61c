/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event is an access by code that has been seen to race, or to take a lock. A trace shows one
 * only once its thread has run on, so to stop before it we go by how far it lay in earlier runs
 * from the last anchor: an event, or the start of a stretch.
 */
#ifndef EXPLORE_FORECAST_H
#define EXPLORE_FORECAST_H

#include "run.h"
#include "table.h"

struct forecast {
	struct table sites;
	struct table index;	/* of @gaps by anchor, from 1 */
	struct {
		struct gaps *at;
		size_t count;
	} gaps;
};

/* Learn from a traced run. */
void forecast_learn(struct forecast *forecast, const struct run *run);
void forecast_free(struct forecast *forecast);

/* The least distance of @least or more from @anchor at which an event has come, or UINT64_MAX. */
uint64_t forecast_next(const struct forecast *forecast, uint64_t anchor, uint64_t least);

/* The greatest below @limit, or zero. */
uint64_t forecast_farthest(const struct forecast *forecast, uint64_t anchor, uint64_t limit);

static inline bool forecast_has(const struct forecast *forecast, const struct access *access)
{
	return table_get(&forecast->sites, access->site);
}

static inline uint64_t access_anchor(const struct access *access)
{
	return mix(access->site, access->frame);
}

#endif /* EXPLORE_FORECAST_H */
