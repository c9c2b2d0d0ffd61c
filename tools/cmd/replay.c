// SPDX-License-Identifier: GPL-2.0
/* detpmu replay: run a schedule's command with its switches, to the end or into gdb. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"
#include "debug.h"
#include "options.h"
#include "output.h"
#include "schedule.h"
#include "util.h"

enum {
	OPTION_GDB = OPTION_COMMAND,
	OPTION_INPUTS,
};

struct replay {
	struct detpmu_slices slices;	/* first: the built-in policy takes all of this for it */
	struct options options;
	struct schedule_file file;
	struct execution exec;

	/* Where gdb takes over: at a switch, or else at a thread's count. */
	bool debugs;
	uint64_t number;
	uint32_t thread;		/* for a switch, known once it is reached */
	uint64_t count;
};

static void parse_place(struct replay *replay, char *text)
{
	char *count = strchr(text, ':');

	replay->debugs = true;
	replay->number = 0;
	replay->count = 0;
	replay->thread = DETPMU_FIRST_THREAD;
	if (!count) {
		replay->number = options_number("--gdb", text, 0);
		return;
	}
	*count++ = '\0';
	replay->thread = options_range("--gdb's THREAD", text, DETPMU_FIRST_THREAD, INT32_MAX);
	replay->count = options_number("--gdb's COUNT", count, 0);
}

/* Find what is wrong with the file, or with the place for gdb, before anything runs. */
static void check_lines(struct replay *replay)
{
	struct schedule_file *file = &replay->file;
	struct detpmu_switch change;
	uint64_t reach = 0;

	while (schedule_file_next(file, &change)) {
		if (change.thread == replay->thread)
			reach = change.count;
	}
	if (detpmu_schedule_ending(file->schedule, NULL) != DETPMU_ENDING_CONTINUE) {
		if (replay->number > file->switches)
			die("there is no switch %" PRIu64 ", only %" PRIu64 "; see \"detpmu show\"",
			    replay->number, file->switches);
		if (replay->count > reach)
			die("thread %" PRIu32 " gets no further than %" PRIu64
			    "; see \"detpmu show\"", replay->thread, reach);
	}
	schedule_file_rewind(file);
}

static void switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	struct replay *replay = data;

	if (detpmu_sched_summary(sched)->switches == replay->number) {
		replay->thread = change->thread;
		detpmu_sched_halt(sched);
	}
}

static int debug(struct replay *replay)
{
	struct detpmu_sched *sched = replay->exec.sched;
	const struct detpmu_thread_info *info;
	struct detpmu_state chosen = { 0 };
	uint32_t thread = 0;
	uint64_t count = 0;
	int error;

	for (uint32_t n = DETPMU_FIRST_THREAD; (info = detpmu_sched_thread(sched, n)); n++) {
		if (info->standing == DETPMU_GONE)
			continue;
		gdb_adopt(detpmu_thread_state(info->handle)->pid);
		if (!thread || n == replay->thread) {
			chosen = *detpmu_thread_state(info->handle);
			thread = n;
			count = info->count;
		}
	}
	if (!thread) {
		message("the program has ended by then, so gdb was not started; choose an earlier place");
		return STATUS_FAILED;
	}
	if (thread != replay->thread)
		message("thread %" PRIu32 " has exited by then", replay->thread);

	error = detpmu_sched_hand_over(sched);
	if (error)
		die("cannot hand the program to gdb: %s", strerror(-error));
	message("thread %" PRIu32 " stands at %" PRIu64 "; what runs on from here is not scheduled",
		thread, count);
	return gdb_run(chosen.pid, chosen.tid, replay->file.is_pack);
}

