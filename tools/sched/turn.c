// SPDX-License-Identifier: MIT
/* One thread's turn: from stop to stop, until one of them is a switch. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "turn.h"

/* How long a call that has no known reason to wait for a member may keep the turn. */
#define GRACE_MS		200
/* A turn that is shorter, and ends in a yield, is a round of a wait. */
#define SPIN_TICKS		10000
/* After so many such rounds each takes more virtual time, up to a millisecond. */
#define FREE_SPINS		64
#define MAX_SPIN_SHIFT		20

void sched_switch(struct thread *thread, uint32_t reason, struct detpmu_switch *change)
{
	struct detpmu_sched *sched = thread->sched;
	const struct detpmu_policy *policy = sched->config.policy;
	int err;

	if (sched->outcome)
		return;
	change->thread = thread->id;
	change->reason = reason;
	change->count = thread->info.count;
	change->time_ns = sched_now(sched);
	change->has |= DETPMU_HAS_TIME;
	if (reason != DETPMU_STALLED) {
		change->pc = thread->pc;
		change->digest = sched_digest_of(thread);
		change->has |= thread->pc ? DETPMU_HAS_PC : 0;
		change->has |= thread->regs_digest ? DETPMU_HAS_DIGEST : 0;
	}
	if (sched->replaying)
		sched_replay_check(sched, change);
	if (sched->outcome)
		return;

	sched->summary.switches++;
	sched->summary.last_thread = thread->id;
	sched->summary.by_reason[reason]++;
	if (reason != DETPMU_YIELDED)
		sched->spins = 0;
	err = sched->config.record ? detpmu_writer_add(sched->config.record, change) : 0;
	if (err)
		sched_fail(sched, "write the schedule", err);
	else if (policy->switched)
		policy->switched(sched->config.data, sched, change);
}

static void end_turn(struct course *course, uint32_t reason, const char *note)
{
	struct thread *thread = course->thread;
	struct detpmu_switch change = { .note = note };

	if (reason == DETPMU_PREEMPTED && thread->state->position.since != DETPMU_SINCE_UNKNOWN)
		change.since = thread->state->position.since;
	if (reason == DETPMU_EXITED)
		sched_bury(thread);
	else if (reason != DETPMU_BLOCKED)
		sched_enqueue(thread);
	course->over = true;
	thread->sched->current = NULL;
	sched_switch(thread, reason, &change);
}

static void revise(struct course *course, uint32_t incident)
{
	struct detpmu_sched *sched = course->thread->sched;

	if (!sched->replaying && sched->config.policy->revise)
		sched->config.policy->revise(sched->config.data, sched, incident, course->turn);
}

static void block(struct course *course, const char *name)
{
	sched_block(course->thread, name);
	end_turn(course, DETPMU_BLOCKED, name);
}

static void yield(struct course *course)
{
	struct thread *thread = course->thread;
	struct detpmu_sched *sched = thread->sched;

	if (thread->info.count - course->first_count >= SPIN_TICKS)
		sched->spins = 0;
	else if (++sched->spins > FREE_SPINS)
		sched_pass_time(sched, 1ULL << MIN((sched->spins - FREE_SPINS) / 8, MAX_SPIN_SHIFT));
	end_turn(course, DETPMU_YIELDED, sched->rules[thread->call.nr]->name);
}

static enum verdict resume_call(struct thread *thread)
{
	struct wait *wait = &thread->wait;

	if (!wait->taken) {
		wait->sleep.result = (long)thread->state->u.call.result;
		wait->signalled = thread->state->flags & DETPMU_STATE_SIGNALLED;
	}
	return wait->resume(thread, &thread->call);
}

/* Go on with a caught call until the thread can run, or its turn is over. */
static void serve(struct course *course, enum verdict verdict)
{
	struct thread *thread = course->thread;
	const char *name = thread->sched->rules[thread->call.nr]->name;
	struct wait *wait = &thread->wait;
	int reason;

	while (verdict == CALL_WAITS && !sched_is_over(thread->sched)) {
		thread->verdict = verdict;
		reason = sched_detour(thread, wait->sleep.nr, wait->sleep.args, 0);
		if (reason == DETPMU_EXIT_BLOCKED) {
			wait->futile = 0;
			block(course, name);
			return;
		}
		if (reason != DETPMU_EXIT_RETURNED && reason != DETPMU_EXIT_WOKEN)
			return;
		if (wait->input) {
			sched_arrive(thread);
			block(course, name);
			return;
		}
		wait->futile++;
		verdict = resume_call(thread);
	}
	thread->verdict = verdict;
	thread->skips = verdict == CALL_DONE || verdict == CALL_YIELD;
	if (verdict == CALL_YIELD)
		yield(course);
}

