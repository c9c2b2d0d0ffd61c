// SPDX-License-Identifier: GPL-2.0
#include "cause.h"
#include "profile.h"
#include "progress.h"
#include "race.h"
#include "runtime.h"

#define REACH		3072	/* ticks that are traced on either side of a preemption */

/* Moments that are to get their stacks from one run. */
struct wanted {
	struct moment **at;
	size_t count;
	struct moment *trouble;
	struct image *image;	/* kept while it serves, since it is slow to open */
	pid_t pid;
	uint32_t space;
};

const struct frame *moment_frame(const struct moment *moment)
{
	const struct frame *frames = moment->stack.at, *own = NULL;

	for (size_t i = 0; i < moment->stack.count; i++) {
		if ((frames[i].file && runtime_owner(frames[i].file) != OWNER_PROGRAM) ||
		    (frames[i].function &&
		     runtime_owner_of_function(frames[i].function) != OWNER_PROGRAM))
			continue;
		if (frames[i].source && !runtime_has_source(frames[i].source))
			return &frames[i];
		own = own ?: &frames[i];
	}
	return own ?: frames;
}

static void moment_free(struct moment *moment)
{
	if (moment->stack.count)
		stack_free(&moment->stack);
	free(moment->variable);
}

static void describe(struct wanted *wanted, struct moment *moment,
		     const struct detpmu_thread_info *thread)
{
	const struct detpmu_state *state = detpmu_thread_state(thread->handle);
	char byte;

	if (state->pid != wanted->pid || thread->space != wanted->space ||
	    !image_read(wanted->image, state->regs.pc, &byte, sizeof(byte))) {
		image_close(wanted->image);
		wanted->image = image_open(state->tid);
		wanted->pid = state->pid;
		wanted->space = thread->space;
	}
	/* A run that has to be tried again comes here twice. */
	moment_free(moment);
	stack_unwind(&moment->stack, wanted->image, &state->regs);
	moment->variable = moment->touch && moment->touch != TOUCH_SYSCALL ?
			   image_variable(wanted->image, moment->address) : NULL;
}

static void visit(void *data, const struct span *at, const struct detpmu_thread_info *thread)
{
	struct wanted *wanted = data;

	list_for_each(moment, wanted) {
		if ((*moment)->thread == at->thread && (*moment)->count == at->from)
			describe(wanted, *moment, thread);
	}
}

static void note_trouble(void *data, uint32_t number, const struct detpmu_thread_info *thread)
{
	struct wanted *wanted = data;

	wanted->trouble->thread = number;
	wanted->trouble->count = thread->count;
	describe(wanted, wanted->trouble, thread);
}

static void get_stacks(struct subject *subject, const struct run *run, struct wanted *wanted)
{
	struct watch watch = {
		.visit = visit,
		.trouble = wanted->trouble ? note_trouble : NULL,
		.data = wanted,
	};
	struct run again;

	if (!wanted->count && !wanted->trouble)
		return;
	list_for_each(moment, wanted)
		list_add(&watch.visits, { .thread = (*moment)->thread, .from = (*moment)->count });
	spans_sort(&watch.visits);
	subject_repeat(subject, run, &watch, &again);
	run_free(&again);
	image_close(wanted->image);
	list_free(&watch.visits);
	list_free(wanted);
}

static void want(struct wanted *wanted, struct moment *moment, const struct access *access)
{
	if (!access)
		return;
	*moment = (struct moment){
		.thread = access->thread,
		.count = access->count,
		.touch = access->touch,
		.synchronises = access->role == ROLE_SYNC,
		.address = access->address,
	};
	list_add(wanted, moment);
}

static void trace(struct subject *subject, const struct run *run, const struct slices *around,
		  struct run *traced)
{
	struct spans windows = { 0 };
	struct slices cuts = { 0 };

	slices_last_preemptions(around, MOST_CAUSES, &cuts);
	list_for_each(cut, &cuts)
		spans_add_around(&windows, cut->thread, cut->to, REACH);
	list_free(&cuts);
	profile_trace(subject, run, &windows, traced);
}

/* The same schedule, but that slice @slice runs on and is the last that is laid down. */
static void trace_unpreempted(struct subject *subject, const struct run *failing, size_t slice,
			      struct run *traced)
{
	const struct slice *cut = &failing->slices.at[slice];
	struct watch watch = { 0 };
	struct plan plan = { 0 };

