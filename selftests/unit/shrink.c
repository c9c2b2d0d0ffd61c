// SPDX-License-Identifier: GPL-2.0
/* Shrinking, on a model of a program: each thread loads a counter, and later stores one more. */
#include "harness.h"
#include "progress.h"
#include "quit.h"
#include "shrink.h"

#define MAX_THREADS	4
#define LENGTH		300

static struct {
	uint32_t threads;
	uint64_t load[MAX_THREADS], store[MAX_THREADS];	/* the counts at which those come next */
} program;

struct machine {
	uint64_t count[MAX_THREADS];
	int loaded[MAX_THREADS], counter;
};

static uint64_t runs_until_quit = UINT64_MAX;

void progress(const char *format, ...)
{
}

bool quit_wanted(void)
{
	return !runs_until_quit;
}

static void run_thread(struct machine *machine, uint32_t number, uint64_t until, struct run *run)
{
	uint32_t i = number - DETPMU_FIRST_THREAD;
	uint64_t from = machine->count[i], to = until < LENGTH ? until : LENGTH;

	if (to <= from)
		return;
	if (from <= program.load[i] && program.load[i] < to)
		machine->loaded[i] = machine->counter;
	if (from <= program.store[i] && program.store[i] < to)
		machine->counter = machine->loaded[i] + 1;
	machine->count[i] = to;
	list_add(&run->slices, { .thread = number, .until = to < LENGTH ? to : DETPMU_FOREVER,
				 .from = from, .to = to, .pc = to });
}

/* It exits with the number of updates that were lost. */
void subject_run(struct subject *subject, const struct plan *plan, const struct watch *watch,
		 struct run *run)
{
	struct machine machine = { 0 };

	subject->runs++;
	runs_until_quit--;
	*run = (struct run){ 0 };
	list_for_each(slice, &plan->slices) {
		uint64_t until = slice->until;

		for (const struct slice *later = slice; later <= list_last(&plan->slices); later++)
			if (later->thread == slice->thread && later->until < until)
				until = later->until;
		run_thread(&machine, slice->thread, until, run);
	}
	for (uint32_t i = 0; i < program.threads; i++)
		run_thread(&machine, DETPMU_FIRST_THREAD + i, DETPMU_FOREVER, run);
	run->code = (int)program.threads - machine.counter;
	run->verdict = run->code ? VERDICT_STATUS : VERDICT_PASS;
}

static int status_of(const struct slices *slices)
{
	struct subject subject = { 0 };
	struct run run;

	subject_run(&subject, &(struct plan){ .slices = *slices }, NULL, &run);
	run_free(&run);
	return run.code;
}

static void invent_failure(uint32_t threads, struct run *run)
{
	struct subject subject = { 0 };

	program.threads = threads;
	for (*run = (struct run){ 0 }; !run_failed(run);) {
		uint64_t counts[MAX_THREADS] = { 0 };
		struct plan plan = { 0 };

		for (uint32_t i = 0; i < threads; i++) {
			program.load[i] = below(LENGTH / 2);
			program.store[i] = program.load[i] + 1 + below(LENGTH / 3);
		}
		for (int left = 40; left--;) {
			uint32_t i = below(threads);

			counts[i] += 1 + below(30);
			list_add(&plan.slices, { .thread = DETPMU_FIRST_THREAD + i,
						 .until = counts[i] });
		}
		run_free(run);
		subject_run(&subject, &plan, NULL, run);
		plan_free(&plan);
	}
}

/* One preemption loses an update, and none sooner than right after a load. */
TEST(finds_the_one_preemption)
{
	for (int round = 0; round < 200; round++) {
		struct subject subject = { 0 };
		struct run run;

		invent_failure(2, &run);
		CHECK(shrink(&subject, &run));
		EQUAL(status_of(&run.slices), 1);
		EQUAL(slices_preemptions(&run.slices), 1);
		EQUAL(run.slices.at->until,
		      program.load[run.slices.at->thread - DETPMU_FIRST_THREAD] + 1);
		run_free(&run);
	}
}

TEST(keeps_the_failure_and_leaves_no_slack)
{
	for (int round = 0; round < 200; round++) {
		struct subject subject = { 0 };
		struct run run;
		int status;

		invent_failure(MAX_THREADS, &run);
		status = run.code;
		CHECK(shrink(&subject, &run));
		EQUAL(status_of(&run.slices), status);
		list_for_each(slice, &run.slices) {
			if (!slice_is_preempted(slice))
				continue;
			slice->until = DETPMU_FOREVER;
			CHECK(status_of(&run.slices) != status);
			slice->until = slice->to - 1;
			CHECK(status_of(&run.slices) != status);
			slice->until = slice->to;
		}
		run_free(&run);
	}
}

TEST(stops_when_asked_with_a_failure_in_hand)
{
	for (uint64_t allowed = 0; allowed < 4; allowed++) {
		struct subject subject = { 0 };
		struct run run;
		int status;

		invent_failure(3, &run);
		status = run.code;
		runs_until_quit = allowed;
		CHECK(!shrink(&subject, &run));
		EQUAL(subject.runs, allowed);
		EQUAL(status_of(&run.slices), status);
		run_free(&run);
	}
}
