// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control.h"
#include "files.h"
#include "quit.h"
#include "schedule.h"
#include "subject.h"
#include "table.h"

#define RING_STEPS	4096
#define MOST_STUCK	3
/* A run that the time limit cuts off is stuck already after this part of its own limit. */
#define IDLE_FRACTION	4

void subject_open(struct subject *subject)
{
	struct detpmu_sampling sampling = {
		.size = sizeof(sampling),
		.flags = DETPMU_SAMPLING_STEPS,
		.capacity = RING_STEPS,
	};
	const struct options *options = subject->options;
	int error;

	if (subject->session) {
		uint32_t backend = detpmu_session_backend(subject->session);
		uint32_t clock = detpmu_session_clock(subject->session);

		subject->session = session_open(backend, clock, NULL, NULL);
	} else {
		subject->session = scheduled_session(options, options->clock);
	}
	error = detpmu_session_sample(subject->session, &sampling);
	if (error)
		die("cannot make a ring for steps: %s; is the module as new as this program?",
		    strerror(-error));
	for (size_t i = 0; i < ARRAY_SIZE(subject->outputs); i++)
		subject->outputs[i] = file_in_memory();
	detpmu_sandbox_close(subject->sandbox);
	subject->sandbox = world_open(options, &subject->setting);
	if (options->output)
		world_hide_schedule(subject->sandbox, options->output);
	subject->runs = 0;
	subject->losses = (struct losses){ 0 };
}

bool subject_is_hopeless(const struct subject *subject)
{
	return subject->losses.confined ||
	       subject->losses.stuck >= MIN(MOST_STUCK, subject->runs ?: 1);
}

void losses_add(struct losses *sum, const struct losses *part)
{
	sum->inexact += part->inexact;
	sum->stuck += part->stuck;
	sum->confined += part->confined;
	sum->failures += part->failures;
	if (part->stuck)
		memcpy(sum->wait, part->wait, sizeof(sum->wait));
	if (part->confined)
		memcpy(sum->confinement, part->confinement, sizeof(sum->confinement));
}

void subject_close(struct subject *subject)
{
	detpmu_sandbox_close(subject->sandbox);
	margins_keep(subject->session);
	detpmu_session_close(subject->session);
	for (size_t i = 0; i < ARRAY_SIZE(subject->outputs); i++)
		close(subject->outputs[i]);
}

static bool is_first_time(const char *text)
{
	static struct table said;
	uint64_t hash = 0;

	for (; *text; text++)
		hash = mix(hash, (unsigned char)*text);
	return !(*table_at(&said, hash))++;
}

static void configure(const struct subject *subject, struct detpmu_sched_config *config)
{
	scheduled_config(subject->options, subject->session, config);
	config->flags |= DETPMU_SCHED_STDIO | DETPMU_SCHED_KEEP_KINDS;
	config->sandbox = subject->sandbox;
	config->idle_limit_ns = subject->limits.idle_ns;
	config->stdio[1] = subject->outputs[0];
	config->stdio[2] = subject->outputs[1];
}

static void judge(const struct subject *subject, uint32_t outcome, int status, struct run *run)
{
	if (outcome == DETPMU_DEADLOCKED) {
		run->verdict = VERDICT_DEADLOCK;
	} else if (WIFSIGNALED(status)) {
		run->verdict = VERDICT_SIGNAL;
		run->code = WTERMSIG(status);
	} else if (WEXITSTATUS(status)) {
		run->verdict = VERDICT_STATUS;
		run->code = WEXITSTATUS(status);
	} else {
		run->output = file_hash(subject->outputs[0]);
		run->verdict = subject->compares && run->output != subject->expected ?
			       VERDICT_OUTPUT : VERDICT_PASS;
	}
}

static void note_loss(struct subject *subject, const struct detpmu_sched *sched, uint32_t outcome,
		      struct run *run)
{
	struct losses *losses = &subject->losses;

	run->verdict = VERDICT_VOID;
	if (quit_wanted() &&
	    (quit_signal() || run->idle_ns < subject->limits.idle_ns / IDLE_FRACTION))
		return;
	if (outcome == DETPMU_CONFINED && !quit_wanted()) {
		losses->confined++;
		snprintf(losses->confinement, MESSAGE_SIZE, "%s", detpmu_sched_message(sched));
		return;
	}
	losses->stuck++;
	snprintf(losses->wait, MESSAGE_SIZE, "%s", outcome == DETPMU_STUCK ?
		 detpmu_sched_message(sched) :
		 "the program was waiting for something outside it when --time was over");
}

/* A margin that was asked for is used as given. A conditional store may fail only by chance. */
static bool may_do_better(const struct subject *subject, const struct detpmu_summary *summary,
			  int attempt)
{
	return attempt < RETRY_ATTEMPTS && !subject->options->has_margin &&
	       (!retry_doubts_recur(summary) || summary->doubts == DETPMU_DOUBT_RETRY);
}

/* Returns whether the run is to be taken again. */
static bool note_inexact(struct subject *subject, const struct detpmu_sched *sched,
			 uint32_t outcome, int attempt)
{
	if (may_do_better(subject, detpmu_sched_summary(sched), attempt)) {
		if (outcome == DETPMU_OVERSHOT)
			retry_widen(subject->session);
		return true;
	}
	subject->losses.inexact++;
	if (is_first_time(scheduled_outcome_name(outcome)))
		scheduled_explain(sched, outcome);
	return false;
}

