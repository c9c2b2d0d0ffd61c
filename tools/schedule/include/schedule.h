/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that use the scheduler share. */
#ifndef TOOLS_SCHEDULE_H
#define TOOLS_SCHEDULE_H

#include <detpmu-sched.h>
#include <detpmu-schedule.h>
#include <stdbool.h>

#include "control.h"

/*
 * scheduled.c
 * What the commands that use the scheduler share. Their options are in struct options.
 */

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

/* Say on stderr why @outcome is not ENDED, and the fix. Returns the exit status for it. */
int scheduled_explain(const struct detpmu_sched *sched, uint32_t outcome);

/*
 * retry.c
 * Taking a run again after an overshoot, or with a count in doubt.
 */

#define RETRY_ATTEMPTS	6

/* Whether the doubts of @summary come from the program's code, and so would come again. */
bool retry_doubts_recur(const struct detpmu_summary *summary);
/* After an overshoot. Returns the session's new margin. */
uint32_t retry_widen(struct detpmu_session *session);
/* Why a replay that has begun cannot be taken again, or NULL. */
const char *retry_obstacle(const struct options *options, const struct detpmu_journal *journal);

struct execution;

/* Whether the step back end would get past the doubts of its run. */
bool retry_can_step(const struct execution *exec);

/*
 * After an attempt at a replay: if another may do better, and can be made, say so, end this one,
 * ready the session, and return true.
 */
bool retry_replay(struct execution *exec);

/*
 * environment.c
 * The environment of a scheduled program, and which of its values stay out of the schedule.
 */

/* Give @setting our own environment, and name its inputs. None of that is ever freed. */
void environment_take(const struct options *options, struct detpmu_setting *setting);

/* Whether @entry of an environment is that of the variable @name. */
bool environment_defines(const char *entry, const char *name);
/* Whether it is PATH, HOME or one of the locale's. */
bool environment_is_usual(const char *entry);

static inline bool environment_withholds(const struct detpmu_setting *setting, size_t index)
{
	return setting->withheld && setting->withheld[index];
}

/* The value of @name, or NULL. */
const char *environment_value(const struct detpmu_setting *setting, const char *name);

/* A hash that is shown to others must be of no use for working out a secret. */
#define WITHHELD_HASH_BITS	16

/* Sixteen hex digits, good until the next call. They tell only so much of what is withheld. */
const char *environment_hash(const struct detpmu_setting *setting);

/* Put the withheld values of @setting back into @schedule, which was written from it. */
void environment_restore(struct detpmu_schedule *schedule, const struct detpmu_setting *setting);

/*
 * @text from @start on, with ${NAME} for each withheld value, for the caller to free. What comes
 * before @start shows which value it cuts. @length is that of @text, and then of the result.
 */
char *environment_mask(const struct detpmu_setting *setting, const char *text, size_t start,
		       size_t *length);
/* The same for all of a string, and for the command as a shell would take it. */
char *environment_hide(const struct detpmu_setting *setting, const char *text);
char *environment_command(const struct detpmu_setting *setting);

/* world.c: the private world of a replay or of an explored run: --share and --keep. */

#define WORLD_HELP \
	"      --share WHAT    let the program use a real PATH, the real network (net), or\n" \
	"                      everything (all); otherwise nothing that it does lasts\n" \
	"      --keep DIR      copy the files that it wrote into DIR, which must be new\n"

/* The values of the two options. These die on a bad one. */
void world_add_share(struct options *options, const char *text);
void world_check_keep(const struct options *options);

bool world_shares(const struct options *options, const char *word);

/* NULL with --share all. One that could not be made says why as the outcome of a run. */
struct detpmu_sandbox *world_open(const struct options *options,
				  const struct detpmu_setting *setting);

/* Have later runs see neither the schedule at @path nor the files that go with it. */
void world_hide_schedule(struct detpmu_sandbox *sandbox, const char *path);

/* Copy out what the last run wrote, with --keep, or else say that it is gone. False on failure. */
bool world_conclude(const struct options *options, const struct detpmu_sandbox *sandbox);

/* Each share as an option with a space before it, for the caller to free. */
char *world_options(const struct options *options);

/* schedule-file.c: reading a schedule, or dying with the line at fault. */

