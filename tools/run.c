// SPDX-License-Identifier: GPL-2.0
/* detpmu run and detpmu record: schedule a program by a policy, and keep the schedule. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drive.h"

enum {
	OPTION_SEED = OPTION_COMMAND,
	OPTION_POLICY,
	OPTION_QUANTUM,
};

struct run {
	struct options options;
	const struct detpmu_policy *policy;
	struct detpmu_slices slices;
	bool has_seed;
};

struct output {
	const char *path;
	int fd;
	bool created;
	struct detpmu_writer *writer;
};

static const struct detpmu_policy *parse_policy(const char *text)
{
	if (!strcmp(text, "random"))
		return &detpmu_policy_random;
	if (!strcmp(text, "round-robin"))
		return &detpmu_policy_round_robin;
	die("there is no policy \"%s\"; use --policy random or round-robin", text);
}

static void parse(const struct command *command, struct run *run, int argc, char **argv)
{
	int option;

	while ((option = options_next(command, argc, argv, &run->options))) {
		switch (option) {
		case OPTION_SEED:
			run->slices.seed = options_range("--seed", optarg, 0, UINT64_MAX);
			run->has_seed = true;
			break;
		case OPTION_POLICY:
			run->policy = parse_policy(optarg);
			break;
		default:
			run->slices.quantum = options_range("--quantum", optarg, 1,
							    DETPMU_MAX_COUNT / 4);
		}
	}
}

/* What the file holds stays until the program has started: the writer truncates it. */
static void open_output(struct output *output)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;

	output->fd = open(output->path, flags | O_EXCL, 0666);
	output->created = output->fd >= 0;
	if (!output->created && errno == EEXIST)
		output->fd = open(output->path, flags, 0666);
	if (output->fd < 0)
		die("cannot write the schedule to %s: %s; give -o a file that you can write",
		    output->path, strerror(errno));
	if (detpmu_writer_open(output->fd, &output->writer))
		allocated(NULL);
}

static void close_output(struct output *output)
{
	struct stat file;

	detpmu_writer_close(output->writer);
	if (output->created && !fstat(output->fd, &file) && !file.st_size)
		unlink(output->path);
	if (close(output->fd))
		die("cannot write the schedule to %s: %s", output->path, strerror(errno));
}

static int schedule(struct run *run)
{
	const struct options *options = &run->options;
	struct output output = { .path = options->output };
	struct drive drive = { .options = options };
	struct detpmu_setting setting;
	int status;

	scheduled_setting(options, &setting);
	scheduled_config(options, scheduled_session(options, options->clock), &drive.config);
	if (output.path)
		open_output(&output);
	drive.config.setting = &setting;
	drive.config.record = output.writer;
	drive.config.policy = run->policy;
	drive.config.data = &run->slices;

	drive_open(&drive);
	drive_run(&drive);
	status = drive_explain(&drive);
	drive_close(&drive, status);
	if (output.path)
		close_output(&output);
	return status;
}

static int run_main(int argc, char **argv)
{
	struct run run = { .policy = &detpmu_policy_random, .slices.quantum = SCHEDULED_QUANTUM };

	parse(&run_command, &run, argc, argv);
	if (!run.has_seed && run.policy == &detpmu_policy_random)
		die("say which schedule to draw with --seed, such as --seed 1");
	return schedule(&run);
}

static int record_main(int argc, char **argv)
{
	struct run run = { .policy = &detpmu_policy_timed };

	parse(&record_command, &run, argc, argv);
	if (!run.options.output)
		die("say where to keep the schedule with -o FILE");
	return schedule(&run);
}

static const struct option run_options[] = {
	{ "seed", required_argument, NULL, OPTION_SEED },
	{ "policy", required_argument, NULL, OPTION_POLICY },
	{ "quantum", required_argument, NULL, OPTION_QUANTUM },
	{ "output", required_argument, NULL, 'o' },
	{ 0 },
};

const struct command run_command = {
	.name = "run",
	.summary = "Run a program's threads in an order that a seed decides",
	.usage = "--seed S [OPTION...] -- PROGRAM...",
	.help =
	"      --seed S        any number; the same one gives the same run\n"
	"      --policy NAME   random (the default): any other thread, for 1 to 2N ticks\n"
	"                      round-robin: each in turn, for exactly N; needs no seed\n"
	"      --quantum N     that N (default 1000000)\n"
	"  -o, --output FILE   keep the schedule in FILE\n",
	.options = run_options,
	.runs_program = true,
	.schedules = true,
	.main = run_main,
};

static const struct option record_options[] = {
	{ "quantum", required_argument, NULL, OPTION_QUANTUM },
	{ "output", required_argument, NULL, 'o' },
	{ 0 },
};

const struct command record_command = {
	.name = "record",
	.summary = "Run a program with free timing, and keep its schedule",
	.usage = "-o SCHEDULE [OPTION...] -- PROGRAM...",
	.help =
	"  -o, --output FILE   keep the schedule in FILE\n"
	"      --quantum N     end each turn after about N ticks, not on a real-time timer\n",
	.options = record_options,
	.runs_program = true,
	.schedules = true,
	.main = record_main,
};