/* Attempts count from 1. Returns whether there is to be another. */
static bool run_once(struct subject *subject, struct detpmu_sched_config *config,
		     const struct watch *watch, int attempt, struct run *run)
{
	const struct detpmu_summary *summary;
	struct detpmu_sched *sched;
	bool again = false;
	uint32_t outcome;
	int error;

	file_empty(subject->outputs[0]);
	file_empty(subject->outputs[1]);
	config->stdio[0] = subject->input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) :
						file_reopen(subject->input, O_RDONLY);
	error = detpmu_sched_open(config, &sched);
	if (error)
		die("cannot start a run: %s", strerror(-error));
	quit_set_run(sched);
	outcome = detpmu_sched_run(sched);
	quit_set_run(NULL);
	subject->runs++;

	summary = detpmu_sched_summary(sched);
	run->ticks = summary->ticks;
	run->switches = summary->switches;
	run->idle_ns = summary->idle_ns;
	if (quit_wanted() || outcome == DETPMU_CONFINED || outcome == DETPMU_STUCK)
		note_loss(subject, sched, outcome, run);
	else if (outcome == DETPMU_ENDED || outcome == DETPMU_DEADLOCKED)
		judge(subject, outcome, summary->status, run);
	else if (outcome == DETPMU_NOT_STARTED || outcome == DETPMU_FAILED)
		exit(scheduled_explain(sched, outcome));
	else if (outcome == DETPMU_RAN_OUT)
		run->verdict = VERDICT_BUDGET;
	else if (outcome == DETPMU_OVERSHOT || outcome == DETPMU_IN_DOUBT)
		again = note_inexact(subject, sched, outcome, attempt);
	else if (outcome != DETPMU_HALTED && is_first_time(scheduled_outcome_name(outcome)))
		scheduled_explain(sched, outcome);
	if (run->verdict == VERDICT_DEADLOCK && watch->deadlock)
		watch->deadlock(watch->data, sched);
	subject->losses.failures += run_failed(run);
	detpmu_sched_close(sched);
	close(config->stdio[0]);
	return again;
}

static void begin_recording(const struct recording *recording, struct detpmu_sched_config *config)
{
	int error;

	file_empty(recording->schedule);
	file_empty(recording->inputs);
	error = detpmu_writer_open(recording->schedule, &config->record) ?:
		detpmu_inputs_create(recording->inputs, config->setting, &config->record_inputs);
	if (error)
		die("cannot keep a schedule in memory: %s", strerror(-error));
}

/* @recording may be NULL. */
static void run_plan(struct subject *subject, const struct plan *plan, const struct watch *watch,
		     const struct recording *recording, struct run *run)
{
	struct detpmu_sched_config config;
	bool again = true;

	configure(subject, &config);
	config.setting = &subject->setting;
	config.policy = &plan_policy;
	*run = (struct run){ 0 };
	for (int attempt = 1; again && !quit_wanted(); attempt++) {
		uint64_t visits = MAX(run->visits, run->visits_before);

		run_free(run);
		if (recording)
			begin_recording(recording, &config);
		config.data = policy_open(plan, watch, &subject->limits, run);
		run->visits_before = visits;
		again = run_once(subject, &config, watch, attempt, run);
		policy_close(config.data);
		detpmu_writer_close(config.record);
		detpmu_inputs_close(config.record_inputs);
	}
}

static const struct watch unwatched;

void subject_run(struct subject *subject, const struct plan *plan, const struct watch *watch,
		 struct run *run)
{
	run_plan(subject, plan, watch ?: &unwatched, NULL, run);
}

/* The slices have all that the params did, so those must do nothing more. */
static struct plan plan_of(const struct run *run)
{
	return (struct plan){ .slices = run->slices };
}

void subject_repeat(struct subject *subject, const struct run *earlier, const struct watch *watch,
		    struct run *run)
{
	struct plan plan = plan_of(earlier);

	subject_run(subject, &plan, watch, run);
}

static bool replays(struct subject *subject, const struct run *earlier,
		    const struct recording *recording)
{
	struct detpmu_sched_config config;
	struct run run = { 0 };
	bool again = true;

	configure(subject, &config);
	for (int attempt = 1; again; attempt++) {
		struct detpmu_inputs *inputs = NULL;

		again = !lseek(recording->schedule, 0, SEEK_SET) &&
			!detpmu_schedule_open(recording->schedule, &config.replay) &&
			!detpmu_inputs_open(recording->inputs, config.replay, &inputs);
		config.inputs = inputs;
		again = again && run_once(subject, &config, &unwatched, attempt, &run);
		detpmu_inputs_close(inputs);
		detpmu_schedule_close(config.replay);
	}
	return runs_end_alike(&run, earlier);
}

bool subject_record(struct subject *subject, const struct run *earlier,
		    const struct recording *recording)
{
	struct plan plan = plan_of(earlier);
	struct run run;

	run_plan(subject, &plan, &unwatched, recording, &run);
	run_free(&run);
	return runs_end_alike(&run, earlier) && replays(subject, earlier, recording);
}
