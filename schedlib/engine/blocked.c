// SPDX-License-Identifier: MIT
/* The thread in its turn has gone to sleep in a call that it makes itself. */
#include <poll.h>

#include "engine.h"

/* How long a call that has no known reason to wait for a member may keep the turn. */
#define GRACE_MS		200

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
		sched_read_call(thread);
		thread->action = CALL_MAY_BLOCK;
		sched_end_blocked(ctx, "a stop signal");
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
		sched_read_call(thread);
		thread->action = known_to_wait ? sched_may_block_on_sharers(thread) :
						  sched_may_block_on_anyone(thread);
	}
	sched_end_blocked(ctx, rule ? rule->name : "a system call");
	return true;
}