	plan_branch(&plan, &failing->slices, slice, DETPMU_FOREVER, 0);
	spans_add_around(&watch.windows, cut->thread, cut->to, REACH);
	subject_run(subject, &plan, &watch, traced);
	/* What it had yet to do may come after a long computation. */
	if (!race_after(failing, slice, traced).second && slice < traced->slices.count &&
	    traced->slices.at[slice].to > cut->to + REACH) {
		struct run first = *traced;

		profile_trace(subject, &first, &watch.windows, traced);
		run_free(&first);
	}
	list_free(&watch.windows);
	plan_free(&plan);
}

static void explain_preemption(struct subject *subject, const struct run *failing, size_t slice,
			       struct cause *cause, struct wanted *wanted)
{
	struct race before = race_before(failing, slice), after;
	const struct slice *cut = &failing->slices.at[slice];
	struct moment *moments = cause->moments;
	struct wanted elsewhere = { 0 };
	struct run unpreempted;

	cause->next = slice + 1 < failing->slices.count ? cut[1].thread : 0;
	moments[MOMENT_PREEMPTED] = (struct moment){ .thread = cut->thread, .count = cut->to };
	list_add(wanted, &moments[MOMENT_PREEMPTED]);
	want(wanted, &moments[MOMENT_HAD_DONE], before.first);
	want(wanted, &moments[MOMENT_ANSWER], before.second);

	trace_unpreempted(subject, failing, slice, &unpreempted);
	after = race_after(failing, slice, &unpreempted);
	if (after.first != before.second)
		want(wanted, &moments[MOMENT_MEANWHILE], after.first);
	want(&elsewhere, &moments[MOMENT_YET_TO_DO], after.second);
	get_stacks(subject, &unpreempted, &elsewhere);
	run_free(&unpreempted);
}

static void explain_order(struct subject *subject, const struct run *failing,
			  const struct run *passing, struct causes *causes, struct wanted *wanted)
{
	struct wanted elsewhere = { 0 };
	struct moment *moments;
	struct run traced;
	struct race race;
	uint32_t culprit = 0;

	/* The threads that die with the culprit have no slices to show for it. */
	if (failing->slices.count && failing->verdict != VERDICT_DEADLOCK)
		culprit = list_last(&failing->slices)->thread;
	trace(subject, passing, &failing->slices, &traced);
	race = race_reversed(failing, &traced, culprit);
	if (race.first) {
		moments = causes->at[causes->count++].moments;
		want(wanted, &moments[MOMENT_HAD_DONE], race.first);
		if (race.second_run == failing)
			want(wanted, &moments[MOMENT_ANSWER], race.second);
		else
			want(&elsewhere, &moments[MOMENT_YET_TO_DO], race.second);
		get_stacks(subject, &traced, &elsewhere);
	}
	run_free(&traced);
}

void causes_find(struct subject *subject, const struct run *failing, const struct run *passing,
		 struct causes *causes)
{
	struct wanted wanted = { .trouble = &causes->trouble };
	struct run whole, traced = { 0 };
	size_t left;

	progress("detpmu: looking for the cause of a failure");
	*causes = (struct causes){ .at = allocated(calloc(MOST_CAUSES, sizeof(struct cause))) };
	if (passing || slices_preemptions(&failing->slices)) {
		subject_repeat(subject, failing, NULL, &whole);
		trace(subject, &whole, &failing->slices, &traced);
		run_free(&whole);
	}
	left = slices_preemptions(&traced.slices);
	for (size_t i = 0; run_failed(&traced) && i < traced.slices.count; i++) {
		if (slice_is_preempted(&traced.slices.at[i]) && left-- <= MOST_CAUSES)
			explain_preemption(subject, &traced, i, &causes->at[causes->count++],
					   &wanted);
	}
	if (run_failed(&traced) && !causes->count && passing)
		explain_order(subject, &traced, passing, causes, &wanted);
	get_stacks(subject, failing, &wanted);
	run_free(&traced);
}

void causes_free(struct causes *causes)
{
	list_for_each(cause, causes) {
		for (size_t i = 0; i < NR_MOMENTS; i++)
			moment_free(&cause->moments[i]);
	}
	moment_free(&causes->trouble);
	list_free(causes);
}