#define INPUTS_SUFFIX	".inputs"
#define STDIN_SUFFIX	".stdin"

struct schedule_file {
	const char *path;
	int fd;
	off_t start;		/* negative if it can be read only once */
	struct detpmu_schedule *schedule;
	const struct detpmu_setting *setting;
	uint64_t switches;	/* read so far, and so the number of the last */
	bool ran_to_end;	/* known once the last switch has been read */
	char *inputs;		/* the file that they are in, or NULL */
	struct detpmu_inputs *stored;
	int inputs_fd;
	bool is_pack;		/* so that @fd is a copy of the schedule in this one: */
	int pack_fd;
	off_t pack_start;
};

/* Read the header. "-" is stdin. */
void schedule_file_open(struct schedule_file *file, const char *path);
/* Likewise, but one that can be read only once is copied, so that it can be rewound. */
void schedule_file_open_for_good(struct schedule_file *file, const char *path);
/* Returns false after the last switch. */
bool schedule_file_next(struct schedule_file *file, struct detpmu_switch *change);
void schedule_file_rewind(struct schedule_file *file);
/*
 * After the last rewind: read the withheld values from @path or, if that is NULL, from beside
 * the schedule. Only there may the inputs be missing.
 */
void schedule_file_read_inputs(struct schedule_file *file, const char *path);
/* After that: the same from its start, with those values, for the caller to close. */
struct detpmu_schedule *schedule_file_open_again(const struct schedule_file *file);
void schedule_file_close(struct schedule_file *file);

/* After the last switch: say so if a line was cut short and left out. */
void schedule_file_note_cut(const struct schedule_file *file);

/* After the last switch: "exited with status 0" and the like. Good until the next call. */
const char *schedule_file_ending(const struct schedule_file *file);

/* replaying.c: for the commands that run a schedule again. */

/* Die if @options ask for another run than the one on record. */
void replaying_check_options(const struct options *options, const struct detpmu_setting *setting);
/* Say on stderr what is about to run. @program is the file that the command leads to, or NULL. */
void replaying_announce(const struct schedule_file *file, const char *doing, const char *program);
/* As world_open(). */
struct detpmu_sandbox *replaying_world(const struct options *options,
				       const struct schedule_file *file);

/* For "detpmu replay": give the notices. Returns the program's file, to be freed, or NULL. */
char *replaying_begin(const struct options *options, const struct schedule_file *file);
/* All of exec->config but the policy and the journal. */
void replaying_configure(struct execution *exec, const struct schedule_file *file,
			 struct detpmu_session *session);
/* As execution_explain(). */
int replaying_explain(const struct execution *exec, const struct schedule_file *file);

/*
 * unpack.c
 * Under this name detpmu-pack reads the pack from its stdin, writes the schedule and the inputs,
 * and seals the schedule if all is well.
 */
#define PACK_EXTRACTOR		"detpmu unpack"
#define PACK_FD			0
#define PACK_SCHEDULE_FD	3
#define PACK_INPUTS_FD		4

bool is_pack(int fd, off_t start);
/* Returns the schedule, or dies. Unless @inputs is NULL, all of the pack is read and checked. */
int unpack(const struct schedule_file *file, int *inputs);

/*
 * execution.c
 * One run under the scheduler, from its start to its report: for run, record and replay.
 */

struct execution {
	/* For the command to fill in. */
	const struct options *options;
	struct detpmu_sched_config config;
	const char *program;	/* replay: the file that the command leads to, or NULL */
	const char *inputs;	/* replay: the file with the withheld values, or NULL */
	const struct sched_debugger *debugger;	/* or NULL */

	struct detpmu_sched *sched;
	uint32_t outcome;
	uint32_t attempts;
	uint64_t wall_ns;	/* of them all */
	const char *obstacle;	/* why there was no further one, or NULL */
};

/* Start the program, and hold it at position 0. From now on SIGINT and its like halt the run. */
void execution_open(struct execution *exec);
void execution_run(struct execution *exec);

/* Say why the run did not reach the program's end, if so. Returns the exit status. */
int execution_explain(const struct execution *exec);

/* With --json, give the summary. Then kill what is left, and close the session. */
void execution_close(struct execution *exec, int status);

#endif /* TOOLS_SCHEDULE_H */
