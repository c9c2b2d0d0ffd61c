// SPDX-License-Identifier: GPL-2.0
/* detpmu merge: one verdict from the shards of a search. */
#include <unistd.h>

#include "merge.h"
#include "options.h"

enum {
	OPTION_JUNIT = OPTION_COMMAND,
};

static int merge_main(int argc, char **argv)
{
	DECLARE_LIST(const char *, paths) = { 0 };
	struct options options = { 0 };
	const char *junit = NULL;
	int option, status;

	while ((option = options_next(&merge_command, argc, argv, &options))) {
		if (option == OPTION_JUNIT)
			junit = optarg;
		else
			list_add(&paths, optarg);
	}
	for (char **operand = options.program; *operand; operand++)
		list_add(&paths, *operand);
	if (!paths.count && !isatty(STDIN_FILENO))
		list_add(&paths, "-");
	list_for_each(path, &paths) {
		if (junit)
			outfile_check_apart(junit, strcmp(*path, "-") != 0 ? *path : "/dev/stdin");
	}
	status = merge_shards(paths.at, paths.count, options.json, junit);
	list_free(&paths);
	return status;
}

static const struct option own_options[] = {
	{ "junit", required_argument, NULL, OPTION_JUNIT },
	{ 0 },
};

const struct command merge_command = {
	.name = "merge",
	.summary = "Give one verdict for the shards of a search",
	.usage = "[--junit FILE] [RESULT...]",
	.help =
	"Each RESULT, or else stdin, has what shards of explore printed with --json.\n"
	"Exits as explore does, or with 125 unless they are all the shards of one search.\n\n"
	OPTIONS_JUNIT_HELP,
	.options = own_options,
	.reads_files = true,
	.main = merge_main,
};
