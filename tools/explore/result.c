// SPDX-License-Identifier: GPL-2.0
#include "result.h"
#include "runtime.h"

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
	return coverage;
}

static bool is_system_source(const char *source)
{
	return !strncmp(source, "/usr/", strlen("/usr/")) && strstr(source, "/include/");
}

const struct frame *moment_frame(const struct moment *moment)
{
	const struct frame *frames = moment->stack.at, *own = NULL;

	for (size_t i = 0; i < moment->stack.count; i++) {
		if (frames[i].file && runtime_owner(frames[i].file) != OWNER_PROGRAM)
			continue;
		if (frames[i].source && !is_system_source(frames[i].source))
			return &frames[i];
		own = own ?: &frames[i];
	}
	return own ?: frames;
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
