// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control.h"
#include "files.h"
#include "origin.h"
#include "quit.h"
#include "schedule.h"
#include "subject.h"
#include "table.h"

#define RING_STEPS	4096
#define MOST_STUCK	3
#define ASSERTION_REACH	4096	/* bytes from the end of stderr */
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
		subject->session = scheduled_session(options, subject->origin ?
						     subject->setting.clock : options->clock);
	}
	error = detpmu_session_sample(subject->session, &sampling);
	if (error)
		die("cannot make a ring for steps: %s; is the module as new as this program?",
		    strerror(-error));
	for (size_t i = 0; i < ARRAY_SIZE(subject->outputs); i++)
		subject->outputs[i] = file_in_memory();
	detpmu_snapshot_close(subject->snapshot);
	if (subject->snapshots && detpmu_snapshot_open(&subject->snapshot))
		die("out of memory");
	detpmu_sandbox_close(subject->sandbox);
	subject->sandbox = subject->origin ? replaying_world(options, &subject->origin->file) :
					     world_open(options, &subject->setting);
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
	detpmu_snapshot_close(subject->snapshot);
	detpmu_sandbox_close(subject->sandbox);
	margins_keep(subject->session);
	detpmu_session_close(subject->session);
	for (size_t i = 0; i < ARRAY_SIZE(subject->outputs); i++)
		close(subject->outputs[i]);
}

static bool is_first_time(const char *text)
{
	static struct table said;

	return !(*table_at(&said, mix_text(text)))++;
}

static void configure(const struct subject *subject, struct detpmu_sched_config *config)
{
	scheduled_config(subject->options, subject->session, config);
	config->flags |= DETPMU_SCHED_STDIO | DETPMU_SCHED_KEEP_KINDS;
	config->sandbox = subject->sandbox;
	config->snapshot = subject->snapshot;
	config->idle_limit_ns = subject->limits.idle_ns;
	config->stdio[1] = subject->outputs[0];
	config->stdio[2] = subject->outputs[1];
}

static uint64_t mark_of(const struct subject *subject, const struct run *run)
{
	char assertion[ASSERTION_SIZE], *text;
	uint64_t skipped;
	size_t length;

	if (run->code == SIGSEGV || run->code == SIGBUS || run->code == SIGFPE ||
	    run->code == SIGILL)
		return run->fault;
	if (run->code != SIGABRT)
		return 0;
	text = file_tail(subject->outputs[1], ASSERTION_REACH, &length, &skipped);
	symptom_find_assertion(text, length, assertion);
	free(text);
	return mix_text(assertion);
}

