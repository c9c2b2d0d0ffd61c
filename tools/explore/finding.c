// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "files.h"
#include "finding.h"
#include "like.h"
#include "origin.h"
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

/* The option that has a replay of the origin find its inputs, or nothing. */
static char *inputs_option(const struct schedule_file *file)
{
	char *usual = path_with_suffix(file->path, INPUTS_SUFFIX), *quoted = NULL, *option;

	if (file->inputs && strcmp(file->inputs, usual) != 0 &&
	    strcmp(file->inputs, file->path) != 0)
		quoted = text_quote(file->inputs);
	option = format("%s%s", quoted ? " --inputs " : "", quoted ?: "");
	free(quoted);
	free(usual);
	return option;
}

/* For the file @name. @at is what --gdb is given. */
static void set_commands(struct result *result, const char *name, const char *at)
{
	const struct subject *subject = result->search->subject;
	const struct schedule_file *original = result->is_original ? &subject->origin->file : NULL;
	char *path = format("%s%s", *name == '-' ? "./" : "", name);
	char *file = text_quote(path);
	char *copy = subject->input < 0 ? NULL :
		     outfile_companion(result->schedule && original ? result->schedule : path,
				       STDIN_SUFFIX);
	char *quoted = copy && !access(copy, F_OK) ? text_quote(copy) : NULL;
	char *shares = world_options(subject->options);
	char *inputs = original ? inputs_option(original) : NULL;
	char *input = format("%s%s%s%s", inputs ?: "", shares, quoted ? " <" : "", quoted ?: "");

	free(result->replay);
	free(result->debug);
	free(result->show);
	result->replay = format("detpmu replay %s%s", file, input);
	result->debug = format("detpmu replay %s --gdb %s%s", file, at, input);
	result->show = format("detpmu show %s --format svg >timeline.svg", file);
	free(inputs);
	free(input);
	free(shares);
	free(quoted);
	free(copy);
	free(file);
	free(path);
}

/* A copy is no more open than its original. */
static unsigned int file_flags(const struct subject *subject)
{
	if (subject->origin && subject->origin->is_private)
		return OUTFILE_PRIVATE;
	return scheduled_file_flags(subject->options);
}

/* The schedule comes last, so that whoever sees it finds the others there. */
static bool save_as(const struct subject *subject, const struct recording *recording,
		    const char *path)
{
	char *inputs = subject->setting.inputs ? scheduled_companion(path, INPUTS_SUFFIX) : NULL;
	char *input = subject->input >= 0 ? scheduled_companion(path, STDIN_SUFFIX) : NULL;
	struct file_copy files[3], *file = files;
	bool saved;

	if (inputs)
		*file++ = (struct file_copy){ .fd = recording->inputs, inputs, OUTFILE_PRIVATE };
	if (input)
		*file++ = (struct file_copy){ .fd = subject->input, input, OUTFILE_PRIVATE };
	*file++ = (struct file_copy){ .fd = recording->schedule, path, file_flags(subject) };
	saved = files_save(files, file - files);
	free(inputs);
	free(input);
	return saved;
}

/* What a file is named after, for the caller to free. */
static char *stem_of(const struct subject *subject)
{
	const char *name, *dot;

	if (!subject->origin)
		return allocated(strdup(subject->options->program[0]));
	name = basename(subject->origin->file.path);
	dot = strrchr(name, '.');
	if (!dot || (strcmp(dot, ".schedule") != 0 && strcmp(dot, ".pack") != 0))
		dot = strchr(name, '\0');
	return format("%.*s.shrunk", (int)(dot - name), name);
}

