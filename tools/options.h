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
};

enum {
	OPTION_JSON = 256,
	OPTION_BACKEND,
	OPTION_MARGIN,
	OPTION_NO_PIN,
	OPTION_COMMAND,		/* the first value for a command's own long options */
};

/* For every command's table. */
#define OPTIONS_COMMON								\
	{ "help", no_argument, NULL, 'h' },					\
	{ "json", no_argument, NULL, OPTION_JSON }

/* For the table of a command that runs a program. */
#define OPTIONS_PROGRAM								\
	{ "output", required_argument, NULL, 'o' },				\
	{ "backend", required_argument, NULL, OPTION_BACKEND },			\
	{ "margin", required_argument, NULL, OPTION_MARGIN },			\
	{ "no-pin", no_argument, NULL, OPTION_NO_PIN }

/*
 * Like getopt_long(), but stores the shared options in @options, answers --help,
 * and dies on bad usage. Returns one of the command's own options, with its
 * value in optarg, or zero after the last.
 */
int options_next(const struct command *command, int argc, char **argv, struct options *options);

/* The value of @option: a decimal number from @minimum to DETPMU_MAX_COUNT. */
uint64_t options_number(const char *option, const char *text, uint64_t minimum);

#endif /* OPTIONS_H */
