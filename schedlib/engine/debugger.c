// SPDX-License-Identifier: MIT
/* Letting a debugger see each stop of a turn, and ask for more. */
#include "engine.h"

void sched_ask_debugger(struct turn_ctx *ctx)
{
	const struct thread *thread = ctx->thread;
	const struct detpmu_state *state = thread->state;
	struct detpmu_sched *sched = thread->sched;
	bool signalled = ctx->faulted || state->reason == DETPMU_EXIT_SIGNAL;
	struct sched_stop stop = {
		.thread = thread->id,
		.is_settled = (state->flags & DETPMU_STATE_PARKED) && !thread->in_call &&
			      !thread->skips && (signalled || !thread->inside),
		.needs_kernel = thread->process->space->generated.nr_open,
		.has_faulted = ctx->faulted,
		.signal = signalled ? state->u.signal.number : 0,
		.expected = sched->replaying ? &sched->expected : NULL,
	};

	ctx->resume = (struct sched_resume){ 0 };
	sched->debugger->resume(sched->config.data, &stop, &ctx->resume);
}

long sched_debug_call(struct detpmu_sched *sched, uint32_t thread, long nr,
		      const unsigned long args[6])
{
	return sched_call_through(sched_find(sched, thread), nr, args, 0);
}

bool sched_debug_emulate(struct detpmu_sched *sched, uint32_t thread)
{
	return sched_pin_fault(sched_find(sched, thread));
}

void sched_debug_note_call(struct detpmu_sched *sched, uint32_t thread)
{
	struct thread *caller = sched_find(sched, thread);
	const struct call call = sched_call_of(caller->state);

	if (sched->checkpointing && !(caller->state->flags & DETPMU_STATE_FOREIGN))
		sched_checkpointing_on_call(caller, &call);
}

void sched_debug_read_vectors(struct detpmu_sched *sched, uint32_t thread,
			      struct detpmu_vectors *vectors)
{
	sched_read_vectors(sched_find(sched, thread), vectors);
}

bool sched_debug_load_vectors(struct detpmu_sched *sched, uint32_t thread,
			      const struct detpmu_vectors *vectors, unsigned long stack)
{
	return sched_load_vectors(sched_find(sched, thread), vectors, stack);
}
