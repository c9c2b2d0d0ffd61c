/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of detpmu show. Each is given the switches in order, and adds to the report. */
#ifndef VIEW_H
#define VIEW_H

#include "schedule.h"

/* A switch, and the turn that it ends. */
struct turn {
	struct detpmu_switch change;
	uint64_t number;	/* from 1 */
	uint64_t ticks;
	bool is_first;		/* of its thread's */
};

struct view {
	const char *name;
	void (*begin)(const struct schedule_file *file);	/* optional */
	void (*turn)(const struct turn *turn);
	void (*end)(const struct schedule_file *file);
};

extern const struct view json_view;
extern const struct view svg_view;
extern const struct view text_view;
extern const struct view trace_view;

/* A file can hold any counts, so their sums saturate. */
static inline uint64_t view_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

#endif /* VIEW_H */