static void judge(const struct subject *subject, uint32_t outcome, int status, struct run *run)
{
	if (outcome == DETPMU_DEADLOCKED) {
		run->verdict = VERDICT_DEADLOCK;
	} else if (WIFSIGNALED(status)) {
		run->verdict = VERDICT_SIGNAL;
		run->code = WTERMSIG(status);
		run->mark = subject->tells_apart ? mark_of(subject, run) : 0;
	} else if (WEXITSTATUS(status)) {
		run->verdict = VERDICT_STATUS;
		run->code = WEXITSTATUS(status);
	} else if (file_has(subject->outputs[1], symptom_has_report) ||
		   file_has(subject->outputs[0], symptom_has_report)) {
		run->verdict = VERDICT_SANITIZER;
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
	if (is_first_time(detpmu_outcome_name(outcome)))
		scheduled_explain(sched, outcome);
	return false;
}

static int open_input(const struct subject *subject)
{
	if (subject->input < 0)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (subject->setting.stdio[STDIN_FILENO] != DETPMU_STDIO_FILE)
		return file_as_pipe(subject->input);
	return file_reopen(subject->input, O_RDONLY);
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
	config->stdio[0] = open_input(subject);
	error = detpmu_sched_open(config, &sched);
	if (error)
		die("cannot start a run: %s", detpmu_strerror(error));
	if ((config->flags & DETPMU_SCHED_WATCH) && !policy_follows(config->data))
		detpmu_sched_leave_schedule(sched);
	quit_set_run(sched);
	outcome = detpmu_sched_run(sched);
	quit_set_run(NULL);
	subject->runs += outcome != DETPMU_AGAIN;
	subject->outcome = outcome;

	summary = detpmu_sched_summary(sched);
	run->ticks = summary->ticks;
	run->switches = summary->switches;
	run->idle_ns = summary->idle_ns;
	if (outcome == DETPMU_AGAIN)
		again = true;
	else if (quit_wanted() || outcome == DETPMU_CONFINED || outcome == DETPMU_STUCK)
		note_loss(subject, sched, outcome, run);
	else if (outcome == DETPMU_ENDED || outcome == DETPMU_DEADLOCKED)
		judge(subject, outcome, summary->status, run);
	else if (outcome == DETPMU_NOT_STARTED || outcome == DETPMU_FAILED)
		exit(scheduled_explain(sched, outcome));
	else if (outcome == DETPMU_RAN_OUT)
		run->verdict = VERDICT_BUDGET;
	else if (outcome == DETPMU_OVERSHOT || outcome == DETPMU_IN_DOUBT)
		again = note_inexact(subject, sched, outcome, attempt);
	else if (outcome == DETPMU_DIVERGED && subject->origin)
		snprintf(subject->divergence, MESSAGE_SIZE, "%s", detpmu_sched_message(sched));
	else if (outcome != DETPMU_HALTED && is_first_time(detpmu_outcome_name(outcome)))
		scheduled_explain(sched, outcome);
	if (run->verdict == VERDICT_DEADLOCK && watch->deadlock)
		watch->deadlock(watch->data, sched);
	subject->losses.failures += run_failed(run);
	detpmu_sched_close(sched);
	close(config->stdio[0]);
	return again;
}

void recording_close(struct recording *recording)
{
	close(recording->schedule);
	close(recording->inputs);
	*recording = (struct recording){ -1, -1 };
}

static void begin_recording(const struct subject *subject, const struct recording *recording,
			    struct detpmu_sched_config *config)
{
	int error;

	file_empty(recording->schedule);
	file_empty(recording->inputs);
	error = detpmu_writer_open(recording->schedule, &config->record);
	if (!error && subject->setting.inputs)
		error = detpmu_inputs_create(recording->inputs, &subject->setting,
					     &config->record_inputs);
	if (error)
		die("cannot keep a schedule in memory: %s", strerror(-error));
}

/* @recording may be NULL. */
static void begin_attempt(const struct subject *subject, const struct recording *recording,
			  struct detpmu_sched_config *config)
{
	if (subject->origin) {
		config->replay = schedule_file_open_again(&subject->origin->file);
		config->inputs = subject->origin->file.stored;
	} else {
		config->setting = &subject->setting;
	}
	if (recording)
		begin_recording(subject, recording, config);
}

static void end_attempt(struct detpmu_sched_config *config)
{
	detpmu_writer_close(config->record);
	detpmu_inputs_close(config->record_inputs);
	detpmu_schedule_close(config->replay);
}

/* @recording may be NULL. */
static void run_plan(struct subject *subject, const struct plan *plan, const struct watch *watch,
		     const struct recording *recording, struct run *run)
{
	const struct course *course = subject->origin ? &subject->origin->course : NULL;
	struct detpmu_sched_config config;
	bool again = true;

	configure(subject, &config);
	config.flags |= course ? DETPMU_SCHED_WATCH : 0;
	config.policy = &plan_policy;
	config.plan = policy_foresee;
	*run = (struct run){ 0 };
	for (int attempt = 1; again && !quit_wanted(); attempt++) {
		uint64_t visits = MAX(run->visits, run->visits_before);

		run_free(run);
		begin_attempt(subject, recording, &config);
		config.data = policy_open(plan, course, watch, &subject->limits, run);
		run->visits_before = visits;
		again = run_once(subject, &config, watch, attempt, run);
		attempt -= subject->outcome == DETPMU_AGAIN;
		subject->followed = policy_follows(config.data);
		policy_close(config.data);
		end_attempt(&config);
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

bool subject_complete(struct subject *subject, const struct recording *recording)
{
	struct detpmu_sched_config config;
	struct run run = { 0 };
	bool again = true;

	configure(subject, &config);
	config.policy = &detpmu_policy_round_robin;
	config.plan = detpmu_plan_round_robin;
	for (int attempt = 1; again && !quit_wanted(); attempt++) {
		config.data = &(struct detpmu_slices){ .quantum = SCHEDULED_QUANTUM };
		begin_attempt(subject, recording, &config);
		again = run_once(subject, &config, &unwatched, attempt, &run);
		end_attempt(&config);
	}
	subject->followed = true;
	return run.verdict != VERDICT_VOID;
}

/* A replay has no policy to see a fault, and its digests show that it is the same one. */
static bool replays(struct subject *subject, const struct run *earlier,
		    const struct recording *recording)
{
	struct detpmu_sched_config config;
	struct run run = { .fault = earlier->mark };
	bool again = true;

	configure(subject, &config);
	for (int attempt = 1; again; attempt++) {
		struct detpmu_inputs *inputs = NULL;

		again = !lseek(recording->schedule, 0, SEEK_SET) &&
			!detpmu_schedule_open(recording->schedule, &config.replay) &&
			(!subject->setting.inputs ||
			 !detpmu_inputs_open(recording->inputs, config.replay, &inputs));
		config.inputs = inputs;
		again = again && run_once(subject, &config, &unwatched, attempt, &run);
		detpmu_inputs_close(inputs);
		detpmu_schedule_close(config.replay);
	}
	return runs_end_alike(&run, earlier);
}

bool subject_record_once(struct subject *subject, const struct run *earlier,
			 const struct recording *recording)
{
	struct plan plan = plan_of(earlier);
	struct run run;

	run_plan(subject, &plan, &unwatched, recording, &run);
	run_free(&run);
	return runs_end_alike(&run, earlier);
}

bool subject_record(struct subject *subject, const struct run *earlier,
		    const struct recording *recording)
{
	return subject_record_once(subject, earlier, recording) &&
	       replays(subject, earlier, recording);
}
