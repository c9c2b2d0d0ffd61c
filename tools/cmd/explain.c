// SPDX-License-Identifier: GPL-2.0
/* detpmu explain: shrink a copy of a failing schedule, and name what races in it. */
#include "explore.h"
#include "options.h"

enum {
	OPTION_INPUTS = OPTION_COMMAND,
	OPTION_BUDGET,
	OPTION_EARLY,
};

static int explain_main(int argc, char **argv)
{
	struct request request = {
		.shard = { .runs = 1, .count = 1, .jobs = 1 },
		.early_ns = DEFAULT_EARLY_NS,
	};
	const char *inputs = NULL;
	int option;

	while ((option = options_next(&explain_command, argc, argv, &request.options))) {
		if (option == OPTION_INPUTS)
			inputs = optarg;
		else if (option == OPTION_BUDGET)
			request.budget = options_number("--budget", optarg, 1);
		else
			request.early_ns = strcmp(optarg, "0") ?
					   options_nanoseconds("--wake-early", optarg) : 0;
	}
	return explain_schedule(&request, inputs);
}

static const struct option own_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "inputs", required_argument, NULL, OPTION_INPUTS },
	{ "budget", required_argument, NULL, OPTION_BUDGET },
	{ "wake-early", required_argument, NULL, OPTION_EARLY },
	{ 0 },
};

const struct command explain_command = {
	.name = "explain",
	.summary = EXPLAIN_SUMMARY,
	.usage = "SCHEDULE|PACK [-o COPY] [OPTION...]",
	.help =
	"Exits with 1 if the schedule fails, 0 if it does not, and 2 if it cannot tell.\n\n"
	"  -o, --output FILE   save the copy here, not in NAME.shrunk.schedule\n"
	"      --inputs FILE   read the inputs from FILE, not SCHEDULE.inputs\n"
	"      --budget N      a run fails after N ticks, as does one that was interrupted\n"
	"                      in a hang\n"
	"      --wake-early T  in the copy, a sleep of up to T may end while others could\n"
	"                      still run (default 1s; 0 for none)\n",
	.options = own_options,
	.schedules = true,
	.reads_schedule = true,
	.has_world = true,
	.main = explain_main,
};
