// SPDX-License-Identifier: MIT
/* The system calls of the thread in its turn, and their handlers. */
#include <stdlib.h>
#include <sys/param.h>

#include "engine.h"

/* A turn that is shorter, and ends in a yield, is a round of a wait. */
#define SPIN_TICKS		10000
/* After so many such rounds each takes more virtual time, up to a millisecond. */
#define FREE_SPINS		64
#define MAX_SPIN_SHIFT		20

void sched_end_blocked(struct turn_ctx *ctx, const char *name)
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
			sched_end_blocked(ctx, name);
			return;
		}
		if (reason != DETPMU_EXIT_RETURNED && reason != DETPMU_EXIT_WOKEN)
			return;
		if (wait->input) {
			sched_arrive(thread);
			sched_end_blocked(ctx, name);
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

void sched_read_call(struct thread *thread)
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
	sched_read_call(thread);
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
		serve(ctx, sched_handle_call(thread));
}
