/* SPDX-License-Identifier: GPL-2.0 */
/* Command lines: the options that commands share, and checked values. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>

#include "command.h"
#include "control.h"

/* With reads_files, an operand before any "--". Those after it are in options->program. */
#define OPTION_OPERAND	1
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

#define OPTIONS_JUNIT_HELP \
	"      --junit FILE    also write the verdict and the report there, as JUnit XML\n"

#endif /* OPTIONS_H */
