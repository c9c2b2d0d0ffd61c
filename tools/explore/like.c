// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/param.h>

#include "like.h"
#include "progress.h"
#include "quit.h"
#include "table.h"

#define MOST_RUNS	16
#define MOST_NEIGHBOURS	MOST_RUNS

/* Where one preemption may go, once those before it have been placed. */
struct choices {
	bool known;
	struct slices slices;	/* of the run in which it is left out */
	struct places places;
};

struct trial {
	struct like *like;
	struct subject *subject;
	uint64_t most, made;
	/* For each place, with those before it at their likeliest. */
	struct choices *likeliest;
	struct run *failure;
	bool same;
};

void like_open(struct like *like, const char *path)
{
	struct schedule_file file;

	*like = (struct like){ .path = path };
	schedule_file_open(&file, path);
	course_read(&like->course, &file);
	like->cpus = file.setting->cpus;
	like->had_input = file.setting->stdio[0] == DETPMU_STDIO_FILE;
	if (like->course.symptom.verdict == VERDICT_PASS)
		die("%s does not fail; give --like a schedule that does", file.path);
	if (like->course.symptom.verdict == VERDICT_VOID)
		die("%s does not say how the program fails; give --like the copy that detpmu explain makes of it",
		    file.path);
	schedule_file_close(&file);
	like->sightings = allocated(calloc(like->course.places.count + 1, sizeof(struct sighting)));
}

void like_close(struct like *like)
{
	course_free(&like->course);
	free(like->sightings);
}

bool like_resembles(const struct like *like, const struct run *run)
{
	const struct symptom *symptom = &like->course.symptom;

	return run->verdict == symptom->verdict && run->code == symptom->code &&
	       (!*symptom->assertion || run->mark == mix_text(symptom->assertion));
}

static bool may_go_on(const struct trial *trial)
{
	return !trial->same && trial->made < trial->most && !quit_wanted() &&
	       !subject_is_hopeless(trial->subject);
}

/* Add the schedule's slices from @first on, with their preemptions only if @counts. */
static void add_rest(struct plan *plan, const struct course *course, size_t first, bool counts)
{
	for (size_t i = first; i < course->slices.count; i++) {
		const struct slice *slice = &course->slices.at[i];

		list_add(&plan->slices, {
			.thread = slice->thread,
			.until = counts ? slice->until : DETPMU_FOREVER,
		});
	}
}

static void try_plan(struct trial *trial, const struct plan *plan, struct run *run)
{
	struct like *like = trial->like;

	trial->made++;
	progress("detpmu: run %ju, like the schedule", (uintmax_t)trial->made);
	subject_run(trial->subject, plan, NULL, run);
	like->runs += run->verdict != VERDICT_VOID;
	like->passed += run->verdict == VERDICT_PASS;
	if (!run_failed(run))
		return;
	trial->same = like_resembles(like, run);
	if (trial->same || !run_failed(trial->failure)) {
		run_free(trial->failure);
		*trial->failure = run_copy(run);
	}
}

/* @plan has the preemptions before place number @n. One that has been seen once is reached. */
static void find_choices(struct trial *trial, const struct plan *plan, size_t n,
			 struct choices *choices)
{
	struct sighting *sighting = &trial->like->sightings[n];
	size_t first = 0;
	enum reached reached;
	struct place now;
	struct run run;

	try_plan(trial, plan, &run);
	for (size_t i = 0; i < run.slices.count; i++) {
		if (slice_is_preempted(&run.slices.at[i]))
			first = i + 1;
	}
	choices->known = true;
	if (run.verdict != VERDICT_VOID) {
		reached = locate_place(trial->subject, &run, MIN(first, plan->slices.count),
				       &trial->like->course.places.at[n], MOST_NEIGHBOURS,
				       &choices->places, &now);
		if (reached > sighting->reached)
			*sighting = (struct sighting){ reached, now };
		list_append(&choices->slices, &run.slices, run.slices.count);
	}
	run_free(&run);
}

static void choices_free(struct choices *choices)
{
	list_free(&choices->slices);
	list_free(&choices->places);
}

/* Put each preemption at its likeliest place, but number @moved at the @rank'th after that. */
static void try_places(struct trial *trial, size_t moved, size_t rank)
{
	const struct course *course = &trial->like->course;
	struct plan plan = { 0 };
	bool is_new = false;
	struct run run;

	if (rank && rank >= trial->likeliest[moved].places.count)
		return;
	add_rest(&plan, course, 0, false);
	for (size_t n = 0; n < course->places.count; n++) {
		struct choices own = { 0 };
		struct choices *choices = rank && n > moved ? &own : &trial->likeliest[n];
		size_t index = n == moved ? rank : 0;

		if (!choices->known && may_go_on(trial)) {
			find_choices(trial, &plan, n, choices);
			is_new = false;
		}
		if (index < choices->places.count) {
			const struct place *place = &choices->places.at[index];

			list_free(&plan.slices);
			plan_branch(&plan, &choices->slices, place->slice, place->count, 0);
			add_rest(&plan, course, course->places.at[n].slice + 1, false);
			is_new = true;
		}
		choices_free(&own);
	}
	if (is_new && may_go_on(trial)) {
		try_plan(trial, &plan, &run);
		run_free(&run);
	}
	plan_free(&plan);
}

/* This is right for the same build, and for a schedule with no preemption. */
static void try_counts(struct trial *trial)
{
	struct plan plan = { 0 };
	struct run run;

	if (!may_go_on(trial))
		return;
	add_rest(&plan, &trial->like->course, 0, true);
	try_plan(trial, &plan, &run);
	run_free(&run);
	plan_free(&plan);
}

bool like_search(struct like *like, struct subject *subject, uint64_t most, struct run *failure)
{
	size_t places = like->course.places.count;
	struct trial trial = {
		.like = like,
		.subject = subject,
		.most = MIN(most, MOST_RUNS + places),
		.likeliest = allocated(calloc(places + 1, sizeof(struct choices))),
		.failure = failure,
	};

	*failure = (struct run){ 0 };
	try_places(&trial, 0, 0);
	try_counts(&trial);
	for (size_t rank = 1; rank < MOST_NEIGHBOURS; rank++) {
		for (size_t n = places; n-- && may_go_on(&trial);)
			try_places(&trial, n, rank);
	}
	for (size_t n = 0; n < places; n++)
		choices_free(&trial.likeliest[n]);
	free(trial.likeliest);
	return run_failed(failure);
}
