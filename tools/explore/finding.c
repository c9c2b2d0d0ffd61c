// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "../environment.h"
#include "../schedule-file.h"
#include "../scheduled.h"
#include "../text.h"
#include "../world.h"
#include "chance.h"
#include "files.h"
#include "finding.h"
#include "progress.h"
#include "quit.h"
#include "shrink.h"
#include "table.h"

#define MOST_OUTPUT	65536
/* So many schedules have to fail before we say that all do. */
#define ALWAYS		32
#define MOST_SINGLES	64

static PRINTF(1, 2) char *format(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	if (vasprintf(&text, pattern, arguments) < 0)
		die("out of memory");
	va_end(arguments);
	return text;
}

/* The number of the switch that is the first preemption, or else of the last but one. */
static uint64_t switch_to_debug(int fd, const struct legs *legs)
{
	struct detpmu_schedule *schedule = NULL;
	const struct leg *first = NULL;
	struct detpmu_switch change;
	uint64_t number = 0;
	bool hit = false;

	list_for_each(leg, legs) {
		if (!first && leg_is_preempted(leg))
			first = leg;
	}
	if (!lseek(fd, 0, SEEK_SET) && !detpmu_schedule_open(fd, &schedule)) {
		while (!hit && detpmu_schedule_next(schedule, &change) > 0) {
			number++;
			hit = first && change.thread == first->thread && change.count == first->to;
		}
	}
	detpmu_schedule_close(schedule);
	return hit || !number ? number : number - 1;
}

/* @at is what --gdb is given. */
static void set_commands(struct outcome *outcome, const char *at)
{
	char *path = format("%s%s", *outcome->schedule == '-' ? "./" : "", outcome->schedule);
	char *file = text_quote(path);
	char *copy = outcome->search->subject->input < 0 ? NULL :
							   outfile_companion(path, STDIN_SUFFIX);
	char *quoted = copy ? text_quote(copy) : NULL;
	char *shares = world_options(outcome->search->subject->options);
	char *input = format("%s%s%s", shares, copy ? " <" : "", quoted ?: "");

	free(outcome->replay);
	free(outcome->debug);
	free(outcome->show);
	outcome->replay = format("detpmu replay %s%s", file, input);
	outcome->debug = format("detpmu replay %s --gdb %s%s", file, at, input);
	outcome->show = format("detpmu show %s --format svg >timeline.svg", file);
	free(input);
	free(shares);
	free(quoted);
	free(copy);
	free(file);
	free(path);
}

/* The schedule comes last, so that whoever sees it finds the others there. */
static bool save_as(const struct subject *subject, int fd, const char *path)
{
	const struct detpmu_setting *setting = &subject->setting;
	char *inputs = setting->inputs ? scheduled_companion(path, INPUTS_SUFFIX) : NULL;
	char *input = subject->input >= 0 ? scheduled_companion(path, STDIN_SUFFIX) : NULL;
	int values = file_in_memory();
	struct file_copy files[3], *file = files;
	bool saved;

	if (inputs)
		*file++ = (struct file_copy){ .fd = values, inputs, OUTFILE_PRIVATE };
	if (input)
		*file++ = (struct file_copy){ .fd = subject->input, input, OUTFILE_PRIVATE };
	*file++ = (struct file_copy){ .fd = fd, path, scheduled_file_flags(subject->options) };
	saved = !(inputs && detpmu_inputs_write(values, setting)) &&
		files_save(files, file - files);
	close(values);
	free(inputs);
	free(input);
	return saved;
}

static char *save_anywhere(const struct subject *subject, int fd)
{
	const struct options *options = subject->options;

	for (int in_tmp = 0; in_tmp < 2; in_tmp++) {
		char *path = file_claim_name(options->program[0], in_tmp,
					     scheduled_file_flags(options));

		if (path && save_as(subject, fd, path))
			return path;
		if (path)
			unlink(path);
		free(path);
	}
	return NULL;
}

static void forget_files(struct outcome *outcome)
{
	char **texts[] = { &outcome->schedule, &outcome->replay, &outcome->debug, &outcome->show };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		free(*texts[i]);
		*texts[i] = NULL;
	}
}

/* If the file that was asked for cannot be written after all, any other is better than none. */
static void save(struct outcome *outcome, int fd)
{
	const struct subject *subject = outcome->search->subject;
	const char *wanted = outcome->schedule ?: subject->options->output;
	char *path, *at;

	path = wanted && save_as(subject, fd, wanted) ? allocated(strdup(wanted)) :
							 save_anywhere(subject, fd);
	if (!path && outcome->schedule)
		message("the shrunk schedule could not be saved; %s has the failure as it was found",
			outcome->schedule);
	else if (!path)
		message("the schedule could not be saved; give -o a file that can be written");
	forget_files(outcome);
	outcome->schedule = path;
	if (!path)
		return;
	world_hide_schedule(subject->sandbox, path);
	at = format("%" PRIu64, switch_to_debug(fd, &outcome->failure.run.legs));
	set_commands(outcome, at);
	free(at);
}

/* A pipe can take only one schedule, so it gets the last. */
static int unsent = -1;

static void save_or_hold(struct outcome *outcome, int fd)
{
	const char *path = outcome->search->subject->options->output;

	if (!path || !outfile_is_stream(path)) {
		save(outcome, fd);
		return;
	}
	if (unsent >= 0)
		close(unsent);
	unsent = file_reopen(fd, O_RDONLY);
}

