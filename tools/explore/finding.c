// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "../text.h"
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
	char *input = outcome->search->subject->input < 0 ? format("%s", "") :
							    format(" <%s.stdin", file);

	free(outcome->replay);
	free(outcome->debug);
	free(outcome->show);
	outcome->replay = format("detpmu replay %s%s", file, input);
	outcome->debug = format("detpmu replay %s --gdb %s%s", file, at, input);
	outcome->show = format("detpmu show %s --format svg >timeline.svg", file);
	free(input);
	free(file);
	free(path);
}

static bool save_as(const struct subject *subject, int fd, const char *path)
{
	char *input = format("%s.stdin", path);
	bool saved = file_save(fd, path);

	if (saved && subject->input >= 0)
		file_save(subject->input, input);
	free(input);
	return saved;
}

/* If the file that was asked for cannot be written after all, any other is better than none. */
static void save(struct outcome *outcome, int fd)
{
	const struct subject *subject = outcome->search->subject;
	const struct options *options = subject->options;
	char *at;

	if (!outcome->schedule && options->output)
		outcome->schedule = allocated(strdup(options->output));
	if (!outcome->schedule || !save_as(subject, fd, outcome->schedule)) {
		free(outcome->schedule);
		outcome->schedule = file_claim_name(options->program[0]);
		if (!outcome->schedule || !save_as(subject, fd, outcome->schedule)) {
			message("the schedule could not be saved; give -o a file that can be written");
			free(outcome->schedule);
			outcome->schedule = NULL;
			return;
		}
	}
	at = format("%" PRIu64, switch_to_debug(fd, &outcome->failure.run.legs));
	set_commands(outcome, at);
	free(at);
}

bool finding_confirm(struct outcome *outcome)
{
	struct subject *subject = outcome->search->subject;
	int fd = file_in_memory();
	bool confirmed;

	/* What has been found is worth two more runs, unless we are interrupted twice. */
	for (int tries = quit_was_signalled() ? 1 : 2; tries; tries--) {
		quit_put_off();
		confirmed = subject_record(subject, &outcome->failure.run, fd);
		if (confirmed || !quit_wanted())
			break;
	}
	if (confirmed) {
		outcome->found = true;
		save(outcome, fd);
		for (size_t i = 0; i < ARRAY_SIZE(outcome->outputs); i++) {
			struct output *output = &outcome->outputs[i];

			free(output->text);
			output->text = file_tail(subject->outputs[i], MOST_OUTPUT, &output->length,
						 &output->skipped);
		}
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

void finding_pursue(struct outcome *outcome)
{
	struct run *run = &outcome->failure.run, spare = { 0 };
	const struct run *passing;
	const struct moment *early;

	outcome->first_preemptions = legs_preemptions(&run->legs);
	outcome->shrunk = !outcome->first_preemptions;
	if (quit_was_signalled())
		return;
	passing = find_passing(outcome, &spare);
	if (outcome->first_preemptions && !quit_wanted())
		shrink_and_save(outcome);
	if (!quit_was_signalled())
		causes_find(outcome->search->subject, run, passing, &outcome->causes);
	run_free(&spare);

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
	free(outcome->schedule);
	free(outcome->replay);
	free(outcome->debug);
	free(outcome->show);
}
