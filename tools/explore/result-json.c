// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "control.h"
#include "debug.h"
#include "like.h"
#include "output.h"
#include "quit.h"
#include "result.h"
#include "schedule.h"

static void put_moment(const char *key, const struct moment *moment)
{
	static const char *const touches[] = {
		[TOUCH_READ] = "read",
		[TOUCH_WRITE] = "write",
		[TOUCH_UPDATE] = "update",
		[TOUCH_ATOMIC] = "atomic",
		[TOUCH_SYSCALL] = "syscall",
	};
	const struct frame *frame = moment_frame(moment);
	char *where = NULL;

	if (!moment->thread)
		return;
	if (frame && frame->source && asprintf(&where, "%s:%u", frame->source, frame->line) < 0)
		die("out of memory");
	json_object(key);
	json_unsigned("thread", moment->thread);
	json_unsigned("count", moment->count);
	json_string("where", where);
	if (moment->touch) {
		json_string("access", touches[moment->touch]);
		json_hex("address", moment->address);
		json_string("variable", moment->variable);
	}
	stack_json("stack", &moment->stack);
	json_object_end();
	free(where);
}

static void put_cause(const struct cause *cause)
{
	static const char *const keys[NR_MOMENTS] = {
		"preempted", "had_done", "then", "meanwhile", "yet_to_do",
	};

	json_object(NULL);
	json_string("type", "cause");
	if (cause->next)
		json_unsigned("next_thread", cause->next);
	for (size_t i = 0; i < NR_MOMENTS; i++)
		put_moment(keys[i], &cause->moments[i]);
	json_object_end();
}

static void put_deadlock(void *data, const struct detpmu_sched *sched)
{
	(void)data;
	deadlock_json(sched);
}

static void put_failure(const struct result *result)
{
	json_object(NULL);
	json_string("type", "failure");
	json_string("stdout", result->outputs[0].text);
	json_string("stderr", result->outputs[1].text);
	json_unsigned("stdout_skipped", result->outputs[0].skipped);
	json_unsigned("stderr_skipped", result->outputs[1].skipped);
	put_moment("trouble", &result->causes.trouble);
	result_show_deadlock(result, put_deadlock);
	json_object_end();
}

static void put_finding(const struct result *result)
{
	static const char *const verdicts[] = {
		[VERDICT_STATUS] = "status",
		[VERDICT_SIGNAL] = "signal",
		[VERDICT_DEADLOCK] = "deadlock",
		[VERDICT_BUDGET] = "budget",
		[VERDICT_OUTPUT] = "output",
		[VERDICT_SANITIZER] = "sanitizer",
	};
	const struct run *run = &result->failure.run;

	json_string("failure", verdicts[run->verdict]);
	if (run->code)
		json_signed(verdicts[run->verdict], run->code);
	json_bool("always_fails", result->always);
	if (result->search->subject->origin) {
		json_bool("is_original", result->is_original);
	} else {
		json_unsigned("run", result->failure.index + 1 +
			      (result->failure.strategy == STRATEGY_LIKE || !result->like ? 0 :
			       result->like->runs));
		json_string("strategy", strategy_name(result->failure.strategy));
	}
	json_unsigned("first_preemptions", result->first_preemptions);
	json_bool("shrunk", result->shrunk);
	json_string("schedule", result->schedule);
	json_string("replay", result->replay);
	json_string("debug", result->debug);
}

static void put_coverage(const struct result *result)
{
	struct coverage coverage = result_coverage(result);

	json_bool("sequential", result->sequential);
	json_bool("traced_whole", coverage.whole);
	json_unsigned("race_preemptions", coverage.races);
	json_unsigned("position_preemptions", coverage.positions);
	json_signed("covered_preemptions", (int)coverage.covered - 1);
	json_bool("exhaustive", coverage.exhaustive);
	json_object("passed");
	for (enum strategy strategy = 0; strategy < NR_STRATEGIES; strategy++)
		json_unsigned(strategy_name(strategy), result->tally.passed[strategy]);
	json_object_end();
}

static void put_masked(const struct result *result, const char *key, const char *text)
{
	char *masked = environment_hide(&result->search->subject->setting, text);

	json_string(key, masked);
	free(masked);
}

void result_json(const struct result *result, const struct junit_result *text)
{
	const struct subject *subject = result->search->subject;

	if (result->found)
		put_failure(result);
	list_for_each(cause, &result->causes)
		put_cause(cause);
	if (result->like)
		result_places_json(result);

	json_object(NULL);
	json_bool("found", result->found);
	json_unsigned("runs", result->runs);
	json_unsigned("preemptions", slices_preemptions(&result->failure.run.slices));
	if (result->found)
		put_finding(result);
	else if (!subject->origin)
		put_coverage(result);
	if (result->like)
		result_like_json(result);
	if (!subject->origin)
		result_snapshot_json(result);
	json_unsigned("executions", result->tally.executions + subject->runs);
	json_unsigned("unrepeatable", result->unrepeatable);
	json_unsigned("inexact", result->tally.losses.inexact);
	json_unsigned("stuck", result->tally.losses.stuck);
	json_unsigned("confined", result->tally.losses.confined);
	json_string("verdict", result_verdict(result));
	json_array("reasons");
	for (unsigned int i = 0; i < result->nr_reasons; i++)
		json_string(NULL, result->reasons[i]);
	json_array_end();
	json_bool("interrupted", quit_signal());
	json_string("environment", environment_hash(&subject->setting));
	json_unsigned("search_ns", result->search_ns);
	session_name_json(subject->session);
	if (result->shard->given) {
		shard_json(&result->identity, result->shard);
		json_string("name", result->junit.name);
		put_masked(result, "message", text->message);
		put_masked(result, "report", text->report);
	}
	json_object_end();
}