/* A value that the cut goes through has to be seen whole. */
static void keep_output(const struct subject *subject, int fd, struct output *output)
{
	size_t longest = 0, start;
	char *text;

	for (char *const *entry = subject->setting.envp; *entry; entry++)
		longest = MAX(longest, strlen(*entry));
	text = file_tail(fd, MOST_OUTPUT + longest, &output->length, &output->skipped);
	start = output->length - MIN(output->length, MOST_OUTPUT);
	output->skipped += start;
	free(output->text);
	output->text = environment_mask(&subject->setting, text, start, &output->length);
	free(text);
}

bool finding_confirm(struct outcome *outcome)
{
	struct subject *subject = outcome->search->subject;
	int fd = file_in_memory();
	bool confirmed;

	/* What has been found is worth two more runs, unless we are interrupted twice. */
	for (int tries = quit_signal() ? 1 : 2; tries; tries--) {
		quit_put_off();
		confirmed = subject_record(subject, &outcome->failure.run, fd);
		if (confirmed || !quit_wanted())
			break;
	}
	if (confirmed) {
		outcome->found = true;
		save_or_hold(outcome, fd);
		for (size_t i = 0; i < ARRAY_SIZE(outcome->outputs); i++)
			keep_output(subject, subject->outputs[i], &outcome->outputs[i]);
	}
	close(fd);
	return confirmed;
}

/* Returns a run that passed, which may be @spare, or NULL. */
static const struct run *find_passing(struct outcome *outcome, struct run *spare)
{
	unsigned int most = outcome->failure.run.verdict == VERDICT_BUDGET ? NR_BASES : ALWAYS;
	struct search *search = outcome->search;

	for (unsigned int i = 0; i < most && !quit_wanted(); i++) {
		struct run *run = i < NR_BASES ? &search->bases[i].run : spare;
		struct plan plan = { 0 };

		progress("detpmu: the first run fails; looking for a schedule that passes");
		if (run == spare) {
			run_free(spare);
			chance_plan(search, mix(search->seed, i), &plan);
			subject_run(search->subject, &plan, NULL, spare);
			plan_free(&plan);
		} else if (run->verdict == VERDICT_VOID) {
			search_run_base(search, i);
		}
		if (run->verdict == VERDICT_PASS)
			return run;
		if (!i && outcome->sequential)
			most = 1;
	}
	outcome->always = quit_wanted() ? 0 : most;
	return NULL;
}

static bool is_better(const struct search *search, const struct base_point *race, bool to_rival,
		      struct run *best)
{
	struct point point = *race->point;
	struct plan plan;
	struct run run;
	bool better;

	progress("detpmu: looking for a failure with one preemption");
	point.rival = to_rival ? point.rival : 0;
	profile_branch(race->base, &point, &plan);
	subject_run(search->subject, &plan, NULL, &run);
	plan_free(&plan);
	better = runs_end_alike(&run, best) &&
		 legs_preemptions(&run.legs) < legs_preemptions(&best->legs);
	run_free(better ? best : &run);
	if (better)
		*best = run;
	return better;
}

/*
 * Shrinking can stick where one preemption would do, with the threads in quite another order.
 * Where they block one behind another, that is the base's own order, and not the rival first.
 */
static bool find_single(const struct search *search, struct run *best)
{
	unsigned int left = MOST_SINGLES;

	list_for_each(race, &search->races) {
		if (race->point->doubt > DOUBT_CALL)
			continue;
		if (!left-- || quit_wanted())
			break;
		if (is_better(search, race, true, best) ||
		    (best->verdict == VERDICT_DEADLOCK && is_better(search, race, false, best)))
			return true;
	}
	return false;
}

static void shrink_and_save(struct outcome *outcome)
{
	struct run *run = &outcome->failure.run;
	struct run first = { .verdict = run->verdict, .code = run->code };

	list_append(&first.legs, &run->legs, run->legs.count);
	outcome->shrunk = shrink(outcome->search->subject, run);
	if (legs_preemptions(&run->legs) > 1 && find_single(outcome->search, run))
		outcome->shrunk = shrink(outcome->search->subject, run);
	if (finding_confirm(outcome)) {
		run_free(&first);
		return;
	}
	outcome->shrunk = false;
	run_free(run);
	*run = first;
}

static void shrink_and_explain(struct outcome *outcome)
{
	struct run *run = &outcome->failure.run, spare = { 0 };
	const struct run *passing;

	outcome->first_preemptions = legs_preemptions(&run->legs);
	outcome->shrunk = !outcome->first_preemptions;
	if (quit_signal())
		return;
	passing = find_passing(outcome, &spare);
	if (outcome->first_preemptions && !quit_wanted())
		shrink_and_save(outcome);
	if (!quit_signal())
		causes_find(outcome->search->subject, run, passing, &outcome->causes);
	run_free(&spare);
}

void finding_pursue(struct outcome *outcome)
{
	const struct run *run = &outcome->failure.run;
	const struct moment *early;

	shrink_and_explain(outcome);
	if (unsent >= 0) {
		save(outcome, unsent);
		close(unsent);
		unsent = -1;
	}

	early = outcome->causes.count ? &outcome->causes.at->moments[MOMENT_HAD_DONE] : NULL;
	if (early && outcome->schedule && !legs_preemptions(&run->legs)) {
		char *at = format("%" PRIu32 ":%" PRIu64, early->thread, early->count);

		set_commands(outcome, at);
		free(at);
	}
}

void finding_free(struct outcome *outcome)
{
	run_free(&outcome->failure.run);
	causes_free(&outcome->causes);
	for (size_t i = 0; i < ARRAY_SIZE(outcome->outputs); i++)
		free(outcome->outputs[i].text);
	forget_files(outcome);
}
