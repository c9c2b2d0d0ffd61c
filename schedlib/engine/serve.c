// SPDX-License-Identifier: MIT
/* The system calls of the thread in its turn: handling them, and seeing them block. */
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "engine.h"

/* How long a call that has no known reason to wait for a member may keep the turn. */
#define GRACE_MS		200
/* A turn that is shorter, and ends in a yield, is a round of a wait. */
#define SPIN_TICKS		10000
/* After so many such rounds each takes more virtual time, up to a millisecond. */
#define FREE_SPINS		64
#define MAX_SPIN_SHIFT		20

static void block(struct turn_ctx *ctx, const char *name)
{
	sched_block(ctx->thread, name);
	sched_end_turn(ctx, DETPMU_BLOCKED, name);
}

static void yield(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	struct detpmu_sched *sched = thread->sched;

	if (thread->info.count - ctx->first_count >= SPIN_TICKS)
		sched->spins = 0;
	else if (++sched->spins > FREE_SPINS)
		sched_pass_time(sched,
				1ULL << MIN((sched->spins - FREE_SPINS) / 8, MAX_SPIN_SHIFT));
	sched_end_turn(ctx, DETPMU_YIELDED, sched->rules[thread->call.nr]->name);
}

static enum action resume_call(struct thread *thread)
{
	struct wait *wait = &thread->wait;

	if (!wait->taken) {
		wait->sleep.result = (long)thread->state->u.call.result;
		wait->signalled = thread->state->flags & DETPMU_STATE_SIGNALLED;
	}
	return wait->resume(thread, &thread->call);
}

/* Go on with a caught call until the thread can run, or its turn is over. */
static void serve(struct turn_ctx *ctx, enum action action)
{
	struct thread *thread = ctx->thread;
	const char *name = thread->sched->rules[thread->call.nr]->name;
	struct wait *wait = &thread->wait;
	int reason;

	while (action == CALL_WAITS && !sched_is_over(thread->sched)) {
		thread->action = action;
		if (wait->endpoint)
			sched_socket_progress(thread, &thread->call, false);
		reason = sched_detour(thread, wait->sleep.nr, wait->sleep.args, 0);
		if (reason == DETPMU_EXIT_BLOCKED) {
			wait->futile = 0;
			block(ctx, name);
			return;
		}
		if (reason != DETPMU_EXIT_RETURNED && reason != DETPMU_EXIT_WOKEN)
			return;
		if (wait->input) {
			sched_arrive(thread);
			block(ctx, name);
			return;
		}
		wait->futile++;
		action = resume_call(thread);
	}
	thread->action = action;
	thread->skips = action == CALL_DONE || action == CALL_YIELD;
	if (wait->endpoint && thread->skips)
		sched_socket_progress(thread, &thread->call, true);
	if (action == CALL_YIELD)
		yield(ctx);
}

/* The thread has come back from the sleep of a caught call. */
void sched_on_woken(struct turn_ctx *ctx)
{
	serve(ctx, resume_call(ctx->thread));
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

/*
 * Leave the thread as if it had been stopped just before its call, if a replay can do that.
 * Moving its PC away and back is what makes the module forget that it caught the call.
 */
static bool step_back(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	struct detpmu_regs regs = thread->state->regs, elsewhere = { .pc = 0 };

	if (thread->sched->setting.clock != DETPMU_CLOCK_INSTRUCTIONS ||
	    thread->info.count == ctx->first_count ||
	    detpmu_thread_set_regs(thread->info.handle, &elsewhere) ||
	    detpmu_thread_set_regs(thread->info.handle, &regs))
		return false;
	thread->in_call = false;
	thread->inside = false;
	/* Entering the kernel has overwritten some of its registers. */
	thread->regs_digest = 0;
	return true;
}

void sched_on_syscall(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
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
	until = ctx->turn->until;
	if (!sched->rules[thread->call.nr]->hidden) {
		sched->summary.calls++;
		sched_revise(ctx, DETPMU_CALLING);
	}
	if (sched_is_over(sched))
		return;
	if (ctx->turn->until != until && ctx->turn->until <= thread->info.count &&
	    step_back(ctx))
		sched_end_turn(ctx, DETPMU_PREEMPTED, NULL);
	else
		serve(ctx, sched->rules[thread->call.nr]->handle(thread, &thread->call));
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

/* Whether @rule has just handled the thread's call, and said @action. */
static bool ruled(const struct thread *thread, const struct rule *rule, enum action action)
{
	return rule && rule->handle && rule->nr == thread->call.nr && thread->action == action;
}

/* Returns false if the thread keeps its turn. */
bool sched_on_blocked(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	const struct rule *rule = NULL;

	if (thread->state->flags & DETPMU_STATE_STOPPED) {
		/* A debugger or some other outsider has stopped it, which is no part of the run. */
		if (!thread->sched->stops_expected)
			return false;
		read_call(thread);
		thread->action = CALL_MAY_BLOCK;
		block(ctx, "a stop signal");
		return true;
	}

	if (thread->state->u.call.nr < DETPMU_MAX_CALLS)
		rule = thread->sched->rules[thread->state->u.call.nr];
	if (ruled(thread, rule, CALL_OUTPUT))
		return false;
	if (!ruled(thread, rule, CALL_MAY_BLOCK)) {
		bool known_to_wait = rule && !rule->handle;

		if (!known_to_wait && stops_within(thread, GRACE_MS))
			return false;
		read_call(thread);
		thread->action = known_to_wait ? sched_may_block_on_sharers(thread) :
						  sched_may_block_on_anyone(thread);
	}
	block(ctx, rule ? rule->name : "a system call");
	return true;
}