static int conclude(struct replay *replay)
{
	uint32_t outcome = replay->exec.outcome;
	int status;

	if (replay->debugs && outcome == DETPMU_HALTED && !signals_told_to_end())
		return debug(replay);

	if (outcome == DETPMU_RAN_OUT) {
		struct schedule_file last = replay->file;

		last.schedule = replay->exec.config.replay;
		schedule_file_note_cut(&last);
	}
	status = execution_explain(&replay->exec);
	if (outcome == DETPMU_DIVERGED && replay->file.setting->inputs && !replay->file.inputs)
		message("if the program reads a withheld variable or anything from outside, give the schedule's .inputs file with --inputs");
	if (!replay->debugs || signals_told_to_end() || outcome == DETPMU_NOT_STARTED)
		return status;
	message("the run did not get as far as the place for --gdb; choose an earlier one");
	return STATUS_FAILED;
}

static void close_attempt(struct replay *replay)
{
	if (replay->exec.config.replay != replay->file.schedule)
		detpmu_schedule_close(replay->exec.config.replay);
}

/* The journal keeps the switches of a schedule that can be read only once. */
static void make_attempts(struct replay *replay)
{
	struct execution *exec = &replay->exec;
	bool rewinds = replay->file.start >= 0;

	if (!exec->options->has_margin && !exec->options->shares &&
	    detpmu_journal_open(rewinds ? 0 : DETPMU_JOURNAL_SWITCHES, &exec->config.journal))
		allocated(NULL);
	for (;;) {
		execution_open(exec);
		if (replay->debugs && !replay->number)
			detpmu_sched_halt_at(exec->sched, replay->thread, replay->count);
		execution_run(exec);
		if (!retry_replay(exec))
			return;
		close_attempt(replay);
		if (rewinds)
			exec->config.replay = schedule_file_open_again(&replay->file);
	}
}

static int replay_main(int argc, char **argv)
{
	struct replay replay = { .slices.quantum = SCHEDULED_QUANTUM };
	struct detpmu_policy policy = detpmu_policy_round_robin;
	struct options *options = &replay.options;
	struct schedule_file *file = &replay.file;
	struct execution *exec = &replay.exec;
	const char *inputs = NULL;
	int option, status;
	char *program;

	while ((option = options_next(&replay_command, argc, argv, options))) {
		if (option == OPTION_INPUTS)
			inputs = optarg;
		else
			parse_place(&replay, optarg);
	}
	schedule_file_open(file, options->schedule);
	replaying_check_options(options, file->setting);
	if (file->start >= 0)
		check_lines(&replay);
	schedule_file_read_inputs(file, inputs);
	if (replay.debugs)
		gdb_require();
	if (replay.number)
		policy.switched = switched;

	program = file->is_pack ? NULL : path_of_program(file->setting->argv[0],
							 environment_value(file->setting, "PATH"));
	exec->options = options;
	exec->program = program;
	exec->inputs = file->inputs;
	scheduled_config(options, scheduled_session(options, file->setting->clock), &exec->config);
	exec->config.replay = file->schedule;
	exec->config.inputs = file->stored;
	exec->config.policy = &policy;
	exec->config.data = &replay;
	if (!options->json)
		replaying_announce(file, "replaying", program);

	exec->config.sandbox = replaying_world(options, file);
	make_attempts(&replay);
	status = conclude(&replay);
	if (exec->outcome != DETPMU_CONFINED && !world_conclude(options, exec->config.sandbox))
		status = STATUS_FAILED;
	execution_close(exec, status);
	close_attempt(&replay);
	detpmu_journal_close(exec->config.journal);
	detpmu_sandbox_close(exec->config.sandbox);
	schedule_file_close(file);
	free(program);
	return status;
}

static const struct option own_options[] = {
	{ "gdb", required_argument, NULL, OPTION_GDB },
	{ "inputs", required_argument, NULL, OPTION_INPUTS },
	{ 0 },
};

const struct command replay_command = {
	.name = "replay",
	.summary = "Run a schedule's command again, with the same switches",
	.usage = "SCHEDULE [OPTION...]",
	.help =
	"      --gdb SWITCH    hold all threads at that switch and start gdb; SWITCH is a\n"
	"                      number from \"detpmu show\", 0 for the start, or THREAD:COUNT\n"
	"      --inputs FILE   read the inputs from FILE, not SCHEDULE.inputs\n",
	.options = own_options,
	.schedules = true,
	.reads_schedule = true,
	.has_world = true,
	.main = replay_main,
};
