// SPDX-License-Identifier: GPL-2.0
/* A search from its first run to its report. */
#include <sys/param.h>

#include "files.h"
#include "finding.h"
#include "output.h"
#include "progress.h"
#include "quit.h"
#include "schedule.h"

/* The first run's budget. The others get so many times what that took, and some to spare. */
#define FIRST_TICKS		20000000000ULL
#define TICKS_PER_SWITCH	20000
#define BUDGET_FACTOR		10
#define SPARE_TICKS		500000000
#define SPARE_SWITCHES		20000
#define FIRST_IDLE_NS		20000000000ULL
#define SPARE_IDLE_NS		4000000000ULL

static void set_up(const struct request *request, struct subject *subject)
{
	*subject = (struct subject){
		.options = &request->options,
		.limits = {
			.ticks = request->budget ?: FIRST_TICKS,
			.idle_ns = FIRST_IDLE_NS,
			.early_ns = request->early_ns,
		},
	};
	subject->limits.switches = MAX(subject->limits.ticks / TICKS_PER_SWITCH, SPARE_SWITCHES);
	scheduled_setting(&request->options, &subject->setting);
	subject->setting.shares = request->options.shares;
	if (!world_shares(&request->options, "all")) {
		subject->setting.flags |= DETPMU_SETTING_PRIVATE_TMP;
		if (!world_shares(&request->options, "net"))
			subject->setting.flags |= DETPMU_SETTING_PRIVATE_NETWORK;
	}
	subject_open(subject);
	subject->input = file_of_stdin();
	subject->setting.stdio[0] = subject->input < 0 ? DETPMU_STDIO_PIPE : DETPMU_STDIO_FILE;
}

static void learn_from_first(const struct request *request, struct result *result)
{
	const struct run *first = &result->search->bases[0].run;
	struct subject *subject = result->search->subject;

	result->first_inexact = subject->losses.inexact;
	if (first->verdict == VERDICT_VOID)
		return;
	subject->limits.idle_ns = BUDGET_FACTOR * first->idle_ns + SPARE_IDLE_NS;
	if (!request->budget && first->verdict != VERDICT_BUDGET) {
		subject->limits.ticks = BUDGET_FACTOR * first->ticks + SPARE_TICKS;
		subject->limits.switches = BUDGET_FACTOR * first->switches + SPARE_SWITCHES;
	}
	subject->compares = request->compare && first->verdict == VERDICT_PASS;
	subject->expected = first->output;
	result->sequential = !first->contested;
}

/* The search's clock stands still while a failure is looked into. Returns whether that holds. */
static bool confirm(const struct request *request, struct result *result)
{
	result->search_ns = progress_elapsed_ns();
	quit_after(0);
	if (finding_confirm(result))
		return true;
	result->unrepeatable += !quit_wanted();
	run_free(&result->failure.run);
	if (request->time_ns)
		quit_after(request->time_ns - MIN(progress_elapsed_ns(), request->time_ns - 1));
	return false;
}

static bool is_over(const struct result *result)
{
	return result->found || result->sequential || quit_wanted() || quit_signal() ||
	       subject_is_hopeless(result->search->subject);
}

/* Every shard needs the bases, so each reports a failure among them. */
static void run_bases(const struct request *request, struct result *result)
{
	for (unsigned int i = 0; i < MIN(NR_BASES, request->shard.runs) && !is_over(result); i++) {
		const struct run *run = &result->search->bases[i].run;
		struct batch batch = search_batch(i);

		progress("detpmu: run %u", i + 1);
		search_run_base(result->search, i);
		if (!i)
			learn_from_first(request, result);
		if (shard_has(&request->shard, &batch) || run_failed(run)) {
			result->tally.runs += run->verdict != VERDICT_VOID;
			result->tally.passed[STRATEGY_BASE] += run->verdict == VERDICT_PASS;
		}
		if (run_failed(run)) {
			result->failure = (struct failure){
				.index = i,
				.run = { .verdict = run->verdict, .code = run->code },
			};
			list_append(&result->failure.run.slices, &run->slices, run->slices.count);
			confirm(request, result);
		}
	}
	result->runs = result->tally.runs;
}

static void run_batches(const struct request *request, struct result *result)
{
	struct shard shard = request->shard;
	uint64_t first = NR_BASES;

	progress("detpmu: tracing the first runs");
	search_prepare(result->search);
	while (!is_over(result) &&
	       workers_search(result->search, &shard, first, &result->tally, &result->failure) &&
	       !confirm(request, result)) {
		/* Perhaps the jobs got in each other's way, as over a shared file or port. */
		first = result->failure.batch + (shard.jobs == 1);
		shard.jobs = 1;
	}
	result->runs = result->tally.runs;
	if (result->found)
		result->runs = MIN(result->runs, shard_runs(&shard, result->failure.index));
}

/* The last run was for the explanation, and may have passed. */
static void keep_files(const struct request *request, const struct result *result)
{
	struct subject *subject = result->search->subject;
	struct run again;

	subject_repeat(subject, &result->failure.run, NULL, &again);
	run_free(&again);
	world_conclude(&request->options, subject->sandbox);
}

static int conclude(const struct request *request, struct result *result)
{
	int status;

	result->out_of_time = quit_wanted() && !quit_signal();
	if (result->found)
		finding_pursue(result);
	else
		result->search_ns = progress_elapsed_ns();
	progress_clear();
	losses_add(&result->tally.losses, &result->search->subject->losses);
	status = result_judge(result);

	quit_after(0);
	quit_put_off();
	if (result->found && request->options.keep)
		keep_files(request, result);
	if (request->options.json)
		result_json(result);
	else
		result_text(result);
	report_close();
	for (unsigned int i = 0; i < result->nr_reasons; i++) {
		message("%s", result->reasons[i]);
		free(result->reasons[i]);
	}
	return status;
}

int explore(const struct request *request)
{
	struct subject subject;
	struct search search = { .subject = &subject };
	struct result result = { .search = &search, .shard = &request->shard };
	int status;

	if (request->options.output)
		file_check_writable(request->options.output, request->options.program);
	search.seed = request->seed;
	set_up(request, &subject);
	quit_catch_signals();
	progress_begin();
	quit_after(request->time_ns);

	run_bases(request, &result);
	if (!is_over(&result) && request->shard.runs > NR_BASES)
		run_batches(request, &result);
	status = conclude(request, &result);

	finding_free(&result);
	search_free(&search);
	subject_close(&subject);
	return status;
}
