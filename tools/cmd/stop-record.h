/* SPDX-License-Identifier: GPL-2.0 */
/* How "detpmu stop" reports what became of a target, as text or as JSON. */
#ifndef STOP_RECORD_H
#define STOP_RECORD_H

#include <detpmu.h>
#include <stdbool.h>
#include <stdint.h>

enum outcome {
	/* The thread got to @count. */
	OUTCOME_REACHED,
	OUTCOME_MOVED,
	OUTCOME_INEXACT,
	OUTCOME_OVERSHOOT,
	/* There was no stop. */
	OUTCOME_SKIPPED,	/* an inexact target that had no interrupt of its own */
	OUTCOME_NOT_REACHED,	/* no thread got further than @count */
};

struct stop_record {
	enum outcome outcome;
	uint64_t target;
	uint64_t count;
	uint64_t since;			/* on the branch clock: instructions after @count */
	const struct detpmu_session *session;
	uint32_t doubts;
	int tid, pid;			/* as the program sees them */
	const struct detpmu_regs *regs;	/* NULL after an overshoot into clone, exec or exit */
	struct detpmu_cost cost;
};

void stop_record_write(const struct stop_record *record, bool json);

#endif /* STOP_RECORD_H */
