/* SPDX-License-Identifier: GPL-2.0 */
/* One run under the scheduler, from its start to its report: for run, record and replay. */
#ifndef DRIVE_H
#define DRIVE_H

#include "scheduled.h"

struct drive {
	/* For the command to fill in. */
	const struct options *options;
	struct detpmu_sched_config config;
	const char *program;	/* replay: the file that the command leads to, or NULL */
	const char *inputs;	/* replay: the file with the withheld values, or NULL */

	struct detpmu_sched *sched;
	uint32_t outcome;
	uint64_t wall_ns;
};

/* Start the program, and hold it at position 0. From now on SIGINT and its like halt the run. */
void drive_open(struct drive *drive);
void drive_run(struct drive *drive);

/* Say why the run did not reach the program's end, if so. Returns the exit status. */
int drive_explain(const struct drive *drive);

/* With --json, give the summary. Then kill what is left, and close the session. */
void drive_close(struct drive *drive, int status);

#endif /* DRIVE_H */
