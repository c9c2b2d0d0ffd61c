/* SPDX-License-Identifier: GPL-2.0 */
/* A command is one file that defines one of these, and one row in main.c. */
#ifndef COMMAND_H
#define COMMAND_H

#include <getopt.h>
#include <stdbool.h>

struct command {
	const char *name;
	const char *summary;
	const char *usage;		/* what follows the name */
	/* Its own options, or NULL. One whose value is a letter has that short form. */
	const struct option *options;
	const char *help;		/* on those */
	bool runs_program;
	bool schedules;			/* so has -o only if that is among its own */
	bool reads_schedule;		/* its one operand names a schedule */
	bool reads_files;		/* any number of them, as operands */
	bool has_world;		/* and so --share and --keep */
	/* argv[0] is the command's name. Returns the exit status. */
	int (*main)(int argc, char **argv);
};

/* main.c lists these, though they are in other programs. */
#define EXPLAIN_SUMMARY	"Shrink a copy of a failing schedule, and name the accesses that race"
#define EXPLORE_SUMMARY	"Search for a schedule that makes a program fail, shrink it and explain it"
#define PACK_SUMMARY	"Put a schedule and all that it needs into one archive, to be sent"

extern const struct command check_command;
extern const struct command explain_command;
extern const struct command explore_command;
extern const struct command info_command;
extern const struct command merge_command;
extern const struct command pack_command;
extern const struct command record_command;
extern const struct command replay_command;
extern const struct command run_command;
extern const struct command sample_command;
extern const struct command show_command;
extern const struct command stat_command;
extern const struct command stop_command;

#endif /* COMMAND_H */
