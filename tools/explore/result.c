// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/param.h>

#include "quit.h"
#include "result.h"

struct coverage result_coverage(const struct result *result)
{
	const struct search *search = result->search;
	struct coverage coverage = {
		.races = search->races.count,
		.races_passed = result->tally.passed[STRATEGY_RACES],
		.positions = search->positions,
		.positions_passed = result->tally.passed[STRATEGY_POSITIONS],
		.whole = true,
	};

	for (size_t i = 0; i < NR_BASES; i++)
		coverage.whole &= search->bases[i].whole;
	if (result->nr_reasons)
		return coverage;
	coverage.exhaustive = search->bounded.exhaustive ||
			      (result->sequential && search->bases[0].run.verdict == VERDICT_PASS);
	coverage.covered = MAX(search->bounded.covered, coverage.exhaustive);
	return coverage;
}

struct symptom result_symptom(const struct result *result)
{
	const struct frame *frame = moment_frame(&result->causes.trouble);
	const struct limits *limits = &result->search->subject->limits;
	const struct output *errors = &result->outputs[1];
	const struct run *run = &result->failure.run;
	struct symptom symptom = {
		.verdict = run->verdict,
		.code = run->code,
		.ticks = limits->ticks,
		.switches = limits->switches,
	};

	if (run->verdict != VERDICT_SIGNAL)
		return symptom;
	place_set_name(symptom.function, frame ? frame->function : NULL);
	if (run->code == SIGABRT)
		symptom_find_assertion(errors->text, errors->length, symptom.assertion);
	return symptom;
}

void result_show_deadlock(const struct result *result,
			   void (*show)(void *data, const struct detpmu_sched *sched))
{
	struct watch watch = { .deadlock = show };
	struct run run;

	if (result->failure.run.verdict != VERDICT_DEADLOCK)
		return;
	subject_repeat(result->search->subject, &result->failure.run, &watch, &run);
	run_free(&run);
}

static void print_text(const void *result)
{
	result_text(result);
}

static void print_message(const void *data)
{
	const struct result *result = data;

	if (result->found) {
		struct symptom symptom = result_symptom(result);

		report_text("the program ");
		result_print_verdict(&symptom);
	} else if (quit_signal()) {
		report_printf("signal %d cut the search short", quit_signal());
	} else {
		for (unsigned int i = 0; i < result->nr_reasons; i++)
			report_printf("%s%s", i ? "; and " : "", result->reasons[i]);
	}
}

/* The file comes first, since stdout may be a pipe that nobody reads any more. */
int result_report(const struct result *result, int status)
{
	bool json = result->search->subject->options->json;
	char *text = !json || result->junit.path || result->shard->given ?
		     report_capture(print_text, result) : NULL;
	char *gist = report_capture(print_message, result);
	struct junit_result told = {
		.outcome = result->found ? JUNIT_FAILURE : status ? JUNIT_ERROR : JUNIT_PASSED,
		.message = gist,
		.report = text,
		.ns = result->search_ns,
	};

	status = junit_close(&result->junit, &told, status);
	if (json)
		result_json(result, &told);
	else
		report_text(text);
	report_close();
	free(gist);
	free(text);
	return status;
}
