// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "files.h"
#include "finding.h"
#include "output.h"
#include "progress.h"
#include "quit.h"
#include "random.h"
#include "schedule.h"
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
static uint64_t switch_to_debug(int fd, const struct slices *slices)
{
	struct detpmu_schedule *schedule = NULL;
	const struct slice *first = NULL;
	struct detpmu_switch change;
	uint64_t number = 0;
	bool hit = false;

	list_for_each(slice, slices) {
		if (!first && slice_is_preempted(slice))
			first = slice;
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
static void set_commands(struct result *result, const char *at)
{
	char *path = format("%s%s", *result->schedule == '-' ? "./" : "", result->schedule);
	char *file = text_quote(path);
	char *copy = result->search->subject->input < 0 ? NULL :
							   outfile_companion(path, STDIN_SUFFIX);
	char *quoted = copy ? text_quote(copy) : NULL;
	char *shares = world_options(result->search->subject->options);
	char *input = format("%s%s%s", shares, copy ? " <" : "", quoted ?: "");

	free(result->replay);
	free(result->debug);
	free(result->show);
	result->replay = format("detpmu replay %s%s", file, input);
	result->debug = format("detpmu replay %s --gdb %s%s", file, at, input);
	result->show = format("detpmu show %s --format svg >timeline.svg", file);
	free(input);
	free(shares);
	free(quoted);
	free(copy);
	free(file);
	free(path);
}

/* The schedule comes last, so that whoever sees it finds the others there. */
static bool save_as(const struct subject *subject, const struct recording *recording,
		    const char *path)
{
	char *inputs = scheduled_companion(path, INPUTS_SUFFIX);
	char *input = subject->input >= 0 ? scheduled_companion(path, STDIN_SUFFIX) : NULL;
	struct file_copy files[3], *file = files;
	bool saved;

	if (inputs)
		*file++ = (struct file_copy){ .fd = recording->inputs, inputs, OUTFILE_PRIVATE };
	if (input)
		*file++ = (struct file_copy){ .fd = subject->input, input, OUTFILE_PRIVATE };
	*file++ = (struct file_copy){ .fd = recording->schedule, path,
				      scheduled_file_flags(subject->options) };
	saved = files_save(files, file - files);
	free(inputs);
	free(input);
	return saved;
}

static char *save_anywhere(const struct subject *subject, const struct recording *recording)
{
	const struct options *options = subject->options;

	for (int in_tmp = 0; in_tmp < 2; in_tmp++) {
		char *path = file_claim_name(options->program[0], in_tmp,
					     scheduled_file_flags(options));

		if (path && save_as(subject, recording, path))
			return path;
		if (path)
			unlink(path);
		free(path);
	}
	return NULL;
}

static void forget_files(struct result *result)
{
	char **texts[] = { &result->schedule, &result->replay, &result->debug, &result->show };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		free(*texts[i]);
		*texts[i] = NULL;
	}
}

/* If the file that was asked for cannot be written after all, any other is better than none. */
static void save(struct result *result, const struct recording *recording)
{
	const struct subject *subject = result->search->subject;
	const char *wanted = result->schedule ?: subject->options->output;
	char *path, *at;

	path = wanted && save_as(subject, recording, wanted) ? allocated(strdup(wanted)) :
								save_anywhere(subject, recording);
	if (!path && result->schedule)
		message("the shrunk schedule could not be saved; %s has the failure as it was found",
			result->schedule);
	else if (!path)
		message("the schedule could not be saved; give -o a file that can be written");
	forget_files(result);
	result->schedule = path;
	if (!path)
		return;
	world_hide_schedule(subject->sandbox, path);
	at = format("%" PRIu64, switch_to_debug(recording->schedule, &result->failure.run.slices));
	set_commands(result, at);
	free(at);
}

/* A pipe can take only one schedule, so it gets the last. */
static struct recording unsent = { -1, -1 };

static void close_recording(struct recording *recording)
{
	close(recording->schedule);
	close(recording->inputs);
	*recording = (struct recording){ -1, -1 };
}

static void save_or_hold(struct result *result, const struct recording *recording)
{
	const char *path = result->search->subject->options->output;

	if (!path || !outfile_is_stream(path)) {
		save(result, recording);
		return;
	}
	close_recording(&unsent);
	unsent.schedule = file_reopen(recording->schedule, O_RDONLY);
	unsent.inputs = file_reopen(recording->inputs, O_RDONLY);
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

bool finding_confirm(struct result *result)
{
	struct subject *subject = result->search->subject;
	struct recording recording = { file_in_memory(), file_in_memory() };
	bool confirmed;

	/* What has been found is worth two more runs, unless we are interrupted twice. */
	for (int tries = quit_signal() ? 1 : 2; tries; tries--) {
		quit_put_off();
		confirmed = subject_record(subject, &result->failure.run, &recording);
		if (confirmed || !quit_wanted())
			break;
	}
	if (confirmed) {
		result->found = true;
		save_or_hold(result, &recording);
		for (size_t i = 0; i < ARRAY_SIZE(result->outputs); i++)
			keep_output(subject, subject->outputs[i], &result->outputs[i]);
	}
	close_recording(&recording);
	return confirmed;
}

/* Returns a run that passed, which may be @spare, or NULL. */
static const struct run *find_passing(struct result *result, struct run *spare)
{
	unsigned int most = result->failure.run.verdict == VERDICT_BUDGET ? NR_BASES : ALWAYS;
	struct search *search = result->search;

	for (unsigned int i = 0; i < most && !quit_wanted(); i++) {
		struct run *run = i < NR_BASES ? &search->bases[i].run : spare;
		struct plan plan = { 0 };

		progress("detpmu: the first run fails; looking for a schedule that passes");
		if (run == spare) {
			run_free(spare);
			random_plan(search, mix(search->seed, i), &plan);
			subject_run(search->subject, &plan, NULL, spare);
			plan_free(&plan);
		} else if (run->verdict == VERDICT_VOID) {
			search_run_base(search, i);
		}
		if (run->verdict == VERDICT_PASS)
			return run;
		if (!i && result->sequential)
			most = 1;
	}
	result->always = quit_wanted() ? 0 : most;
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
		 slices_preemptions(&run.slices) < slices_preemptions(&best->slices);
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
		if (race->point->tier > TIER_CALL)
			continue;
		if (!left-- || quit_wanted())
			break;
		if (is_better(search, race, true, best) ||
		    (best->verdict == VERDICT_DEADLOCK && is_better(search, race, false, best)))
			return true;
	}
	return false;
}

static void shrink_and_save(struct result *result)
{
	struct run *run = &result->failure.run;
	struct run first = { .verdict = run->verdict, .code = run->code };

	list_append(&first.slices, &run->slices, run->slices.count);
	result->shrunk = shrink(result->search->subject, run);
	if (slices_preemptions(&run->slices) > 1 && find_single(result->search, run))
		result->shrunk = shrink(result->search->subject, run);
	if (finding_confirm(result)) {
		run_free(&first);
		return;
	}
	result->shrunk = false;
	run_free(run);
	*run = first;
}

static void shrink_and_explain(struct result *result)
{
	struct run *run = &result->failure.run, spare = { 0 };
	const struct run *passing;

	result->first_preemptions = slices_preemptions(&run->slices);
	result->shrunk = !result->first_preemptions;
	if (quit_signal())
		return;
	passing = find_passing(result, &spare);
	if (result->first_preemptions && !quit_wanted())
		shrink_and_save(result);
	if (!quit_signal())
		causes_find(result->search->subject, run, passing, &result->causes);
	run_free(&spare);
}

void finding_pursue(struct result *result)
{
	const struct run *run = &result->failure.run;
	const struct moment *early;

	shrink_and_explain(result);
	if (unsent.schedule >= 0)
		save(result, &unsent);
	close_recording(&unsent);

	early = result->causes.count ? &result->causes.at->moments[MOMENT_HAD_DONE] : NULL;
	if (early && result->schedule && !slices_preemptions(&run->slices)) {
		char *at = format("%" PRIu32 ":%" PRIu64, early->thread, early->count);

		set_commands(result, at);
		free(at);
	}
}

void finding_free(struct result *result)
{
	run_free(&result->failure.run);
	causes_free(&result->causes);
	for (size_t i = 0; i < ARRAY_SIZE(result->outputs); i++)
		free(result->outputs[i].text);
	forget_files(result);
}
