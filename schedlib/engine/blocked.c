// SPDX-License-Identifier: MIT
/* The thread in its turn has gone to sleep in a call that it makes itself. */
#include "engine.h"

/* Whether @rule has just handled the thread's call, and said @action. */
static bool ruled(const struct thread *thread, const struct rule *rule, enum action action)
{
	return rule && rule->nr == thread->call.nr && thread->action == action;
}

/* Version 1 went by how long it slept, and so only the schedule knows. */
static bool may_wait(const struct thread *thread)
{
	const struct detpmu_sched *sched = thread->sched;

	if (sched_closes_table(&sched->setting))
		return sched_may_wait(thread->state->u.call.nr);
	return !sched->replaying || (sched->expected.reason == DETPMU_BLOCKED &&
				     sched->expected.count == thread->info.count);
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
		sched_read_call(thread);
		thread->action = CALL_MAY_BLOCK;
		sched_end_blocked(ctx, "a stop signal");
		return true;
	}

	if (thread->state->u.call.nr < DETPMU_MAX_CALLS)
		rule = thread->sched->rules[thread->state->u.call.nr];
	if (ruled(thread, rule, CALL_OUTPUT))
		return false;
	if (ruled(thread, rule, CALL_MAY_BLOCK)) {
		if (sched_closes_table(&thread->sched->setting) && sched_opens_plain_file(thread))
			return false;
	} else {
		if (!may_wait(thread))
			return false;
		sched_read_call(thread);
		thread->action = sched_may_block_on_sharers(thread);
	}
	sched_end_blocked(ctx, rule ? rule->name : "a system call");
	return true;
}
