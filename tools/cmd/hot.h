/* SPDX-License-Identifier: GPL-2.0 */
/* The table of hot functions. */
#ifndef HOT_H
#define HOT_H

#include "control.h"
#include "debuginfo.h"

struct hot {
	const struct events *events;	/* a column each */
	uint64_t samples;
	void *addresses;		/* a tsearch() tree */
};

/* Count a sample at @pc, which lies in @mapping unless that is NULL. */
void hot_add(struct hot *hot, const struct mapping *mapping, uint64_t pc,
	     const struct detpmu_values *deltas);

/* Add the table to the report, and empty it. */
void hot_write(struct hot *hot);

#endif /* HOT_H */
