// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "output.h"
#include "util.h"

static _Noreturn void exec_program(const char *helper, char **argv)
{
	char *path = path_of_helper(helper);

	argv[0] = path_with_suffix("detpmu ", argv[0]);
	execv(path, argv);
	die_without_helper(path, errno);
}

/* "detpmu NAME" is the program detpmu-NAME. */
static int exec_helper(int argc, char **argv)
{
	(void)argc;
	exec_program(path_with_suffix("detpmu-", argv[0]), argv);
}

static int exec_explain(int argc, char **argv)
{
	(void)argc;
	exec_program("detpmu-explore", argv);
}

static const struct command pack_elsewhere = {
	.name = "pack",
	.summary = PACK_SUMMARY,
	.main = exec_helper,
};

static const struct command explore_elsewhere = {
	.name = "explore",
	.summary = EXPLORE_SUMMARY,
	.main = exec_helper,
};

static const struct command explain_elsewhere = {
	.name = "explain",
	.summary = EXPLAIN_SUMMARY,
	.main = exec_explain,
};

static const struct command *const commands[] = {
	&info_command,
	&check_command,
	&stat_command,
	&stop_command,
	&sample_command,
	&run_command,
	&record_command,
	&replay_command,
	&show_command,
	&pack_elsewhere,
	&explore_elsewhere,
	&explain_elsewhere,
	&merge_command,
	NULL,
};

static void show_help(void)
{
	report_text("Usage: detpmu COMMAND [OPTION...] [-- PROGRAM [ARGUMENT...]]\n"
		    "       detpmu --help | --version\n\n"
		    "Count a program's user-mode instructions, stop it after exactly N,\n"
		    "and run its threads in the same order every time.\n\n");
	for (size_t i = 0; commands[i]; i++)
		report_printf("  %-8s%s\n", commands[i]->name, commands[i]->summary);
	report_text("\n\"detpmu COMMAND --help\" lists a command's options.\n\n"
		    "The exit status is the program's own (128+N after signal N), or 124 for a\n"
		    "deadlock, 125 if detpmu failed, 126 if the program cannot be run, 127 if it\n"
		    "is missing.\n");
}

int main(int argc, char **argv)
{
	fill_standard_descriptors();
	if (argc < 2)
		die("no command; see \"detpmu --help\"");

	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(argv[1], commands[i]->name))
			return commands[i]->main(argc - 1, argv + 1);
	}

	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		show_help();
	else if (!strcmp(argv[1], "--version"))
		report_text("detpmu " DETPMU_VERSION "\n");
	else
		die("there is no %s \"%s\"; see \"detpmu --help\"",
		    argv[1][0] == '-' ? "option" : "command", argv[1]);
	report_close();
	return EXIT_SUCCESS;
}
