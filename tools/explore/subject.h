/* SPDX-License-Identifier: GPL-2.0 */
/* The program under test, and running it once. Each process has its own session and files. */
#ifndef EXPLORE_SUBJECT_H
#define EXPLORE_SUBJECT_H

#include "../options.h"
#include "steer.h"

struct subject {
	const struct options *options;
	struct detpmu_setting setting;
	struct limits limits;
	int input;		/* what each run reads, or -1 */
	bool compares;		/* stdout with that of the first run, which is in @expected */
	uint64_t expected;

	struct detpmu_session *session;
	int outputs[2];		/* the last run's stdout and stderr */
	uint64_t runs;		/* of all kinds, by this process */
	uint64_t inexact;	/* those that were void for that reason */
};

/* The first part of @subject is the caller's to fill in. Use this again after a fork. */
void subject_open(struct subject *subject);
void subject_close(struct subject *subject);

/* @watch may be NULL. Exits if the program cannot be started, or the scheduler fails. */
void subject_run(struct subject *subject, const struct plan *plan, const struct watch *watch,
		 struct run *run);

/* The same, with the schedule that @earlier had. */
void subject_repeat(struct subject *subject, const struct run *earlier, const struct watch *watch,
		    struct run *run);

/* Write the schedule of @earlier into @fd. Returns whether it ended as before, and replays. */
bool subject_record(struct subject *subject, const struct run *earlier, int fd);

#endif /* EXPLORE_SUBJECT_H */
