// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <detpmu-schedule.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"
#include "options.h"
#include "output.h"
#include "schedule.h"
#include "util.h"

#define MAX_OPTIONS	32

enum {
	OPTION_JSON = UCHAR_MAX + 1,
	OPTION_BACKEND,
	OPTION_MARGIN,
	OPTION_NO_PIN,
	OPTION_SCHEDULER_CLOCK,
	OPTION_ENV,
	OPTION_CPUS,
	OPTION_SHARE,
	OPTION_KEEP,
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

static const struct option scheduler_options[] = {
	{ "clock", required_argument, NULL, OPTION_SCHEDULER_CLOCK },
	{ "env", required_argument, NULL, OPTION_ENV },
	{ "cpus", required_argument, NULL, OPTION_CPUS },
	{ "backend", required_argument, NULL, OPTION_BACKEND },
	{ "margin", required_argument, NULL, OPTION_MARGIN },
	{ 0 },
};

static const struct option world_option_names[] = {
	{ "share", required_argument, NULL, OPTION_SHARE },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ 0 },
};

static const struct option common_options[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

#define COUNTING_HELP \
	"      --backend NAME  auto (the default), direct, shared or step\n" \
	"      --margin N      take the interrupt N ticks before a stop and step the rest;\n" \
	"                      by default it is measured\n"

static const char program_help[] =
	"  -o, --output FILE   write the report to FILE instead of stderr\n"
	COUNTING_HELP
	"      --no-pin        leave the address layout, AT_RANDOM and process ids to chance\n";

static const char scheduler_help[] =
	"      --env NAME      store this variable's value in the schedule, which is made\n"
	"                      to be shared; most values go to SCHEDULE.inputs\n"
	"      --cpus N        the program sees N CPUs (default 4)\n"
	"      --clock NAME    what positions count: instructions, branches, or auto (the\n"
	"                      default) for the first that the PMU counts exactly\n"
	COUNTING_HELP;

static const char replay_help[] =
	"      --env NAME, --cpus N, --clock NAME\n"
	"                      refuse a schedule that was made otherwise\n"
	COUNTING_HELP;

static const char common_help[] =
	"      --json          report one JSON object a line\n"
	"  -h, --help          show this help\n";

static const char *shared_help(const struct command *command)
{
	if (command->schedules)
		return command->reads_schedule ? replay_help : scheduler_help;
	return command->runs_program ? program_help : "";
}

static _Noreturn void show_help(const struct command *command)
{
	report_printf("Usage: detpmu %s %s\n\n%s.\n\n%s%s%s%s", command->name, command->usage,
		      command->summary, command->help ?: "", command->has_world ? WORLD_HELP : "",
		      shared_help(command), common_help);
	report_close();
	exit(EXIT_SUCCESS);
}

uint64_t options_range(const char *option, const char *text, uint64_t minimum, uint64_t maximum)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	/* strtoull() would take a sign or spaces. */
	if (*text < '0' || *text > '9' || *end || errno || value < minimum || value > maximum)
		die("%s needs a whole decimal number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
		    option, minimum, maximum, text);
	return value;
}

uint64_t options_number(const char *option, const char *text, uint64_t minimum)
{
	return options_range(option, text, minimum, DETPMU_MAX_COUNT);
}

static void add_variable(struct options *options, char *name)
{
	if (!*name || strchr(name, '='))
		die("--env needs a variable's name alone; export the variable with its value first");
	list_add(&options->variables, name);
}

static uint32_t parse_backend(const char *text)
{
	for (uint32_t backend = 0; session_backend_name(backend); backend++) {
		if (!strcmp(text, session_backend_name(backend)))
			return backend;
	}
	die("there is no back end \"%s\"; use --backend auto, direct, shared or step", text);
}

uint32_t options_clock(const char *text)
{
	if (!strcmp(text, "auto"))
		return DETPMU_CLOCK_AUTO;
	for (uint32_t clock = 0; session_clock_name(clock); clock++) {
		if (!strcmp(text, session_clock_name(clock)))
			return clock;
	}
	die("there is no clock \"%s\"; use --clock auto, instructions or branches", text);
}

uint64_t options_nanoseconds(const char *option, const char *text)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units) && end == unit && end != text; i++) {
		if (!strcmp(unit, units[i]))
			return value < 0x1p63 ? (uint64_t)(value + 0.5) : UINT64_MAX;
		value *= 1000;
	}
	die("%s needs a time in ns, us, ms or s, such as 50us, not \"%s\"", option, text);
}

static _Noreturn void refuse_operand(const struct command *command, const char *word)
{
	die("unexpected argument \"%s\"; usage: detpmu %s %s", word, command->name, command->usage);
}

static void take_operands(const struct command *command, char **operands, struct options *options)
{
	if (command->reads_schedule && !options->schedule) {
		options->schedule = *operands++;
		if (!options->schedule)
			die("no schedule to read; usage: detpmu %s %s", command->name,
			    command->usage);
	}
	if (command->runs_program && !*operands)
		die("no program to run; usage: detpmu %s %s", command->name, command->usage);
	if (!command->runs_program && !command->reads_files && *operands)
		refuse_operand(command, *operands);
	options->program = operands;
	if (options->keep)
		world_check_keep(options);

	if (options->output && command->runs_program)
		outfile_check(options->output, operands);
	if (options->output && command->schedules && command->runs_program)
		outfile_check_companion(options->output, INPUTS_SUFFIX, operands);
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

	/* Options may follow a file's name. */
	if (command->reads_schedule || command->reads_files)
		syntax.letters[0] = '-';
	if (optind == 1)
		options->clock = DETPMU_CLOCK_AUTO;

	add_options(&syntax, common_options);
	if (command->schedules)
		add_options(&syntax, scheduler_options);
	else if (command->runs_program)
		add_options(&syntax, program_options);
	if (command->has_world)
		add_options(&syntax, world_option_names);
	add_options(&syntax, command->options);

	for (;;) {
		const char *word = argv[optind];
		int option = getopt_long(argc, argv, syntax.letters, syntax.names, NULL);

		switch (option) {
		case -1:
			take_operands(command, argv + optind, options);
			return 0;
		case OPTION_OPERAND:
			if (command->reads_files)
				return option;
			if (options->schedule)
				refuse_operand(command, word);
			options->schedule = word;
			break;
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
		case OPTION_SCHEDULER_CLOCK:
			options->clock = options_clock(optarg);
			break;
		case OPTION_ENV:
			add_variable(options, optarg);
			break;
		case OPTION_CPUS:
			options->cpus = options_range("--cpus", optarg, 1, DETPMU_MAX_CPUS);
			break;
		case OPTION_SHARE:
			world_add_share(options, optarg);
			break;
		case OPTION_KEEP:
			options->keep = optarg;
			break;
		default:
			return option;
		}
	}
}
