// SPDX-License-Identifier: MIT
/* One thread's turn: from stop to stop, until one of them is a switch. */
#include <inttypes.h>
#include <string.h>

#include "engine.h"
#include "margin.h"

/* A thread that has got less far from its last branch may only have been kept from running. */
#define STALL_STEPS	256

void sched_switch(struct thread *thread, uint32_t reason, struct detpmu_switch *change)
{
	struct detpmu_sched *sched = thread->sched;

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
	sched_flush_inputs(sched);
	if (sched->outcome)
		return;

	sched->summary.switches++;
	sched->summary.last_thread = thread->id;
	sched->summary.by_reason[reason]++;
	if (reason != DETPMU_YIELDED)
		sched->spins = 0;
	sched_announce_switch(sched, change);
}

void sched_announce_switch(struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	const struct detpmu_policy *policy = sched->config.policy;
	int err = sched->config.record ? detpmu_writer_add(sched->config.record, change) : 0;

	if (err)
		sched_fail(sched, "write the schedule", err);
	else if (policy->switched)
		policy->switched(sched->config.data, sched, change);
}

void sched_end_turn(struct turn_ctx *ctx, uint32_t reason, const char *note)
{
	struct thread *thread = ctx->thread;
	struct detpmu_switch change = { .note = note };

	if (reason == DETPMU_PREEMPTED && thread->state->position.since != DETPMU_SINCE_UNKNOWN)
		change.since = thread->state->position.since;
	if (reason == DETPMU_EXITED)
		sched_release(thread);
	else if (reason != DETPMU_BLOCKED)
		sched_enqueue(thread);
	ctx->over = true;
	thread->sched->current = NULL;
	sched_switch(thread, reason, &change);
}

void sched_revise(struct turn_ctx *ctx, uint32_t incident)
{
	struct detpmu_sched *sched = ctx->thread->sched;
	uint32_t chosen = ctx->turn->thread;

	if ((sched->replaying && !(sched->config.flags & DETPMU_SCHED_WATCH)) ||
	    !sched->config.policy->revise)
		return;
	sched->config.policy->revise(sched->config.data, sched, incident, ctx->turn);
	sched_check_revision(sched, ctx->turn, chosen);
}

static void on_stall(struct turn_ctx *ctx)
{
	struct detpmu_sched *sched = ctx->thread->sched;
	uint64_t deadline = sched_next_deadline(sched);

	sched_warn(sched, "a loop with no branch to count was preempted by time, so runs may differ");
	if (deadline != DETPMU_FOREVER && deadline > sched_now(sched))
		sched_pass_time(sched, deadline - sched_now(sched));
	sched_end_turn(ctx, DETPMU_STALLED, NULL);
}

/* On the branch clock, only the position right after a tick can be found again, or an aim. */
static bool can_end_here(const struct turn_ctx *ctx)
{
	const struct detpmu_state *state = ctx->thread->state;
	const struct detpmu_sched *sched = ctx->thread->sched;
	const struct detpmu_switch *expected = &sched->expected;
	uint64_t since = state->position.since;

	if (sched->replaying && ctx->thread->info.count == expected->count &&
	    expected->reason == DETPMU_PREEMPTED && since <= expected->since)
		return since == expected->since;
	if (!since)
		return true;
	if (ctx->stepped)
		return !sched->replaying && (state->flags & DETPMU_STATE_MOVED);
	return state->reason == DETPMU_EXIT_REACHED && ctx->exact;
}

