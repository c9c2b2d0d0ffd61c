// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "../deadlock.h"
#include "../environment.h"
#include "../json.h"
#include "../session.h"
#include "outcome.h"
#include "quit.h"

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

static void put_failure(const struct outcome *outcome)
{
	json_object(NULL);
	json_string("type", "failure");
	json_string("stdout", outcome->outputs[0].text);
	json_string("stderr", outcome->outputs[1].text);
	json_unsigned("stdout_skipped", outcome->outputs[0].skipped);
	json_unsigned("stderr_skipped", outcome->outputs[1].skipped);
	put_moment("trouble", &outcome->causes.trouble);
	outcome_show_deadlock(outcome, put_deadlock);
	json_object_end();
}

static void put_finding(const struct outcome *outcome)
{
	static const char *const verdicts[] = {
		[VERDICT_STATUS] = "status",
		[VERDICT_SIGNAL] = "signal",
		[VERDICT_DEADLOCK] = "deadlock",
		[VERDICT_BUDGET] = "budget",
		[VERDICT_OUTPUT] = "output",
	};
	const struct run *run = &outcome->failure.run;

	json_string("failure", verdicts[run->verdict]);
	if (run->code)
		json_signed(verdicts[run->verdict], run->code);
	json_bool("always_fails", outcome->always);
	json_unsigned("run", outcome->failure.index + 1);
	json_string("strategy", strategy_name(outcome->failure.strategy));
	json_unsigned("first_preemptions", outcome->first_preemptions);
	json_bool("shrunk", outcome->shrunk);
	json_string("schedule", outcome->schedule);
	json_string("replay", outcome->replay);
	json_string("debug", outcome->debug);
}

static void put_coverage(const struct outcome *outcome)
{
	struct coverage coverage = outcome_coverage(outcome);

	json_bool("sequential", outcome->sequential);
	json_bool("traced_whole", coverage.whole);
	json_unsigned("race_preemptions", coverage.races);
	json_unsigned("position_preemptions", coverage.positions);
	json_object("passed");
	for (enum strategy strategy = 0; strategy < NR_STRATEGIES; strategy++)
		json_unsigned(strategy_name(strategy), outcome->tally.passed[strategy]);
	json_object_end();
}

void outcome_json(const struct outcome *outcome)
{
	const struct subject *subject = outcome->search->subject;

	if (outcome->found)
		put_failure(outcome);
	list_for_each(cause, &outcome->causes)
		put_cause(cause);

	json_object(NULL);
	json_bool("found", outcome->found);
	json_unsigned("runs", outcome->runs);
	json_unsigned("preemptions", legs_preemptions(&outcome->failure.run.legs));
	if (outcome->found)
		put_finding(outcome);
	else
		put_coverage(outcome);
	json_unsigned("executions", outcome->tally.executions + subject->runs);
	json_unsigned("unrepeatable", outcome->unrepeatable);
	json_unsigned("inexact", outcome->tally.losses.inexact);
	json_unsigned("stuck", outcome->tally.losses.stuck);
	json_unsigned("confined", outcome->tally.losses.confined);
	json_string("verdict", outcome_verdict(outcome));
	json_array("reasons");
	for (unsigned int i = 0; i < outcome->nr_reasons; i++)
		json_string(NULL, outcome->reasons[i]);
	json_array_end();
	json_bool("interrupted", quit_signal());
	json_string("environment", environment_hash(&subject->setting));
	json_unsigned("search_ns", outcome->search_ns);
	session_name_json(subject->session);
	json_object_end();
}
