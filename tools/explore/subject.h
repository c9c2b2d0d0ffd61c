/* SPDX-License-Identifier: GPL-2.0 */
/* The program under test, and running it once. Each process has its own session and files. */
#ifndef EXPLORE_SUBJECT_H
#define EXPLORE_SUBJECT_H

#include "control.h"
#include "policy.h"

#define MESSAGE_SIZE	2048

/* The runs that tell neither of a pass nor of a finding. */
struct losses {
	uint64_t inexact, stuck, confined;
	uint64_t failures;		/* seen in runs of any kind */
	char wait[MESSAGE_SIZE];	/* of the last that stuck */
	char confinement[MESSAGE_SIZE];
};

struct origin;

struct subject {
	const struct options *options;
	struct detpmu_setting setting;
	const struct origin *origin;	/* or NULL */
	struct limits limits;
	int input;		/* what each run reads, or -1 */
	bool compares;		/* stdout with that of the first run, which is in @expected */
	uint64_t expected;
	bool tells_apart;	/* failures, by their marks */
	bool snapshots;		/* runs are to start from one */

	struct detpmu_session *session;
	struct detpmu_sandbox *sandbox;
	struct detpmu_snapshot *snapshot;	/* or NULL */
	int outputs[2];		/* the last run's stdout and stderr */
	uint64_t runs;		/* of all kinds, by this process */
	struct losses losses;
	/* With an origin, of the last run. */
	uint32_t outcome;
	bool followed;		/* to its end */
	char divergence[MESSAGE_SIZE];
};

/* The first part of @subject is the caller's to fill in. Use this again after a fork. */
void subject_open(struct subject *subject);
void subject_close(struct subject *subject);

/* Whether so many runs have stuck, or met the edge of their world, that more are of no use. */
bool subject_is_hopeless(const struct subject *subject);
void losses_add(struct losses *sum, const struct losses *part);

/* @watch may be NULL. Exits if the program cannot be started, or the scheduler fails. */
void subject_run(struct subject *subject, const struct plan *plan, const struct watch *watch,
		 struct run *run);

/* The same, with the schedule that @earlier had. */
void subject_repeat(struct subject *subject, const struct run *earlier, const struct watch *watch,
		    struct run *run);

/* Files in memory. */
struct recording {
	int schedule, inputs;
};

void recording_close(struct recording *recording);

/* Replay an origin that goes on unrecorded into @recording. Returns whether that came to an end. */
bool subject_complete(struct subject *subject, const struct recording *recording);

/* Take @earlier again into @recording. Returns whether it ended as before. */
bool subject_record_once(struct subject *subject, const struct run *earlier,
			 const struct recording *recording);
/* Likewise, and whether that replays. */
bool subject_record(struct subject *subject, const struct run *earlier,
		    const struct recording *recording);

#endif /* EXPLORE_SUBJECT_H */