/* The thread is parked where it was aimed at, or interrupted. */
static void on_position(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	const struct detpmu_state *state = thread->state;
	uint64_t count = thread->info.count;

	if (state->reason == DETPMU_EXIT_INTERRUPTED && state->position.since) {
		if (state->position.since == DETPMU_SINCE_UNKNOWN ||
		    (count == ctx->nudged_at && state->position.since >= STALL_STEPS)) {
			on_stall(ctx);
			return;
		}
		ctx->nudged_at = count;
	}
	if (!can_end_here(ctx))
		return;

	if (count >= sched_halt_count(thread)) {
		thread->sched->halting = true;
		return;
	}
	if (count >= ctx->turn->until)
		sched_revise(ctx, DETPMU_REACHED);
	if (count >= sched_turn_end(ctx) && !sched_is_over(thread->sched)) {
		sched_mark(thread);
		sched_end_turn(ctx, DETPMU_PREEMPTED, NULL);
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

/* Whether the thread has got past where it was to stop, or into the instruction there. */
static bool has_overshot(const struct turn_ctx *ctx, uint64_t count)
{
	const struct detpmu_state *state = ctx->thread->state;

	if (!ctx->exact || state->reason == DETPMU_EXIT_REACHED || count < ctx->target)
		return false;
	return count > ctx->target || state->cost.skid > state->cost.margin;
}

/* Bring the thread's count up to date. Returns false if the run cannot go on from there. */
static bool follow(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	const struct detpmu_state *state = thread->state;
	struct detpmu_sched *sched = thread->sched;
	bool execs = state->reason == DETPMU_EXIT_EXEC;
	uint64_t count = thread->base + (execs ? state->u.exec.previous : state->position).count;

	if (ctx->turn->flags & DETPMU_TURN_TRACE)
		take_steps(thread);
	sched_advance(thread, count);
	/* A far transfer is miscounted in the same way each time. */
	sched->summary.doubts |= (execs ? state->u.exec.doubts : state->doubts) & ~DETPMU_DOUBT_FAR;
	if (sched->summary.doubts) {
		sched_end(sched, DETPMU_IN_DOUBT, "thread %u has an inexact count", thread->id);
	} else if (state->reason == DETPMU_EXIT_OVERSHOOT && sched->replaying &&
		   state->cost.skid <= state->cost.margin) {
		/* It never came to the address that it was expected at. */
		sched_mark(thread);
		sched_end_turn(ctx, DETPMU_PREEMPTED, NULL);
	} else if (has_overshot(ctx, count)) {
		sched_end(sched, DETPMU_OVERSHOT,
			  "overshoot: thread %u was to stop at %" PRIu64 " but got to %" PRIu64
			  "; run again with --margin %" PRIu64, thread->id, ctx->target, count,
			  safer_margin(sched->config.session,
				       state->cost.margin + count - ctx->target));
	} else if (sched->replaying && count > sched->expected.count &&
		   state->reason == DETPMU_EXIT_SYSCALL) {
		/* Keep a call that the recording never made from taking effect. */
		sched_mark(thread);
		sched_end_turn(ctx, DETPMU_PREEMPTED, "still running");
	}
	return !sched->outcome && !ctx->over;
}

static void on_stop(struct turn_ctx *ctx, int reason)
{
	struct thread *thread = ctx->thread;

	while (reason == -ETIME || (reason == DETPMU_EXIT_BLOCKED && follow(ctx) &&
				    !sched_on_blocked(ctx))) {
		if (reason == -ETIME)
			reason = sched_interrupt(ctx);
		else
			reason = sched_await(thread, detpmu_thread_wait(thread->info.handle));
	}
	if (reason < 0 || reason == DETPMU_EXIT_BLOCKED || !follow(ctx))
		return;

	thread->inside = reason == DETPMU_EXIT_SYSCALL || reason == DETPMU_EXIT_CLONED ||
			 reason == DETPMU_EXIT_FAULT || reason == DETPMU_EXIT_SIGNAL;
	if (reason != DETPMU_EXIT_CLONED && reason != DETPMU_EXIT_SYSCALL)
		thread->action = CALL_PROCEED;

	switch (reason) {
	case DETPMU_EXIT_SYSCALL:
		sched_on_syscall(ctx);
		break;
	case DETPMU_EXIT_RETURNED:
	case DETPMU_EXIT_WOKEN:
		thread->inside = sched_restarts((long)thread->state->u.call.result);
		break;
	case DETPMU_EXIT_CLONED:
		sched_on_cloned(thread);
		break;
	case DETPMU_EXIT_EXEC:
		sched_on_exec(ctx);
		break;
	case DETPMU_EXIT_EXITED:
	case DETPMU_EXIT_DETACHED:
		if (!ctx->faulted)
			sched_note_killed(thread);
		sched_on_gone(ctx);
		break;
	case DETPMU_EXIT_FAULT:
		thread->retries = sched_generated_fault(thread);
		thread->skips = !thread->retries && sched_pin_fault(thread);
		if (!thread->skips && !thread->retries)
			sched_revise(ctx, DETPMU_FAULTING);
		break;
	case DETPMU_EXIT_SIGNAL:
		sched_on_handler(thread);
		break;
	case DETPMU_EXIT_KERNEL:
	case DETPMU_EXIT_WATCH:
		break;
	default:
		on_position(ctx);
		break;
	}
	ctx->faulted = reason == DETPMU_EXIT_FAULT && !thread->skips && !thread->retries;
}

void sched_take_turn(struct thread *thread, struct detpmu_turn *turn)
{
	struct detpmu_sched *sched = thread->sched;
	struct turn_ctx ctx = {
		.thread = thread,
		.turn = turn,
		.first_count = thread->info.count - thread->head_start,
		.target = DETPMU_FOREVER,
		.nudged_at = DETPMU_FOREVER,
	};
	bool woken = thread->woken;

	sched_dequeue(thread);
	sched->current = thread;
	sched->company = false;
	thread->woken = false;
	thread->head_start = 0;
	sched_pin_turn(thread);
	if (woken && thread->action == CALL_WAITS)
		sched_on_woken(&ctx);
	else if (woken)
		on_stop(&ctx, (int)thread->state->reason);

	while (!ctx.over && !sched_is_over(sched)) {
		if (sched->company) {
			sched->company = false;
			sched_revise(&ctx, DETPMU_COMPANY);
			continue;
		}
		if (sched->debugger)
			sched_ask_debugger(&ctx);
		if (!sched->debugger || !sched_is_over(sched))
			on_stop(&ctx, sched_resume(&ctx));
	}
	sched->current = NULL;
	/* It may have been shown a planned stop. */
	if (thread->info.handle)
		thread->state = detpmu_thread_state(thread->info.handle);
}
