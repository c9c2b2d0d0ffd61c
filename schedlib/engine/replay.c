// SPDX-License-Identifier: MIT
/* Taking the turns from a schedule, and comparing each with what then happens. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "engine.h"
#include "errors.h"

/* How long a replay waits for input before it says so, and for anything else from outside. */
#define INPUT_NOTICE_NS		(2 * NS_PER_SECOND)
#define OUTSIDE_PATIENCE_NS	(10 * NS_PER_SECOND)
/* It waits in such steps, so that time for which its job is stopped does not count. */
#define LISTEN_STEP_NS		(100 * NS_PER_MS)

static void diverge(struct detpmu_sched *sched, const char *expected, const char *actual,
		    const char *why)
{
	sched_end(sched, DETPMU_DIVERGED,
		  "diverged at switch %" PRIu64 " (line %" PRIu64 "): %s\n"
		  "  expected: %s\n"
		  "  actual:   %s",
		  sched->summary.switches + 1, detpmu_schedule_line(sched->config.replay), why,
		  expected, actual);
}

static void diverge_from_switch(struct detpmu_sched *sched, const char *actual, const char *why)
{
	char expected[512];

	detpmu_switch_format(&sched->expected, expected, sizeof(expected));
	diverge(sched, expected, actual, why);
}

static void check_header(struct detpmu_sched *sched, const char *expected, const char *actual,
			 const char *what, const char *fix)
{
	if (expected && strcmp(expected, actual) != 0)
		sched_end(sched, DETPMU_DIVERGED,
			  "diverged before switch 1: %s is not the recorded one; %s%s\n"
			  "  expected: %s\n"
			  "  actual:   %s",
			  what, fix, "to try all the same, take its line out of the schedule",
			  expected, *actual ? actual : "none");
}

void sched_replay_begin(struct detpmu_sched *sched)
{
	check_header(sched, sched->setting.build_id, sched->image.build_id,
		     "the program's build id", "");
	check_header(sched, sched->setting.cpu, sched->cpu, "the CPU",
		     "replay it on that model, or with the inputs of its recording on any that has its features; ");
}

static const char *difference(const struct detpmu_switch *expected,
			      const struct detpmu_switch *actual)
{
	if (expected->reason != actual->reason)
		return "the turn ended in another way";
	if (expected->count != actual->count ||
	    (expected->reason == DETPMU_PREEMPTED && expected->since != actual->since))
		return "the turn ended at another position";
	if ((expected->has & DETPMU_HAS_PC) && expected->pc != actual->pc)
		return "the thread is at another address";
	if ((expected->has & DETPMU_HAS_LENGTH) && expected->length != actual->length)
		return "the input from outside has another length";
	if (!(expected->has & DETPMU_HAS_DIGEST) || expected->digest == actual->digest)
		return NULL;
	if (expected->reason == DETPMU_EXECUTED && expected->note &&
	    strcmp(expected->note, actual->note) != 0)
		return "the thread ran another program";
	return "the thread's registers, input or output differ";
}

void sched_replay_check(struct detpmu_sched *sched, const struct detpmu_switch *actual)
{
	const char *why = difference(&sched->expected, actual);
	char text[512];

	if (!why)
		return;
	detpmu_switch_format(actual, text, sizeof(text));
	diverge_from_switch(sched, text, why);
}

static void cannot_run(struct detpmu_sched *sched, const struct thread *thread)
{
	char text[128];

	if (!thread)
		snprintf(text, sizeof(text), "there is no thread %u", sched->expected.thread);
	else if (thread->info.standing == DETPMU_WAITING)
		snprintf(text, sizeof(text), "thread %u is blocked in %s at %" PRIu64, thread->id,
			 thread->info.call, thread->info.count);
	else
		snprintf(text, sizeof(text), "thread %u %s at %" PRIu64, thread->id,
			 thread->info.standing == DETPMU_GONE ? "has ended" : "is not waiting",
			 thread->info.count);
	diverge_from_switch(sched, text, "its thread cannot take that turn");
}

static bool await_arrival(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	uint64_t waited = 0;

	while (thread->info.standing == DETPMU_WAITING &&
	       !(thread->arrived && sched_confirm_arrival(thread))) {
		uint64_t began = sched_real_now();

		if (sched_is_over(sched) || waited > OUTSIDE_PATIENCE_NS)
			return false;
		if (waited > INPUT_NOTICE_NS)
			sched_warn(sched, "waiting for what came from outside in the recording");
		sched_poll_outside(sched, LISTEN_STEP_NS);
		waited += MIN(sched_real_now() - began, LISTEN_STEP_NS);
	}
	/* A signal can have woken it, where in the recording it had arrived already. */
	return thread->arrived || (thread->woken && thread->info.standing == DETPMU_RUNNABLE);
}

static void end_sleep(struct thread *thread)
{
	if (thread->info.standing == DETPMU_WAITING && !thread->arrived) {
		detpmu_thread_cancel(thread->info.handle);
		sched_settle(thread->sched);
	}
}

/* Whether what the thread waits for is at hand, or is nothing: the end of its input. */
static bool needs_no_arrival(const struct thread *thread)
{
	const struct detpmu_sched *sched = thread->sched;
	const struct detpmu_switch *expected = &sched->expected;

	return sched_has_inputs(sched) || (thread->wait.input && sched_is_repeating(sched)) ||
	       (thread->wait.take && (expected->has & DETPMU_HAS_LENGTH) && !expected->length);
}