static void read_call(struct thread *thread)
{
	thread->call.nr = (long)thread->state->u.call.nr;
	for (size_t i = 0; i < ARRAY_SIZE(thread->call.args); i++)
		thread->call.args[i] = thread->state->u.call.args[i];
	thread->clone_flags = 0;
	free(thread->wait.saved);
	thread->wait = (struct wait){ .deadline = DETPMU_FOREVER };
	sched_mark(thread);
}

/* Leave the thread as if it had been stopped just before its call, if a replay can do that. */
static bool step_back(struct course *course)
{
	struct thread *thread = course->thread;
	struct detpmu_regs regs = thread->state->regs, elsewhere = { .pc = 0 };

	if (thread->sched->setting.clock != DETPMU_CLOCK_INSTRUCTIONS ||
	    thread->info.count == course->first_count ||
	    detpmu_thread_set_regs(thread->info.handle, &elsewhere) ||
	    detpmu_thread_set_regs(thread->info.handle, &regs))
		return false;
	thread->in_call = false;
	thread->inside = false;
	/* Entering the kernel has overwritten some of its registers. */
	thread->regs_digest = 0;
	return true;
}

static void on_syscall(struct course *course)
{
	struct thread *thread = course->thread;
	struct detpmu_sched *sched = thread->sched;
	uint64_t until;

	if (thread->state->flags & DETPMU_STATE_FOREIGN) {
		sched_end(sched, DETPMU_FAILED,
			  "thread %u made a 32-bit system call; only 64-bit programs can be scheduled",
			  thread->id);
		return;
	}
	read_call(thread);
	thread->in_call = true;
	sched->summary.calls++;
	until = course->turn->until;
	revise(course, DETPMU_CALLING);
	if (sched_is_over(sched))
		return;
	if (course->turn->until != until && course->turn->until <= thread->info.count &&
	    step_back(course))
		end_turn(course, DETPMU_PREEMPTED, NULL);
	else
		serve(course, sched->rules[thread->call.nr]->handle(thread, &thread->call));
}

static bool stops_within(const struct thread *thread, int timeout_ms)
{
	struct pollfd news = { .fd = detpmu_thread_fd(thread->info.handle), .events = POLLIN };
	int ready;

	do
		ready = poll(&news, 1, timeout_ms);
	while (ready < 0 && errno == EINTR && !thread->sched->halting);
	return ready;
}

/* Returns false if the thread keeps its turn. */
static bool on_blocked(struct course *course)
{
	struct thread *thread = course->thread;
	const struct rule *rule = NULL;
	bool caught;

	if (thread->state->flags & DETPMU_STATE_STOPPED) {
		/* The terminal or a debugger has stopped it, which is no part of the run. */
		if (!thread->sched->stops_expected)
			return false;
		read_call(thread);
		thread->verdict = CALL_MAY_BLOCK;
		block(course, "a stop signal");
		return true;
	}

	if (thread->state->u.call.nr < DETPMU_MAX_CALLS)
		rule = thread->sched->rules[thread->state->u.call.nr];
	caught = rule && rule->nr == thread->call.nr && rule->handle;
	if (caught && thread->verdict == CALL_OUTPUT)
		return false;
	if (!caught || thread->verdict != CALL_MAY_BLOCK) {
		if ((!rule || rule->handle) && stops_within(thread, GRACE_MS))
			return false;
		read_call(thread);
		thread->verdict = sched_may_block_on_anyone(thread);
	}
	block(course, rule ? rule->name : "a system call");
	return true;
}

static void on_cloned(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct detpmu_thread *handle;
	struct thread *child;
	int reason = detpmu_thread_child(thread->info.handle, &handle);

	if (reason) {
		sched_fail(sched, "take over a new thread", reason);
		return;
	}
	do
		reason = detpmu_thread_wait(handle);
	while (reason == -EINTR);
	child = sched_adopt(sched, handle, thread);
	if (child && reason == DETPMU_EXIT_STARTED) {
		sched_enqueue(child);
		sched->company = true;
	} else if (child && reason == DETPMU_EXIT_EXITED) {
		sched_bury(child);
	} else {
		sched_fail(sched, "take over a new thread",
			   reason < 0 ? reason : -detpmu_thread_state(handle)->u.detached.error);
	}
}

