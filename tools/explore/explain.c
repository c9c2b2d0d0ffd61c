// SPDX-License-Identifier: GPL-2.0
/* From a schedule that somebody has to the report that a search would give of it. */
#include "files.h"
#include "finding.h"
#include "origin.h"
#include "output.h"
#include "progress.h"
#include "quit.h"

/* With all inputs at hand, a run that waits for the outside waits in vain. */
#define IDLE_WITH_INPUTS_NS	200000000

static void announce(const struct schedule_file *file)
{
	char *program = file->is_pack ? NULL :
			path_of_program(file->setting->argv[0],
					environment_value(file->setting, "PATH"));

	replaying_announce(file, "explaining", program);
	report_to_stdout();
	free(program);
}

static void set_up(const struct request *request, struct origin *origin, struct subject *subject)
{
	const struct course *course = &origin->course;

	*subject = (struct subject){
		.options = &request->options,
		.setting = *origin->file.setting,
		.origin = origin,
		.limits = limits_at_first(request->budget, request->early_ns),
		.tells_apart = true,
	};
	if (request->budget) {
		subject->limits.switches += course->switches;
	} else if (course->symptom.verdict == VERDICT_BUDGET) {
		subject->limits.ticks = course->symptom.ticks;
		subject->limits.switches = course->symptom.switches;
	} else {
		limits_learn(&subject->limits, course->ticks, course->switches);
	}
	subject_open(subject);
	subject->input = origin_stdin(origin);
}

/* An edited schedule fails or not as it does in a replay, which goes on round-robin. */
static void complete(const struct request *request, struct origin *origin, struct subject *subject)
{
	struct recording recording = { file_in_memory(), file_in_memory() };

	if (!subject_complete(subject, &recording)) {
		recording_close(&recording);
		return;
	}
	origin_replace(origin, recording.schedule, recording.inputs);
	if (!request->budget)
		limits_learn(&subject->limits, origin->course.ticks, origin->course.switches);
}

/* As in the search that found it, the first base run says what the output should be. */
static void learn_output(struct search *search)
{
	const struct run *first = &search->bases[0].run;

	search_run_base(search, 0);
	search->subject->compares = first->verdict == VERDICT_PASS;
	search->subject->expected = first->output;
}

static void run_original(const struct request *request, struct origin *origin,
			 struct result *result)
{
	struct subject *subject = result->search->subject;
	const struct course *course = &origin->course;
	struct run *run = &result->failure.run;
	struct plan plan;

	if (course->ending == DETPMU_ENDING_CONTINUE) {
		complete(request, origin, subject);
		if (course->ending == DETPMU_ENDING_CONTINUE)
			return;
	}
	if (course->symptom.verdict == VERDICT_OUTPUT)
		learn_output(result->search);
	plan = (struct plan){ .slices = course->slices };
	subject_run(subject, &plan, NULL, run);
	result->runs = run->verdict != VERDICT_VOID;
	result->tally.runs = result->runs;
	result->first_inexact = subject->losses.inexact;
	if (run->verdict != VERDICT_BUDGET || course->symptom.verdict == VERDICT_BUDGET ||
	    request->budget)
		return;
	result_add_reason(result, "the schedule stops before the program's end, which does not come within the budget; if that hang is the failure, give --budget %ju",
			  (uintmax_t)subject->limits.ticks);
	run->verdict = VERDICT_VOID;
	subject->losses.failures = 0;
}

/* Nothing else tells of a run that was given up for its inputs. */
static void check_divergence(const struct origin *origin, struct result *result)
{
	const struct subject *subject = result->search->subject;

	if (subject->outcome != DETPMU_DIVERGED || quit_signal())
		return;
	progress_clear();
	if (subject->followed && origin->file.setting->inputs && !origin->file.inputs)
		die("%s\nif the program reads a withheld variable or anything from outside, give the schedule's .inputs file with --inputs",
		    subject->divergence);
	if (subject->followed)
		die("%s\nonly a schedule that replays can be explained; for a rebuilt program, give it to explore's --like",
		    subject->divergence);
	result_add_reason(result, "the schedule stops before the program's end, and cannot go on from there: %s",
			  subject->divergence);
}

int explain_schedule(const struct request *request, const char *inputs)
{
	struct origin origin;
	struct subject subject;
	struct search search = { .subject = &subject };
	struct result result = { .search = &search, .shard = &request->shard };
	int status;

	origin_open(&origin, &request->options, inputs);
	if (!request->options.json)
		announce(&origin.file);
	set_up(request, &origin, &subject);
	quit_catch_signals();
	progress_begin();

	progress("detpmu: replaying");
	run_original(request, &origin, &result);
	result.search_ns = progress_elapsed_ns();
	if (run_failed(&result.failure.run)) {
		limits_learn_idle(&subject.limits, result.failure.run.idle_ns);
		if (origin.has_run_inputs && !request->options.shares)
			subject.limits.idle_ns = IDLE_WITH_INPUTS_NS;
		finding_adopt(&result);
	} else {
		check_divergence(&origin, &result);
	}
	status = finding_conclude(&result);

	finding_free(&result);
	search_free(&search);
	subject_close(&subject);
	origin_close(&origin);
	return status;
}
