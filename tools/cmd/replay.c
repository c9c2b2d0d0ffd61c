// SPDX-License-Identifier: GPL-2.0
/* detpmu replay: run a schedule's command with its switches. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "replay.h"
#include "schedule.h"
#include "util.h"

static _Noreturn void exec_debugger(char **argv)
{
	char *path = path_of_helper("detpmu-debug");

	argv[0] = "detpmu replay";
	execv(path, argv);
	die_without_helper(path, errno);
}

/* Find what is wrong with the file before anything runs. */
static void check_lines(struct schedule_file *file)
{
	struct detpmu_switch change;

	while (schedule_file_next(file, &change))
		;
	schedule_file_rewind(file);
}

static void close_attempt(const struct execution *exec, const struct schedule_file *file)
{
	if (exec->config.replay != file->schedule)
		detpmu_schedule_close(exec->config.replay);
}

/* The journal keeps the switches of a schedule that can be read only once. */
static void make_attempts(struct execution *exec, const struct schedule_file *file)
{
	bool rewinds = file->start >= 0;

	if (!exec->options->has_margin && !exec->options->shares &&
	    detpmu_journal_open(rewinds ? 0 : DETPMU_JOURNAL_SWITCHES, &exec->config.journal))
		allocated(NULL);
	for (;;) {
		execution_open(exec);
		execution_run(exec);
		if (!retry_replay(exec))
			return;
		close_attempt(exec, file);
		if (rewinds)
			exec->config.replay = schedule_file_open_again(file);
	}
}

static int replay_main(int argc, char **argv)
{
	struct detpmu_slices slices = { .quantum = SCHEDULED_QUANTUM };
	struct options options = { 0 };
	struct execution exec = { .options = &options };
	struct detpmu_session *session;
	struct schedule_file file;
	const char *inputs = NULL;
	int option, status;
	char *program;

	while ((option = options_next(&replay_command, argc, argv, &options))) {
		if (option != OPTION_INPUTS)
			exec_debugger(argv);
		inputs = optarg;
	}
	schedule_file_open(&file, options.schedule);
	replaying_check_options(&options, file.setting);
	if (file.start >= 0)
		check_lines(&file);
	schedule_file_read_inputs(&file, inputs);

	session = scheduled_session(&options, file.setting->clock);
	program = replaying_begin(&options, &file);
	exec.program = program;
	replaying_configure(&exec, &file, session);
	exec.config.policy = &detpmu_policy_round_robin;
	exec.config.plan = detpmu_plan_round_robin;
	exec.config.data = &slices;
	make_attempts(&exec, &file);

	status = replaying_explain(&exec, &file);
	if (exec.outcome != DETPMU_CONFINED && !world_conclude(&options, exec.config.sandbox))
		status = STATUS_FAILED;
	execution_close(&exec, status);
	close_attempt(&exec, &file);
	detpmu_journal_close(exec.config.journal);
	detpmu_sandbox_close(exec.config.sandbox);
	schedule_file_close(&file);
	free(program);
	return status;
}

const struct command replay_command = REPLAY_COMMAND(replay_main);
