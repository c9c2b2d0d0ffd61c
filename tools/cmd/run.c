// SPDX-License-Identifier: GPL-2.0
/* detpmu run and detpmu record: schedule a program by a policy, and keep the schedule. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "schedule.h"
#include "util.h"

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

struct recording {
	const char *path;
	char *inputs_path;	/* NULL if none are kept */
	struct outfile schedule, inputs;
	struct detpmu_writer *writer;
	struct detpmu_inputs *inputs_writer;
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

static void check_write(int error, const char *what, const char *path)
{
	if (error)
		die("cannot write the %s to %s: %s; give -o a file that you can write", what, path,
		    strerror(-error));
}

static void open_recording(struct recording *recording, const struct options *options,
			   const struct detpmu_setting *setting)
{
	const char *path = recording->path;
	struct outfile *inputs = &recording->inputs;

	check_write(outfile_open(&recording->schedule, path, scheduled_file_flags(options)),
		    "schedule", path);
	check_write(detpmu_writer_open(recording->schedule.fd, &recording->writer), "schedule",
		    path);

	recording->inputs_path = scheduled_companion(path, INPUTS_SUFFIX);
	path = recording->inputs_path;
	if (!path)
		return;
	/* So that a limit on the size of files gives an error. */
	signals_catch();
	check_write(outfile_open(inputs, path, OUTFILE_PRIVATE | OUTFILE_WHOLE) ?:
		    detpmu_inputs_create(inputs->fd, setting, &recording->inputs_writer),
		    "inputs", path);
}

static void commit_recording(struct recording *recording)
{
	if (recording->inputs_path)
		check_write(outfile_commit(&recording->inputs), "inputs", recording->inputs_path);
	check_write(outfile_commit(&recording->schedule), "schedule", recording->path);
}

static void close_recording(struct recording *recording)
{
	detpmu_writer_close(recording->writer);
	detpmu_inputs_close(recording->inputs_writer);
	if (recording->inputs_path)
		check_write(outfile_close(&recording->inputs), "inputs", recording->inputs_path);
	check_write(outfile_close(&recording->schedule), "schedule", recording->path);
	free(recording->inputs_path);
}

/* No two recordings are alike, so the inputs of one are of no use to another. */
static void enter_real_world(struct detpmu_setting *setting)
{
	static char word[sizeof("0123456789abcdef")];
	uint64_t number = 0;

	if (getentropy(&number, sizeof(number)))
		die("cannot get random bytes: %s", strerror(errno));
	snprintf(word, sizeof(word), "%016jx", (uintmax_t)number);
	setting->inputs = word;
	setting->flags |= DETPMU_SETTING_REAL_WORLD;
}

static int schedule(struct run *run)
{
	const struct options *options = &run->options;
	struct recording recording = { .path = options->output };
	struct execution exec = { .options = options };
	struct detpmu_setting setting;
	int status;

	scheduled_setting(options, &setting);
	if (run->policy == &detpmu_policy_timed)
		enter_real_world(&setting);
	scheduled_config(options, scheduled_session(options, options->clock), &exec.config);
	if (recording.path)
		open_recording(&recording, options, &setting);
	exec.config.setting = &setting;
	exec.config.record = recording.writer;
	exec.config.record_inputs = recording.inputs_writer;
	exec.config.policy = run->policy;
	if (run->policy != &detpmu_policy_timed)
		exec.config.plan = run->policy == &detpmu_policy_random ? detpmu_plan_random :
									  detpmu_plan_round_robin;
	exec.config.data = &run->slices;

	execution_open(&exec);
	/* There is no message unless the start has failed. */
	if (recording.path && !*detpmu_sched_message(exec.sched))
		commit_recording(&recording);
	execution_run(&exec);
	status = execution_explain(&exec);
	execution_close(&exec, status);
	if (recording.path)
		close_recording(&recording);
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