static void replay_input(struct detpmu_sched *sched, struct thread *thread)
{
	const struct detpmu_switch *expected = &sched->expected;

	if (expected->has & DETPMU_HAS_TIME)
		sched_pass_time_to(sched, expected->time_ns);
	if (thread && thread->process && sched_raise_pending(thread))
		sched_settle(sched);
	if (thread && needs_no_arrival(thread))
		end_sleep(thread);
	if (thread && await_arrival(thread))
		sched_admit(thread, expected);
	else
		cannot_run(sched, thread);
}

/* The outside had a part in its wait, so only the inputs tell when that ended. */
static void wake_as_recorded(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	const struct event *event = sched_event_at(sched, thread, EVENT_PENDING) ?:
				    sched_event_at(sched, thread, EVENT_WAKE);

	if (!event)
		return;
	sched_pass_time_to(sched, event->time_ns);
	if (thread->process && sched_raise_pending(thread))
		sched_settle(sched);
	end_sleep(thread);
	if (thread->arrived)
		sched_unblock(thread);
}

void detpmu_sched_leave_schedule(struct detpmu_sched *sched)
{
	if (is_null(sched) || !sched->replaying)
		return;
	if (!sched->config.policy->choose) {
		sched_end(sched, DETPMU_FAILED, "%s() needs a policy with choose() to go on under",
			  __func__);
		return;
	}
	sched->replaying = false;
	sched->leaving = true;
}

/* Those that slept until the inputs said so now have to see for themselves. */
void sched_replay_left(struct detpmu_sched *sched)
{
	sched->leaving = false;
	list_for_each(thread, &sched->threads) {
		if ((*thread)->wait.replayed && !sched_times_out_anew(*thread))
			end_sleep(*thread);
	}
}

static void pass_idle_time(struct detpmu_sched *sched)
{
	uint64_t quiet_since = sched->timers_started;

	while (sched->root && !sched->queue.count && !sched_is_over(sched) &&
	       sched_skip_ahead(sched, &quiet_since))
		;
}

static void describe_end(char *text, size_t size, uint32_t ending, int status)
{
	if (ending == DETPMU_ENDING_DEADLOCK)
		snprintf(text, size, "a deadlock");
	else if (ending == DETPMU_ENDING_FINISHED && WIFSIGNALED(status))
		snprintf(text, size, "the program's end by signal %d", WTERMSIG(status));
	else if (ending == DETPMU_ENDING_FINISHED)
		snprintf(text, size, "the program's end with status %d", WEXITSTATUS(status));
	else
		snprintf(text, size, "thread %d can run", status);
}

/* The schedule has no more switches. */
static void finish(struct detpmu_sched *sched)
{
	int status = 0;
	uint32_t ending = detpmu_schedule_ending(sched->config.replay, &status);
	char expected[64], actual[64];

	if (ending == DETPMU_ENDING_CONTINUE && sched->config.policy->choose) {
		detpmu_sched_leave_schedule(sched);
		return;
	}
	if (ending != DETPMU_ENDING_FINISHED && ending != DETPMU_ENDING_DEADLOCK) {
		if (sched->alive)
			sched_end(sched, DETPMU_RAN_OUT,
				  "replayed all %" PRIu64 " switches of a recording that was %s",
				  sched->summary.switches,
				  ending == DETPMU_ENDING_CUT_OFF ? "cut off" :
								     "stopped before its end");
		return;
	}

	pass_idle_time(sched);
	describe_end(expected, sizeof(expected), ending, status);
	if (sched->queue.count && sched->root)
		describe_end(actual, sizeof(actual), DETPMU_ENDING_STOPPED,
			     (int)detpmu_sched_runnable(sched, 0));
	else
		describe_end(actual, sizeof(actual),
			     sched->root ? DETPMU_ENDING_DEADLOCK : DETPMU_ENDING_FINISHED,
			     sched->summary.status);

	if (strcmp(expected, actual) != 0)
		diverge(sched, expected, actual, "the run ends in another way");
	else if (sched->root)
		sched_end(sched, DETPMU_DEADLOCKED, "deadlock: all threads are blocked");
	else
		sched_end(sched, DETPMU_ENDED, "the program has ended");
}

static bool read_switch(struct detpmu_sched *sched)
{
	struct detpmu_schedule *schedule = sched->config.replay;
	int ret;

	if (sched_recall_switch(sched))
		return !sched->outcome;
	ret = detpmu_schedule_next(schedule, &sched->expected);
	if (ret > 0)
		sched_note_switch(sched);
	else if (ret == -EBADMSG)
		sched_end(sched, DETPMU_FAILED, "line %" PRIu64 " of the schedule: %s",
			  detpmu_schedule_line(schedule), detpmu_schedule_error(schedule));
	else if (ret < 0)
		sched_fail(sched, "read the schedule", ret);
	else
		finish(sched);
	return ret > 0;
}

/* The thread whose turn the next line ends, or NULL if that line is dealt with. */
struct thread *sched_replay_next(struct detpmu_sched *sched)
{
	struct thread *thread;

	sched_repeat_signals(sched);
	if (!sched->alive || !read_switch(sched))
		return NULL;
	thread = sched_find(sched, sched->expected.thread);
	if (sched->expected.reason == DETPMU_INPUT) {
		replay_input(sched, thread);
		return NULL;
	}

	if (thread && thread->info.standing == DETPMU_WAITING)
		wake_as_recorded(thread);
	/* In the recording a signal woke it before the outside did. */
	if (thread && thread->arrived && !thread->timer.slot)
		sched_unblock(thread);
	if (thread && sched_fast_forward(thread))
		return thread;
	cannot_run(sched, thread);
	return NULL;
}

/* The last thread has gone. */
void sched_replay_end(struct detpmu_sched *sched)
{
	if (read_switch(sched))
		diverge_from_switch(sched, "the program has ended", "the run ends early");
}
