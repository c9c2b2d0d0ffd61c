/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that use the scheduler share. Their options are in struct options. */
#ifndef SCHEDULED_H
#define SCHEDULED_H

#include <detpmu-sched.h>

#include "options.h"

#define SCHEDULED_QUANTUM	1000000

/* Open a session on @clock, or die. Says so if it is going to step for want of a PMU. */
struct detpmu_session *scheduled_session(const struct options *options, uint32_t clock);

/* The program, the CPUs that it sees, and its environment, which is never freed. */
void scheduled_setting(const struct options *options, struct detpmu_setting *setting);

/* The OUTFILE_* flags for the schedule. */
unsigned int scheduled_file_flags(const struct options *options);
/* As outfile_companion(), but says what is lost if there can be none. */
char *scheduled_companion(const char *path, const char *suffix);

/* All but what is run and under which policy. Warnings go to stderr. */
void scheduled_config(const struct options *options, struct detpmu_session *session,
		      struct detpmu_sched_config *config);

/* "ended", "deadlock", "diverged" and so on. */
const char *scheduled_outcome_name(uint32_t outcome);

/* Say on stderr why @outcome is not ENDED, and the fix. Returns the exit status for it. */
int scheduled_explain(const struct detpmu_sched *sched, uint32_t outcome);

#endif /* SCHEDULED_H */
