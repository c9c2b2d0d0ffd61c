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
	sched_fill_wait_queues(ctx->thread->sched);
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

/* How a sleep has ended, as the inputs hold it. */
struct wake {
	int64_t result;
	uint32_t signalled, timed_out;
};

static enum action resume_call(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct wait *wait = &thread->wait;
	struct wake wake = {
		.result = wait->is_restored ? wait->sleep.result :
					      (long)thread->state->u.call.result,
		.signalled = !!(thread->state->flags & DETPMU_STATE_SIGNALLED),
		.timed_out = wait->timed_out,
	};
	bool recorded;

	wait->is_restored = false;
	if (wait->taken)
		return wait->resume(thread, &thread->call);
	sched_raise_pending(thread);
	sched_note_waking_signal(thread);
	sched_generated_call(thread, &thread->call);
	recorded = sched_take_event(sched, thread, EVENT_WAKE, &wake, sizeof(wake));
	/* The signal is not sent again. */
	if (sched_has_left_recording(sched))
		wake.signalled = !!(thread->state->flags & DETPMU_STATE_SIGNALLED);
	if (recorded || wait->outside || (wait->network && sched->has_signalfd))
		sched_store_event(sched, thread, EVENT_WAKE, &wake, sizeof(wake));
	wait->sleep.result = (long)wake.result;
	wait->signalled = wake.signalled;
	wait->timed_out = wake.timed_out;
	return wait->resume(thread, &thread->call);
}

bool sched_times_out_anew(struct thread *thread)
{
	const struct event *event = sched_event_at(thread->sched, thread, EVENT_WAKE);
	struct wake wake;

	if (!event || thread->sched->replaying || event->length != sizeof(wake))
		return false;
	memcpy(&wake, event->bytes, sizeof(wake));
	return wake.timed_out && thread->wait.deadline != DETPMU_FOREVER;
}

/* Where the inputs answer for a call, they alone say whether it sleeps, and until when. */
static struct call sleep_of(struct thread *thread)
{
	static const struct call none = { .nr = SYS_getpid };
	struct detpmu_sched *sched = thread->sched;
	struct call sleep = thread->wait.sleep;
	bool times_out;

	sched_raise_pending(thread);
	times_out = sched_times_out_anew(thread);
	if (!times_out && sched_event_at(sched, thread, EVENT_WAKE) &&
	    (thread->wait.replayed || thread->wait.endpoint))
		return none;
	if (!thread->wait.replayed)
		return sleep;
	sched_watch_nothing(&sleep);
	return sched->replaying || times_out ? sleep : none;
}

/* Go on with a caught call until the thread can run, or its turn is over. */
static void serve(struct turn_ctx *ctx, enum action action)
{
	struct thread *thread = ctx->thread;
	const char *name = thread->sched->rules[thread->call.nr]->name;
	struct wait *wait = &thread->wait;
	int reason;

	while (action == CALL_WAITS && !sched_is_over(thread->sched)) {
		struct call sleep;

		thread->action = action;
		if (wait->endpoint)
			sched_socket_progress(thread, &thread->call, false);
		sleep = sleep_of(thread);
		if (thread->sched->checkpointing)
			sched_checkpointing_on_sleep(thread, &sleep);
		reason = sched_detour(thread, sleep.nr, sleep.args, 0);
		if (reason == DETPMU_EXIT_BLOCKED) {
			wait->futile = 0;
			sched_end_blocked(ctx, name);
			return;
		}
		if (reason != DETPMU_EXIT_RETURNED && reason != DETPMU_EXIT_WOKEN)
			return;
		if (wait->input || (wait->replayed && !thread->sched->replaying)) {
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
	sched_leave_wait_queue(thread);
	sched_fill_wait_queues(thread->sched);
	sched_digest_call(thread);
	if (action == CALL_YIELD)
		yield(ctx);
}

/* The thread has come back from the sleep of a caught call. */
void sched_on_woken(struct turn_ctx *ctx)
{
	serve(ctx, resume_call(ctx->thread));
}

struct call sched_call_of(const struct detpmu_state *state)
{
	struct call call = { .nr = (long)state->u.call.nr };

	for (size_t i = 0; i < ARRAY_SIZE(call.args); i++)
		call.args[i] = state->u.call.args[i];
	return call;
}

void sched_read_call(struct thread *thread)
{
	thread->call = sched_call_of(thread->state);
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
	const struct call call = sched_call_of(thread->state);
	uint64_t until;

	if (thread->state->flags & DETPMU_STATE_FOREIGN) {
		sched_end(sched, DETPMU_FAILED,
			  "thread %u made a 32-bit system call; only 64-bit programs can be scheduled",
			  thread->id);
		return;
	}
	thread->in_call = true;
	if (sched->snapshot && !sched_snapshot_on_call(ctx, &call))
		return;
	if (sched->checkpointing)
		sched_checkpointing_on_call(thread, &call);
	if (!sched_is_chosen(sched, call.nr)) {
		if (sched->intercepts)
			sched_generated_call(thread, &call);
		return;
	}
	sched_read_call(thread);
	sched_generated_call(thread, &call);
	sched->uses_sigwait |= sched_is_sigwait(thread->call.nr);
	until = ctx->turn->until;
	if (!sched->rules[thread->call.nr]->hidden) {
		sched->summary.calls++;
		sched_revise(ctx, DETPMU_CALLING);
	}
	if (sched_is_over(sched))
		return;
	if (ctx->turn->until != until && ctx->turn->until <= thread->info.count &&
	    step_back(ctx)) {
		sched_end_turn(ctx, DETPMU_PREEMPTED, NULL);
		return;
	}
	sched_count_call(thread);
	serve(ctx, sched_handle_call(thread));
}
