// SPDX-License-Identifier: GPL-2.0
/* What comes before and after a schedule is run again: checks, notices, and its world. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "schedule.h"
#include "util.h"

void replaying_check_options(const struct options *options, const struct detpmu_setting *setting)
{
	if (options->clock != DETPMU_CLOCK_AUTO && options->clock != setting->clock)
		die("the schedule counts %s; leave out --clock",
		    session_clock_name(setting->clock));
	if (options->cpus && options->cpus != setting->cpus)
		die("the schedule was made with --cpus %" PRIu32 "; leave out --cpus",
		    setting->cpus);

	for (size_t i = 0; i < options->variables.count; i++) {
		if (!environment_value(setting, options->variables.at[i]))
			die("the schedule was made without %s; leave out --env, or record again",
			    options->variables.at[i]);
	}
}

static void show_name(const char *before, const char *entry)
{
	char *name = allocated(strndup(entry, strcspn(entry, "=")));

	report_text(before);
	text_report(name);
	free(name);
}

static bool has_only_filler(const struct detpmu_setting *setting)
{
	for (size_t i = 0; setting->envp[i]; i++) {
		const char *value = setting->withheld[i] ? strchr(setting->envp[i], '=') + 1 : "";

		if (value[strspn(value, "x")])
			return false;
	}
	return true;
}

static void show_withheld(const struct schedule_file *file)
{
	const struct detpmu_setting *setting = file->setting;
	const char *before = ": ";

	if (file->is_pack && has_only_filler(setting)) {
		report_text("detpmu: with filler for what the pack leaves out");
	} else {
		report_text(file->inputs ? "detpmu: with values from " :
					   "detpmu: without its inputs, so with filler for");
		text_report(file->inputs ?: "");
	}
	for (size_t i = 0; setting->envp[i]; i++) {
		if (setting->withheld[i]) {
			show_name(before, setting->envp[i]);
			before = " ";
		}
	}
	report_char('\n');
}

void replaying_announce(const struct schedule_file *file, const char *doing, const char *program)
{
	const struct detpmu_setting *setting = file->setting;
	char *command = text_command(setting->argv);

	/* Not as a message, which would cut a long one short. */
	report_open(NULL);
	report_printf("detpmu: %s: %s\n", doing, command);
	free(command);
	if (program) {
		report_text("detpmu: the program is ");
		text_report(program);
		report_char('\n');
	}

	/* A variable such as LD_PRELOAD decides what runs as much as the command does. */
	for (size_t i = 0; setting->envp[i]; i++) {
		if (!environment_withholds(setting, i) && !environment_is_usual(setting->envp[i])) {
			show_name("detpmu: with the schedule's value of ", setting->envp[i]);
			report_char('\n');
		}
	}
	if (setting->withheld)
		show_withheld(file);
	report_flush();
}

/* A stranger's schedule must not reach the real files by itself. */
static void note_shares(const struct options *options, const struct detpmu_setting *setting)
{
	static bool noted;

	for (const char *const *share = setting->shares; !noted && share && *share; share++) {
		char *quoted = text_quote(*share);

		if (!world_shares(options, *share) && !world_shares(options, "all"))
			message("the schedule was made with --share %s, which only the command line grants",
				quoted);
		free(quoted);
	}
	noted = true;
}

struct detpmu_sandbox *replaying_world(const struct options *options,
				       const struct schedule_file *file)
{
	const struct detpmu_setting *setting = file->setting;
	struct detpmu_sandbox *sandbox;

	note_shares(options, setting);
	sandbox = world_open(options, setting);
	/* A recording of version 1 saw its own file. Inputs say what a run saw. */
	if ((setting->flags & DETPMU_SETTING_PRIVATE_TMP) ||
	    (setting->version > 1 && !file->inputs))
		world_hide_schedule(sandbox, options->schedule);
	return sandbox;
}

char *replaying_begin(const struct options *options, const struct schedule_file *file)
{
	const struct detpmu_setting *setting = file->setting;
	char *program = file->is_pack ? NULL : path_of_program(setting->argv[0],
							       environment_value(setting, "PATH"));

	if (!options->json)
		replaying_announce(file, "replaying", program);
	note_shares(options, setting);
	return program;
}

void replaying_configure(struct execution *exec, const struct schedule_file *file,
			 struct detpmu_session *session)
{
	exec->inputs = file->inputs;
	scheduled_config(exec->options, session, &exec->config);
	exec->config.replay = file->schedule;
	exec->config.inputs = file->stored;
	exec->config.sandbox = replaying_world(exec->options, file);
}

int replaying_explain(const struct execution *exec, const struct schedule_file *file)
{
	int status;

	if (exec->outcome == DETPMU_RAN_OUT) {
		struct schedule_file last = *file;

		last.schedule = exec->config.replay;
		schedule_file_note_cut(&last);
	}
	status = execution_explain(exec);
	if (exec->outcome == DETPMU_DIVERGED && file->setting->inputs && !file->inputs)
		message("if the program reads a withheld variable or anything from outside, give the schedule's .inputs file with --inputs");
	return status;
}
