// SPDX-License-Identifier: GPL-2.0
/* detpmu stat: sum events over a whole process tree. */
#include <inttypes.h>
#include <stdlib.h>

#include "control.h"
#include "options.h"
#include "output.h"
#include "util.h"

enum {
	OPTION_PASSES = OPTION_COMMAND,
};

/* One run of the program. */
struct run {
	struct tree tree;
	struct detpmu_values sum;
	uint64_t ticks;
	int status;
};

struct stat_job {
	struct options options;
	struct events events;
	struct pass *passes;
	struct run *runs;
	size_t planned;
	size_t done;
};

static void add(void *data, struct tree_thread *thread, uint64_t count)
{
	const struct detpmu_values *values = &thread->state->values;
	struct run *run = data;

	run->ticks += count;
	/* Values, unlike the clock, carry on through an exec. */
	if (thread->state->reason == DETPMU_EXIT_EXEC)
		return;

	run->sum.exact &= values->exact;
	for (size_t i = 0; i < run->sum.count; i++) {
		uint64_t value = values->value[i];

		if (value == DETPMU_VALUE_LOST || run->sum.value[i] == DETPMU_VALUE_LOST) {
			run->sum.value[i] = DETPMU_VALUE_LOST;
			run->tree.doubts |= DETPMU_DOUBT_LOST;
		} else {
			run->sum.value[i] += value;
		}
	}
}

static void write_result(const struct stat_job *job, size_t pass, size_t member)
{
	const char *name = job->events.at[job->passes[pass].event[member]].name;
	const struct run *run = &job->runs[pass];
	const struct tree *tree = &run->tree;
	bool exact = !tree->doubts && (run->sum.exact & (1U << member));
	uint64_t value = run->sum.value[member];

	if (job->options.json) {
		json_object(NULL);
		json_string("event", name);
		json_count("count", value);
		json_bool("exact", exact);
		doubts_json(tree->doubts);
		json_unsigned("threads", tree->threads);
		json_unsigned("pass", pass + 1);
		json_unsigned("passes", job->planned);
		session_name_json(tree->session);
		json_object_end();
		return;
	}

	if (value == DETPMU_VALUE_LOST)
		report_text("lost:");
	else
		report_decimal(value);
	report_printf(" %s in %" PRIu64 " thread%s (%s%s", name, tree->threads,
		      tree->threads == 1 ? "" : "s", exact ? "exact" : "not exact",
		      tree->doubts ? ": " : "");
	doubts_text(tree->doubts);
	report_text("; ");
	if (job->planned > 1)
		report_printf("pass %zu of %zu, ", pass + 1, job->planned);
	session_name_text(tree->session);
	report_text(")\n");
	report_flush();
}

/* In the order of the list, whichever pass counted each. */
static void write_results(const struct stat_job *job)
{
	for (size_t event = 0; event < job->events.count; event++) {
		for (size_t pass = 0; pass < job->done; pass++) {
			for (size_t member = 0; member < job->passes[pass].count; member++) {
				if (job->passes[pass].event[member] == event)
					write_result(job, pass, member);
			}
		}
	}
}

static bool ran_alike(const struct run *a, const struct run *b)
{
	bool same_clock = detpmu_session_clock(a->tree.session) ==
			  detpmu_session_clock(b->tree.session);

	return a->status == b->status && (!same_clock || a->ticks == b->ticks);
}

static void run_passes(struct stat_job *job)
{
	if (job->planned > 1)
		message("the events need %zu groups, so the program runs %zu times", job->planned,
			job->planned);

	for (; job->done < job->planned && !signals_told_to_end(); job->done++) {
		const struct pass *pass = &job->passes[job->done];
		struct run *run = &job->runs[job->done];

		run->tree = (struct tree){
			.options = &job->options,
			.session = pass->session,
			.data = run,
			.end = add,
		};
		run->sum = (struct detpmu_values){ .count = pass->count, .exact = ~0U };
		session_announce_fallback(pass->session);
		run->status = tree_run(&run->tree);
	}
}

/* Say what casts doubt on the results, and return the exit status. */
static int conclude(const struct stat_job *job)
{
	bool failed = false, alike = true;
	uint32_t doubts = 0;
	int status = 0;

	for (size_t i = 0; i < job->done; i++) {
		doubts |= job->runs[i].tree.doubts;
		failed |= job->runs[i].tree.failed;
		alike &= ran_alike(&job->runs[0], &job->runs[i]);
		status = status ?: job->runs[i].status;
	}
	if (!alike)
		message("the passes did not run alike, so counts from two of them do not compare");
	if (job->done < job->planned) {
		message("interrupted after %zu of %zu passes; the other events were not counted",
			job->done, job->planned);
		status = status ?: STATUS_FAILED;
	}
	return doubts_explain(doubts) || failed ? STATUS_FAILED : status;
}

static int stat_main(int argc, char **argv)
{
	struct stat_job job = { 0 };
	bool several = false;
	int option, status;

	while ((option = options_next(&stat_command, argc, argv, &job.options))) {
		if (option == OPTION_PASSES)
			several = true;
		else
			events_add_list(&job.events, optarg);
	}
	if (!job.events.count)
		events_add_list(&job.events, "instructions");

	job.passes = allocated(calloc(job.events.count, sizeof(*job.passes)));
	job.runs = allocated(calloc(job.events.count, sizeof(*job.runs)));
	job.planned = passes_plan(job.passes, &job.events, job.options.backend, several);
	report_open(job.options.output);
	run_passes(&job);
	write_results(&job);
	report_close();
	status = conclude(&job);

	for (size_t i = 0; i < job.planned; i++)
		detpmu_session_close(job.passes[i].session);
	free(job.passes);
	free(job.runs);
	events_free(&job.events);
	return status;
}

static const struct option own_options[] = {
	{ "events", required_argument, NULL, 'e' },
	{ "passes", no_argument, NULL, OPTION_PASSES },
	{ 0 },
};

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events in a program and all that it starts",
	.usage = "[-e EVENT,...] [--passes] [OPTION...] -- PROGRAM...",
	.help =
	"  -e, --events LIST   what to count, by default instructions: names from\n"
	"                      \"detpmu info\", raw codes such as r01c4, or libpfm4's names\n"
	"      --passes        if they do not fit together, run the program once per group\n",
	.options = own_options,
	.runs_program = true,
	.main = stat_main,
};