static char *save_anywhere(const struct subject *subject, const struct recording *recording)
{
	char *stem = stem_of(subject), *path = NULL;

	for (int in_tmp = 0; !path && in_tmp < 2; in_tmp++) {
		path = file_claim_name(stem, in_tmp, file_flags(subject));
		if (path && !save_as(subject, recording, path)) {
			unlink(path);
			free(path);
			path = NULL;
		}
	}
	free(stem);
	return path;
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
static void save(struct result *result)
{
	const struct recording *recording = &result->recording;
	const struct subject *subject = result->search->subject;
	const char *wanted = result->schedule ?: subject->options->output;
	char *path;

	path = wanted && save_as(subject, recording, wanted) ? allocated(strdup(wanted)) :
								save_anywhere(subject, recording);
	if (!path && result->schedule)
		message("the shrunk schedule could not be saved; %s has the failure as it was found",
			result->schedule);
	else if (!path)
		message("the schedule could not be saved; give -o a file that can be written");
	forget_files(result);
	result->schedule = path;
	if (path)
		world_hide_schedule(subject->sandbox, path);
}

/* A pipe can take only one schedule, so it gets the last. An origin is safe as it is. */
static bool saves_at_once(const struct subject *subject)
{
	const char *path = subject->options->output;

	return !subject->origin && (!path || !outfile_is_stream(path));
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

static void keep_outputs(struct result *result)
{
	const struct subject *subject = result->search->subject;

	for (size_t i = 0; i < ARRAY_SIZE(result->outputs); i++)
		keep_output(subject, subject->outputs[i], &result->outputs[i]);
}

static bool record(struct result *result)
{
	struct recording recording = { file_in_memory(), file_in_memory() };
	bool confirmed;

	progress("detpmu: recording and replaying a failure");
	/* What has been found is worth two more runs, unless we are interrupted twice. */
	for (int tries = quit_signal() ? 1 : 2; tries; tries--) {
		quit_put_off();
		confirmed = subject_record(result->search->subject, &result->failure.run,
					   &recording);
		if (confirmed || !quit_wanted())
			break;
	}
	if (!confirmed) {
		recording_close(&recording);
		return false;
	}
	if (result->recorded)
		recording_close(&result->recording);
	result->recording = recording;
	result->recorded = true;
	keep_outputs(result);
	return true;
}

bool finding_confirm(struct result *result)
{
	if (!record(result))
		return false;
	result->found = true;
	if (saves_at_once(result->search->subject))
		save(result);
	return true;
}

void finding_adopt(struct result *result)
{
	result->found = true;
	result->is_original = true;
	keep_outputs(result);
}

/* Returns a run that passed, which may be @spare, or NULL. */
static const struct run *find_passing(struct result *result, struct run *spare)
{
	unsigned int most = result->failure.run.verdict == VERDICT_BUDGET ? NR_BASES : ALWAYS;
	struct search *search = result->search;
	bool all_fail = true;

	for (unsigned int i = 0; i < most && !quit_wanted(); i++) {
		struct run *run = i < NR_BASES ? &search->bases[i].run : spare;
		struct plan plan = { 0 };

		if (i)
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
		all_fail &= run_failed(run);
		if (!i && result->sequential)
			most = 1;
	}
	result->always = quit_wanted() || !all_fail ? 0 : most;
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
static bool find_single(struct search *search, struct run *best)
{
	unsigned int left = MOST_SINGLES;

	for (unsigned int i = 0; !search->prepared && i < NR_BASES; i++) {
		if (search->bases[i].run.verdict == VERDICT_VOID)
			search_run_base(search, i);
	}
	if (!search->prepared)
		search_prepare(search);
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

static void shrink_and_confirm(struct result *result)
{
	struct run *run = &result->failure.run, first = run_copy(run);
	/* The finding that it is like has been through that search. */
	size_t fewest = MAX(result->like ? result->like->course.places.count : 0, 1);
	bool same;

	result->shrunk = shrink(result->search->subject, run);
	if (slices_preemptions(&run->slices) > fewest && find_single(result->search, run))
		result->shrunk = shrink(result->search->subject, run);
	same = slices_are_same(&run->slices, &first.slices);
	if (same || finding_confirm(result)) {
		result->is_original &= same;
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
	struct subject *subject = result->search->subject;
	const struct run *passing;

	result->first_preemptions = slices_preemptions(&run->slices);
	result->shrunk = !result->first_preemptions;
	if (quit_signal())
		return;
	passing = find_passing(result, &spare);
	if (result->first_preemptions && !quit_wanted())
		shrink_and_confirm(result);
	if (!quit_signal())
		causes_find(subject, run, passing, &result->causes);
	if (!quit_signal())
		locate_preemptions(subject, run, MOST_CAUSES, &result->places);
	run_free(&spare);
}

/* An original needs a copy only to have notes that it lacks. */
static bool needs_copy(const struct result *result, const struct symptom *symptom)
{
	const struct subject *subject = result->search->subject;
	const struct course *course = &subject->origin->course;

	return subject->options->output || result->places.count > course->places.count ||
	       course->symptom.verdict != symptom->verdict;
}

static void annotate_and_save(struct result *result)
{
	struct symptom symptom = result_symptom(result);
	int annotated;

	if (result->is_original && (quit_signal() || !needs_copy(result, &symptom)))
		return;
	if (result->is_original && !record(result)) {
		message("no copy was saved, since it would not replay");
		return;
	}
	annotated = file_in_memory();
	course_annotate(result->recording.schedule, annotated, &result->failure.run,
			&result->places, &symptom);
	close(result->recording.schedule);
	result->recording.schedule = annotated;
	save(result);
}

static void pursue(struct result *result)
{
	const struct subject *subject = result->search->subject;
	const struct slices *slices = &result->failure.run.slices;
	const struct moment *early;
	const char *name;
	char *at;

	shrink_and_explain(result);
	annotate_and_save(result);
	name = result->is_original ? subject->origin->file.path : result->schedule;
	if (!name)
		return;

	early = result->causes.count ? &result->causes.at->moments[MOMENT_HAD_DONE] : NULL;
	if (early && !slices_preemptions(slices))
		at = format("%" PRIu32 ":%" PRIu64, early->thread, early->count);
	else
		at = format("%" PRIu64, switch_to_debug(result->is_original ?
							subject->origin->file.fd :
							result->recording.schedule, slices));
	set_commands(result, name, at);
	free(at);
}

/* The last run was for the explanation, and may have passed. */
static void keep_files(const struct result *result)
{
	struct subject *subject = result->search->subject;
	struct run again;

	subject_repeat(subject, &result->failure.run, NULL, &again);
	run_free(&again);
	world_conclude(subject->options, subject->sandbox);
}

int finding_conclude(struct result *result)
{
	const struct subject *subject = result->search->subject;
	int status;

	result->out_of_time = quit_wanted() && !quit_signal();
	if (result->found)
		pursue(result);
	else
		result->search_ns = progress_elapsed_ns();
	progress_clear();
	losses_add(&result->tally.losses, &subject->losses);
	status = result_judge(result);

	quit_after(0);
	quit_put_off();
	if (result->found && subject->options->keep)
		keep_files(result);
	status = result_report(result, status);
	for (unsigned int i = 0; i < result->nr_reasons; i++) {
		message("%s", result->reasons[i]);
		free(result->reasons[i]);
	}
	return status;
}

void finding_free(struct result *result)
{
	run_free(&result->failure.run);
	causes_free(&result->causes);
	shard_identity_free(&result->identity);
	list_free(&result->places);
	if (result->recorded)
		recording_close(&result->recording);
	for (size_t i = 0; i < ARRAY_SIZE(result->outputs); i++)
		free(result->outputs[i].text);
	forget_files(result);
}
