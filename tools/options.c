// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "report.h"
#include "session.h"

#define MAX_OPTIONS	32

enum {
	OPTION_JSON = UCHAR_MAX + 1,
	OPTION_BACKEND,
	OPTION_MARGIN,
	OPTION_NO_PIN,
};

/* What getopt_long() needs for one command. */
struct syntax {
	struct option names[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + sizeof("+:")];
	size_t count;
};

static const struct option program_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "backend", required_argument, NULL, OPTION_BACKEND },
	{ "margin", required_argument, NULL, OPTION_MARGIN },
	{ "no-pin", no_argument, NULL, OPTION_NO_PIN },
	{ 0 },
};

static const struct option common_options[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const char program_help[] =
	"  -o, --output FILE   write the report to FILE instead of stderr\n"
	"      --backend NAME  auto (the default), direct or step\n"
	"      --margin N      take the interrupt N instructions before a stop and step the\n"
	"                      rest; by default it is measured\n"
	"      --no-pin        leave the address layout, AT_RANDOM and process ids to chance\n";

static const char common_help[] =
	"      --json          report one JSON object a line\n"
	"  -h, --help          show this help\n";

static _Noreturn void show_help(const struct command *command)
{
	report_printf("Usage: detpmu %s %s\n\n%s.\n\n%s%s%s", command->name, command->usage,
		      command->summary, command->help ?: "",
		      command->runs_program ? program_help : "", common_help);
	report_close();
	exit(EXIT_SUCCESS);
}

uint64_t options_number(const char *option, const char *text, uint64_t minimum)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	/* strtoull() would take a sign or spaces. It saturates above the maximum. */
	if (*text < '0' || *text > '9' || *end || value < minimum || value > DETPMU_MAX_COUNT)
		die("%s needs a whole decimal number from %" PRIu64 " to %llu, not \"%s\"", option,
		    minimum, DETPMU_MAX_COUNT, text);
	return value;
}

static uint32_t parse_backend(const char *text)
{
	for (uint32_t backend = 0; session_backend_name(backend); backend++) {
		if (strcmp(text, session_backend_name(backend)) != 0)
			continue;
		if (backend == DETPMU_BACKEND_SHARED)
			die("the shared back end is not built yet; use auto, direct or step");
		return backend;
	}
	die("there is no back end \"%s\"; use --backend auto, direct or step", text);
}

static void take_operands(const struct command *command, char **operands, struct options *options)
{
	if (command->runs_program && !*operands)
		die("no program to run; usage: detpmu %s %s", command->name, command->usage);
	if (!command->runs_program && *operands)
		die("unexpected argument \"%s\"; usage: detpmu %s %s", *operands, command->name,
		    command->usage);
	options->program = operands;
}

static void add_options(struct syntax *syntax, const struct option *option)
{
	for (; option && option->name; option++) {
		char *letter = strchr(syntax->letters, '\0');

		assert(syntax->count < MAX_OPTIONS);
		syntax->names[syntax->count++] = *option;
		if (option->val <= UCHAR_MAX) {
			letter[0] = (char)option->val;
			letter[1] = option->has_arg ? ':' : '\0';
		}
	}
}

int options_next(const struct command *command, int argc, char **argv, struct options *options)
{
	/* End at the program's name, and leave the complaints to us. */
	struct syntax syntax = { .letters = "+:" };

	add_options(&syntax, common_options);
	add_options(&syntax, command->runs_program ? program_options : NULL);
	add_options(&syntax, command->options);

	for (;;) {
		const char *word = argv[optind];
		int option = getopt_long(argc, argv, syntax.letters, syntax.names, NULL);

		switch (option) {
		case -1:
			take_operands(command, argv + optind, options);
			return 0;
		case '?':
			die("bad option \"%s\"; see \"detpmu %s --help\"", word, command->name);
		case ':':
			die("%s needs a value; see \"detpmu %s --help\"", word, command->name);
		case 'h':
			show_help(command);
		case 'o':
			options->output = optarg;
			break;
		case OPTION_JSON:
			options->json = true;
			break;
		case OPTION_BACKEND:
			options->backend = parse_backend(optarg);
			break;
		case OPTION_MARGIN:
			options->margin = options_number("--margin", optarg, 0);
			options->has_margin = true;
			break;
		case OPTION_NO_PIN:
			options->no_pin = true;
			break;
		default:
			return option;
		}
	}
}