static void on_exec(struct course *course)
{
	struct thread *thread = course->thread;
	struct image image = { 0 };
	char note[sizeof(image) + 1];

	thread->base = thread->info.count;
	sched_settle(thread->sched);
	sched_new_space(thread);
	sched_mark(thread);
	sched_pin_exec(thread, &image);
	sched_digest(thread, image.build_id, strlen(image.build_id));
	snprintf(note, sizeof(note), "%s %s", image.path, image.build_id);
	end_turn(course, DETPMU_EXECUTED, note);
}

static void on_gone(struct course *course)
{
	struct thread *thread = course->thread;
	const struct detpmu_state *state = thread->state;
	struct detpmu_sched *sched = thread->sched;
	int status = state->reason == DETPMU_EXIT_EXITED ? state->u.exited.status & ~WCOREFLAG : 0;
	char note[32];

	if (state->reason == DETPMU_EXIT_DETACHED) {
		if (state->u.detached.error != EPERM || thread->process == sched->root) {
			sched_end(sched, DETPMU_FAILED, "lost control of thread %u: %s", thread->id,
				  state->u.detached.error == EPERM ?
				  "it ran a program that gains privileges or is unreadable" :
				  strerror(state->u.detached.error));
			return;
		}
		sched_warn(sched, "a program that gains privileges runs unscheduled");
		sched->strays++;
	}
	sched_settle(sched);
	thread->pc = 0;
	thread->regs_digest = (state->digest + status) ?: 1;
	snprintf(note, sizeof(note), WIFSIGNALED(status) ? "signal %d" : "status %d",
		 WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	end_turn(course, DETPMU_EXITED, note);
}

static void on_signal(struct thread *thread)
{
	int number = thread->state->u.signal.number, code = thread->state->u.signal.code;
	bool from_terminal = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
			     number == SIGTSTP || number == SIGWINCH;

	if ((code == SI_KERNEL && from_terminal) ||
	    (code == SI_USER && !thread->state->u.signal.sender))
		sched_warn(thread->sched, "signal %d (%s) came from outside, and cannot be replayed",
			   number, strsignal(number));
}

static void on_stall(struct course *course)
{
	struct detpmu_sched *sched = course->thread->sched;
	uint64_t deadline = sched_next_deadline(sched);

	sched_warn(sched, "a loop with no branch to count was preempted by time, so runs may differ");
	if (deadline != DETPMU_FOREVER && deadline > sched_now(sched))
		sched_pass_time(sched, deadline - sched_now(sched));
	end_turn(course, DETPMU_STALLED, NULL);
}

/* The thread is parked where it was aimed at, or interrupted. */
static void on_position(struct course *course)
{
	struct thread *thread = course->thread;
	const struct detpmu_state *state = thread->state;
	bool aimed = state->reason == DETPMU_EXIT_REACHED && course->exact;
	uint64_t count = thread->info.count;

	if (state->reason == DETPMU_EXIT_INTERRUPTED && state->position.since) {
		if (state->position.since == DETPMU_SINCE_UNKNOWN || count == course->nudged_at) {
			on_stall(course);
			return;
		}
		course->nudged_at = count;
	}
	/* On the branch clock, only the position right after a tick can be found again. */
	if (state->position.since && !aimed)
		return;

	if (count >= sched_halt_count(thread)) {
		thread->sched->halting = true;
		return;
	}
	if (count >= course->turn->until)
		revise(course, DETPMU_REACHED);
	if (count >= sched_turn_end(course) && !sched_is_over(thread->sched)) {
		sched_mark(thread);
		end_turn(course, DETPMU_PREEMPTED, NULL);
	}
}

static void take_steps(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct detpmu_step step;

	while (detpmu_session_next_step(sched->config.session, &step) > 0) {
		step.position.count += thread->base;
		if (sched->config.policy->step)
			sched->config.policy->step(sched->config.data, sched, thread->id, &step);
	}
}

/* Bring the thread's count up to date. Returns false if the run cannot go on from there. */
static bool follow(struct course *course)
{
	struct thread *thread = course->thread;
	const struct detpmu_state *state = thread->state;
	struct detpmu_sched *sched = thread->sched;
	bool execs = state->reason == DETPMU_EXIT_EXEC;
	uint64_t count = thread->base + (execs ? state->u.exec.previous : state->position).count;

	if (course->turn->flags & DETPMU_TURN_TRACE)
		take_steps(thread);
	sched_advance(thread, count);
	sched->summary.doubts |= execs ? state->u.exec.doubts : state->doubts;
	if (sched->summary.doubts) {
		sched_end(sched, DETPMU_IN_DOUBT, "the count of thread %u is not exact", thread->id);
	} else if (state->reason == DETPMU_EXIT_OVERSHOOT && sched->replaying &&
		   state->cost.skid <= state->cost.margin) {
		/* It never came to the address that it was expected at. */
		sched_mark(thread);
		end_turn(course, DETPMU_PREEMPTED, NULL);
	} else if (state->reason == DETPMU_EXIT_OVERSHOOT ||
		   (course->exact && count > course->target && state->reason == DETPMU_EXIT_SYSCALL)) {
		sched_end(sched, DETPMU_OVERSHOT,
			  "overshoot: thread %u was to stop at %" PRIu64 " but got to %" PRIu64
			  "; give a --margin above %" PRIu64, thread->id, course->target, count,
			  (uint64_t)state->cost.margin + count - course->target);
	} else if (sched->replaying && count > sched->expected.count &&
		   state->reason == DETPMU_EXIT_SYSCALL) {
		/* Keep a call that the recording never made from taking effect. */
		sched_mark(thread);
		end_turn(course, DETPMU_PREEMPTED, "still running");
	}
	return !sched->outcome && !course->over;
}

static void on_stop(struct course *course, int reason)
{
	struct thread *thread = course->thread;

	while (reason == -ETIME || (reason == DETPMU_EXIT_BLOCKED && follow(course) &&
				    !on_blocked(course))) {
		if (reason == -ETIME)
			reason = sched_interrupt(course);
		else
			reason = sched_await(thread, detpmu_thread_wait(thread->info.handle));
	}
	if (reason < 0 || reason == DETPMU_EXIT_BLOCKED || !follow(course))
		return;

	thread->inside = reason == DETPMU_EXIT_SYSCALL || reason == DETPMU_EXIT_CLONED ||
			 reason == DETPMU_EXIT_FAULT || reason == DETPMU_EXIT_SIGNAL;
	if (reason != DETPMU_EXIT_CLONED && reason != DETPMU_EXIT_SYSCALL)
		thread->verdict = CALL_PROCEED;

	switch (reason) {
	case DETPMU_EXIT_SYSCALL:
		on_syscall(course);
		break;
	case DETPMU_EXIT_RETURNED:
	case DETPMU_EXIT_WOKEN:
		thread->inside = sched_restarts((long)thread->state->u.call.result);
		break;
	case DETPMU_EXIT_CLONED:
		on_cloned(thread);
		break;
	case DETPMU_EXIT_EXEC:
		on_exec(course);
		break;
	case DETPMU_EXIT_EXITED:
	case DETPMU_EXIT_DETACHED:
		on_gone(course);
		break;
	case DETPMU_EXIT_FAULT:
		thread->skips = sched_pin_fault(thread);
		if (!thread->skips)
			revise(course, DETPMU_FAULTING);
		break;
	case DETPMU_EXIT_SIGNAL:
		on_signal(thread);
		break;
	default:
		on_position(course);
		break;
	}
}

void sched_take_turn(struct thread *thread, struct detpmu_turn *turn)
{
	struct detpmu_sched *sched = thread->sched;
	struct course course = {
		.thread = thread,
		.turn = turn,
		.first_count = thread->info.count,
		.target = DETPMU_FOREVER,
		.nudged_at = DETPMU_FOREVER,
	};
	bool woken = thread->woken;

	sched_dequeue(thread);
	sched->current = thread;
	sched->company = false;
	thread->woken = false;
	sched_pin_turn(thread);
	if (woken && thread->verdict == CALL_WAITS)
		serve(&course, resume_call(thread));
	else if (woken)
		on_stop(&course, (int)thread->state->reason);

	while (!course.over && !sched_is_over(sched)) {
		if (sched->company) {
			sched->company = false;
			revise(&course, DETPMU_COMPANY);
		} else {
			on_stop(&course, sched_resume(&course));
		}
	}
	sched->current = NULL;
}
