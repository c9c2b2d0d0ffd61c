/* SPDX-License-Identifier: GPL-2.0 */
/* How "detpmu stop" reports what became of a target, as text or as JSON. */
#ifndef STOP_RECORD_H
#define STOP_RECORD_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stdint.h>

enum outcome {
	/* The thread stands at @state. */
	OUTCOME_REACHED,
	OUTCOME_MOVED,
	OUTCOME_INEXACT,
	OUTCOME_OVERSHOOT,
	/* There was no stop. */
	OUTCOME_SKIPPED,	/* the inexact stop at @state lies beyond this target too */
	OUTCOME_NOT_REACHED,	/* no thread got further than @end */
};

struct stop_record {
	enum outcome outcome;
	uint64_t target;
	uint32_t backend;
	uint32_t doubts;
	const struct detpmu_state *state;
	struct detpmu_cost cost;
	uint64_t end;
};

void stop_record_write(const struct stop_record *record, bool json);

#endif /* STOP_RECORD_H */
