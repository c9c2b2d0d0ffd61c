// SPDX-License-Identifier: GPL-2.0
/* A search from its first run to its report. */
#include <sys/param.h>

#include "files.h"
#include "finding.h"
#include "like.h"
#include "progress.h"
#include "quit.h"
#include "schedule.h"

static char *mask(const void *setting, const char *text)
{
	return environment_hide(setting, text);
}

static void open_junit(const struct request *request, struct junit *junit)
{
	static const char *const suffixes[] = { "", INPUTS_SUFFIX, STDIN_SUFFIX };
	const char *const schedules[] = { request->options.output, request->like };

	outfile_check(junit->path, request->options.program);
	for (size_t i = 0; i < ARRAY_SIZE(schedules); i++) {
		for (size_t j = 0; schedules[i] && j < ARRAY_SIZE(suffixes); j++) {
			char *other = path_with_suffix(schedules[i], suffixes[j]);

			outfile_check_apart(junit->path, other);
			free(other);
		}
	}
	junit_open(junit);
}

/* @subject has its setting. */
static void set_up(const struct request *request, const struct like *like, struct subject *subject)
{
	subject->limits = limits_at_first(request->budget, request->early_ns);
	subject->tells_apart = like;
	subject->snapshots = !request->no_snapshot;
	if (like && !request->options.cpus)
		subject->setting.cpus = like->cpus;
	subject->setting.shares = request->options.shares;
	if (!world_shares(&request->options, "all")) {
		subject->setting.flags |= DETPMU_SETTING_PRIVATE_TMP;
		if (!world_shares(&request->options, "net"))
			subject->setting.flags |= DETPMU_SETTING_PRIVATE_NETWORK;
	}
	subject_open(subject);
	subject->input = file_of_stdin();
	subject->setting.stdio[0] = subject->input < 0 ? DETPMU_STDIO_PIPE : DETPMU_STDIO_FILE;
	if (like && like->had_input && subject->input < 0)
		message("%s was made with a file on stdin, and this search has none; redirect it if the program reads it",
			like->path);
}

static void learn_from_first(const struct request *request, struct result *result)
{
	const struct run *first = &result->search->bases[0].run;
	struct subject *subject = result->search->subject;
	bool compares = request->compare ||
			(result->like && result->like->course.symptom.verdict == VERDICT_OUTPUT);

	result->first_inexact = subject->losses.inexact;
	if (first->verdict == VERDICT_VOID)
		return;
	limits_learn_idle(&subject->limits, first->idle_ns);
	if (!request->budget && first->verdict != VERDICT_BUDGET)
		limits_learn(&subject->limits, first->ticks, first->switches);
	subject->compares = compares && first->verdict == VERDICT_PASS;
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

static void run_first(const struct request *request, struct result *result)
{
	progress("detpmu: run 1");
	search_run_base(result->search, 0);
	learn_from_first(request, result);
	if (request->shard.given && request->options.json)
		shard_identify(&result->identity, request, result->search->subject,
			       &result->search->bases[0].run);
}

/* Every shard makes these runs, and they come off the whole search's. */
static void run_like(const struct request *request, struct like *like, struct result *result,
		     struct shard *rest)
{
	const struct run *first = &result->search->bases[0].run;
	struct failure *failure = &result->failure;

	if (like_search(like, result->search->subject, rest->runs, &failure->run) &&
	    (like_resembles(like, &failure->run) || !like_resembles(like, first))) {
		failure->index = like->runs - 1;
		failure->strategy = STRATEGY_LIKE;
	} else if (run_failed(first)) {
		run_free(&failure->run);
		*failure = (struct failure){ .run = run_copy(first) };
		result->tally.runs++;
	}
	rest->runs -= like->runs;
	result->tally.runs += like->runs;
	result->tally.passed[STRATEGY_LIKE] = like->passed;
	if (run_failed(&failure->run))
		confirm(request, result);
}

/* Every shard needs the bases, so each reports a failure among them. The first has been run. */
static void run_bases(const struct request *request, struct result *result)
{
	for (unsigned int i = 0; i < MIN(NR_BASES, result->shard->runs) && !result->found; i++) {
		const struct run *run = &result->search->bases[i].run;
		struct batch batch = search_batch(i);

		if (i && is_over(result))
			break;
		progress("detpmu: run %u", i + 1);
		if (i)
			search_run_base(result->search, i);
		if (shard_has(result->shard, &batch) || run_failed(run)) {
			result->tally.runs += run->verdict != VERDICT_VOID;
			result->tally.passed[STRATEGY_BASE] += run->verdict == VERDICT_PASS;
		}
		if (run_failed(run)) {
			result->failure = (struct failure){ .index = i, .run = run_copy(run) };
			confirm(request, result);
		}
	}
	result->runs = result->tally.runs;
}

static void run_batches(const struct request *request, struct result *result)
{
	struct shard shard = *result->shard;
	uint64_t first = NR_BASES;

	progress("detpmu: tracing the first runs");
	/* With no bounded search to keep to one job, any can take those batches. */
	if (result->search->custom.strategy)
		result->search->bounded.over = true;
	else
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
		result->runs = MIN(result->runs, shard_runs(&shard, result->failure.index) +
						 (result->like ? result->like->runs : 0));
}

int explore(const struct request *request)
{
	struct subject subject = { .options = &request->options };
	struct search search = { .subject = &subject, .seed = request->seed };
	struct shard shard = request->shard;
	struct result result = { .search = &search, .shard = &shard };
	struct like like = { 0 };
	char *command;
	int status;

	scheduled_setting(&request->options, &subject.setting);
	command = environment_command(&subject.setting);
	result.junit = (struct junit){ request->junit, command, mask, &subject.setting };
	if (request->junit)
		open_junit(request, &result.junit);
	if (request->policy)
		custom_load(request->policy, &search.custom);
	if (request->like) {
		like_open(&like, request->like);
		result.like = &like;
	}
	if (request->options.output)
		file_check_writable(request->options.output, request->options.program);
	set_up(request, result.like, &subject);
	quit_catch_signals();
	progress_begin();
	quit_after(request->time_ns);

	run_first(request, &result);
	if (request->like)
		run_like(request, &like, &result, &shard);
	run_bases(request, &result);
	if (!is_over(&result) && shard.runs > NR_BASES)
		run_batches(request, &result);
	status = finding_conclude(&result);

	finding_free(&result);
	search_free(&search);
	subject_close(&subject);
	like_close(&like);
	free(command);
	return status;
}
