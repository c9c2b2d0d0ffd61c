// SPDX-License-Identifier: GPL-2.0
/* detpmu pack: put a schedule, its inputs and its files into one archive, to be sent. */
#include <stdlib.h>

#include "options.h"
#include "pack.h"
#include "util.h"

enum {
	OPTION_INCLUDE_PRIVATE = OPTION_COMMAND,
	OPTION_INPUTS,
};

static int pack_main(int argc, char **argv)
{
	struct options options = { 0 };
	bool include_private = false;
	const char *inputs = NULL;
	int option;

	while ((option = options_next(&pack_command, argc, argv, &options))) {
		if (option == OPTION_INPUTS)
			inputs = optarg;
		else
			include_private = true;
	}
	if (!options.output)
		die("say where to put the pack with -o FILE");
	pack_make(&options, inputs, include_private);
	return EXIT_SUCCESS;
}

static const struct option own_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "include-private", no_argument, NULL, OPTION_INCLUDE_PRIVATE },
	{ "inputs", required_argument, NULL, OPTION_INPUTS },
	{ 0 },
};

const struct command pack_command = {
	.name = "pack",
	.summary = PACK_SUMMARY,
	.usage = "SCHEDULE -o PACK [OPTION...]",
	.help =
	"  -o, --output FILE   write the pack to FILE\n"
	"      --include-private\n"
	"                      also put in the withheld variables, what was typed, the\n"
	"                      entropy, and files that not everyone may read\n"
	"      --inputs FILE   read the inputs from FILE, not SCHEDULE.inputs\n",
	.options = own_options,
	.reads_schedule = true,
	.main = pack_main,
};
