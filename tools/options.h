/* SPDX-License-Identifier: GPL-2.0 */
/* Command lines: the options that commands share, and checked values. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include "command.h"
#include "message.h"

struct options {
	bool json;
	bool no_pin;
	bool has_margin;
	uint32_t backend;
	uint64_t margin;
	const char *output;	/* NULL: stderr */
	char **program;
	const char *schedule;	/* the one to be read */

	/* The scheduler's. */
	uint32_t clock;		/* DETPMU_CLOCK_AUTO unless given */
	uint32_t cpus;		/* zero unless given */
	char **variables;	/* the names given with --env */
	size_t nr_variables;
	const char **shares;	/* up to a NULL, or NULL */
	const char *keep;
};

/* The first value for a command's own long options. */
#define OPTION_COMMAND	512

/*
 * Like getopt_long(), but stores the shared options in @options, answers --help,
 * and dies on bad usage. Returns one of the command's own options, with its
 * value in optarg, or zero after the last.
 */
int options_next(const struct command *command, int argc, char **argv, struct options *options);

/* The value of @option: a decimal number from @minimum to DETPMU_MAX_COUNT. */
uint64_t options_number(const char *option, const char *text, uint64_t minimum);

/* The same, up to @maximum. */
uint64_t options_range(const char *option, const char *text, uint64_t minimum, uint64_t maximum);

/* The value of @option: a number with a unit. It saturates. */
uint64_t options_nanoseconds(const char *option, const char *text);

/* The value of --clock, and the lines for it in a command's help. */
uint32_t options_clock(const char *text);

#define OPTIONS_CLOCK_HELP \
	"      --clock NAME    what positions count: instructions (the default), branches,\n" \
	"                      or auto for the first that the PMU counts exactly\n"

#endif /* OPTIONS_H */
