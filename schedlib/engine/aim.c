// SPDX-License-Identifier: MIT
/* How far, and for how long, the thread in its turn may run before it is seen again. */
#include <string.h>
#include <sys/param.h>

#include "engine.h"

/* How far past the end of a recorded turn a replay lets a thread get before it looks. */
#define GUARD_TICKS	1000
/* How often a thread is checked for a loop that has no branch to count. */
#define STALL_NS	(250 * NS_PER_MS)
/* No run is much longer, so a thread soon stands still once the scheduler's job is stopped. */
#define MAX_RUN_TICKS	(1ULL << 26)
#define MAX_RUN_STEPS	(1ULL << 14)

static bool counts_branches(const struct detpmu_sched *sched)
{
	return sched->setting.clock == DETPMU_CLOCK_BRANCHES;
}

/* The thread's count at which a timer is due, or a look at what the outside has done. */
static uint64_t deadline_count(const struct thread *thread)
{
	const struct detpmu_sched *sched = thread->sched;
	uint64_t deadline = MIN(sched_next_deadline(sched), sched_next_poll(sched));
	uint64_t now = sched_now(sched);

	if (deadline == DETPMU_FOREVER)
		return DETPMU_FOREVER;
	return thread->info.count +
	       (deadline > now ? howmany(deadline - now, sched_ticks_to_ns(sched, 1)) : 0);
}

uint64_t sched_turn_end(const struct turn_ctx *ctx)
{
	const struct detpmu_sched *sched = ctx->thread->sched;
	const struct detpmu_switch *expected = &sched->expected;

	if (sched->replaying)
		return expected->count + (expected->reason == DETPMU_PREEMPTED ? 0 : GUARD_TICKS);
	if (ctx->wants_end)
		return ctx->thread->info.count;
	return MIN(ctx->turn->until, deadline_count(ctx->thread));
}

uint64_t sched_halt_count(const struct thread *thread)
{
	const struct detpmu_sched *sched = thread->sched;

	return thread->id == sched->halt_thread ? sched->halt_count : DETPMU_FOREVER;
}

/* The first count at which the thread could be stopped the same way again. */
static uint64_t soonest(const struct thread *thread)
{
	return thread->info.count + (thread->inside || thread->state->position.since);
}

static bool can_reach(const struct thread *thread, const struct detpmu_switch *change)
{
	uint64_t since = thread->state->position.since;

	if (change->count != thread->info.count)
		return change->count > thread->info.count;
	return thread->inside ? change->since > since : change->since >= since;
}

static uint64_t longest_run(const struct thread *thread)
{
	if (thread->state->backend == DETPMU_BACKEND_STEP)
		return MAX_RUN_STEPS;
	return MAX_RUN_TICKS / sched_ticks_to_ns(thread->sched, 1);
}

void sched_aim(struct turn_ctx *ctx, struct detpmu_run *run)
{
	const struct thread *thread = ctx->thread;
	const struct detpmu_sched *sched = thread->sched;
	const struct detpmu_switch *expected = &sched->expected;
	uint64_t end = sched_turn_end(ctx);
	uint64_t until = ctx->resume.until ?: DETPMU_FOREVER;
	uint64_t target = MIN(MIN(end, sched_halt_count(thread)), MIN(ctx->pause_at, until));
	bool replays = sched->replaying && expected->reason == DETPMU_PREEMPTED && end < until;

	run->size = sizeof(*run);
	run->target.clock = sched->setting.clock;
	if (sched->replaying && ctx->turn->until > thread->info.count)
		target = MIN(target, ctx->turn->until);
	if (ctx->turn->flags & DETPMU_TURN_TRACE) {
		target = MIN(target, thread->info.count + TRACE_TICKS);
		run->flags |= DETPMU_RUN_TRACE;
	}
	ctx->exact = sched->replaying ? replays : !(ctx->turn->flags & DETPMU_TURN_INEXACT);
	ctx->exact |= target != end || end <= soonest(thread) || run->flags || ctx->resume.until;
	if (target > thread->info.count + 2 * longest_run(thread)) {
		target = thread->info.count + longest_run(thread);
		ctx->exact = false;
	}

	if (replays && target == end && can_reach(thread, expected))
		run->target.since = expected->since;
	else
		target = MAX(target, soonest(thread));
	if (replays && target == end && (expected->has & DETPMU_HAS_PC) &&
	    !(run->flags & DETPMU_RUN_TRACE))
		run->pc = expected->pc;

	ctx->target = target;
	run->target.count = target > DETPMU_MAX_COUNT ? DETPMU_FOREVER : target - thread->base;
	if (!ctx->exact) {
		run->flags |= DETPMU_RUN_INEXACT;
	} else if (sched->config.flags & DETPMU_SCHED_MARGIN) {
		run->flags |= DETPMU_RUN_MARGIN;
		run->margin = sched->config.margin;
	}
}

