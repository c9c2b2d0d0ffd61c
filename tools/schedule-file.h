/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a schedule, or dying with the line at fault. */
#ifndef SCHEDULE_FILE_H
#define SCHEDULE_FILE_H

#include <detpmu-schedule.h>
#include <stdbool.h>

#define INPUTS_SUFFIX	".inputs"
#define STDIN_SUFFIX	".stdin"

struct schedule_file {
	const char *path;
	int fd;
	off_t start;		/* negative if it can be read only once */
	struct detpmu_schedule *schedule;
	const struct detpmu_setting *setting;
	uint64_t switches;	/* read so far, and so the number of the last */
	char *inputs;		/* the file that the withheld values were read from, or NULL */
};

/* Read the header. "-" is stdin. */
void schedule_file_open(struct schedule_file *file, const char *path);
/* Returns false after the last switch. */
bool schedule_file_next(struct schedule_file *file, struct detpmu_switch *change);
void schedule_file_rewind(struct schedule_file *file);
/*
 * After the last rewind: read the withheld values from @path or, if that is NULL, from beside
 * the schedule. Only there may the inputs be missing.
 */
void schedule_file_read_inputs(struct schedule_file *file, const char *path);
void schedule_file_close(struct schedule_file *file);

/* After the last switch: say so if a line was cut short and left out. */
void schedule_file_note_cut(const struct schedule_file *file);

/* After the last switch: "exited with status 0" and the like. Good until the next call. */
const char *schedule_file_ending(const struct schedule_file *file);

#endif /* SCHEDULE_FILE_H */