/* A thread that stands at its target takes no step. */
static void add_wishes(struct turn_ctx *ctx, struct detpmu_run *run)
{
	const struct detpmu_position *here = &ctx->thread->state->position;
	const struct sched_resume *wishes = &ctx->resume;

	ctx->stepped = false;
	if (!wishes->flags ||
	    (run->target.count == here->count && run->target.since == here->since))
		return;
	if (wishes->flags & DETPMU_RUN_STEP) {
		*run = (struct detpmu_run){ .size = run->size, .target.clock = here->clock };
		ctx->target = DETPMU_FOREVER;
		ctx->stepped = true;
	}
	run->flags |= wishes->flags;
	memcpy(run->watches, wishes->watches, sizeof(run->watches));
}

/* How much real time the next run may take, or zero for any. */
static uint64_t patience(struct turn_ctx *ctx)
{
	const struct detpmu_sched *sched = ctx->thread->sched;
	uint64_t now;

	if (ctx->turn->real_ns && !ctx->wants_end) {
		now = sched_real_now();
		ctx->real_deadline = ctx->real_deadline ?: now + ctx->turn->real_ns;
		if (now < ctx->real_deadline)
			return ctx->real_deadline - now;
		ctx->wants_end = true;
	}
	return counts_branches(sched) && sched_turn_end(ctx) != DETPMU_FOREVER ? STALL_NS : 0;
}

int sched_resume(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	struct detpmu_sched *sched = thread->sched;
	struct detpmu_run run = { .timeout_ns = patience(ctx) };
	int reason;

	ctx->wants_end |= sched->signals_to_pass && !sched->ahead;
	ctx->pause_at = sched_raise_due(thread);
	if (sched_generated_run(thread))
		ctx->pause_at = MIN(ctx->pause_at, thread->info.count + 1);
	sched_aim(ctx, &run);
	add_wishes(ctx, &run);
	if (!sched->ahead)
		sched_plan(ctx, &run);
	if (thread->retries)
		run.flags |= DETPMU_RUN_RETRY;
	if (thread->skips) {
		run.flags |= DETPMU_RUN_SKIP;
		run.result = thread->in_call ? thread->call.result : 0;
	}
	thread->skips = false;
	thread->retries = false;
	thread->in_call = false;
	reason = sched->ahead ? sched_catch_up(thread, &run) :
				detpmu_thread_run(thread->info.handle, &run);
	/* The wait that would follow a signal has no timeout. */
	if (reason == -EINTR && (run.timeout_ns || sched->signals_to_pass) && !sched_is_over(sched))
		reason = -ETIME;
	return sched_await(thread, reason);
}

/* After -ETIME. */
int sched_interrupt(struct turn_ctx *ctx)
{
	struct detpmu_thread *handle = ctx->thread->info.handle;

	ctx->wants_end |= ctx->real_deadline && sched_real_now() >= ctx->real_deadline;
	ctx->wants_end |= ctx->thread->sched->signals_to_pass;
	detpmu_thread_interrupt(handle);
	return sched_await(ctx->thread, detpmu_thread_wait(handle));
}
