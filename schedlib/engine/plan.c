// SPDX-License-Identifier: MIT
/*
 * Planned turns. The engine works out the runs that it will make if each ends its turn at its
 * target, and has the module make them. Then it catches up: it takes those turns like any
 * others, policy and checks included, but finds that each run has been made.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "engine.h"

#define CAPACITY	128
/* A queue costs about as much as so many planned turns save. */
#define WORTH_A_QUEUE	8
/* A plan is that much longer than twice what the last one got through. */
#define SPARE_TURNS	4
/* No turn begins later in a plan, so that a halt from another thread is soon seen. */
#define MAX_PLAN_NS	(1ULL << 27)

struct planned {
	struct thread *thread;
	struct detpmu_run run;
	uint64_t count;		/* the thread's, before it */
	uint32_t slot;		/* likewise */
};

struct planner {
	struct detpmu_queue *queue;
	uint32_t missed;	/* turns that could have been planned, while there was no queue */
	uint32_t begun;		/* in the last plan */
	uint32_t count;
	struct planned turns[CAPACITY];
};

/* Where the run stands while its future is worked out. */
struct outlook {
	struct turn_ctx ctx;
	struct detpmu_turn turn;
	uint64_t cursor;	/* the policy's, or the number of switches that were peeked at */
	uint64_t until_ns;	/* no turn may begin from then on */
	uint64_t until_switch;	/* or after so many switches */
};

static bool may_plan(const struct detpmu_sched *sched)
{
	if (sched->debugger || sched->leaving || !sched->root || sched->signals_to_pass ||
	    sched_snapshot_is_logging(sched))
		return false;
	if (!sched->replaying)
		return sched->config.plan && !sched_has_inputs(sched);
	return (sched->config.flags & (DETPMU_SCHED_PLAN | DETPMU_SCHED_WATCH)) ==
	       DETPMU_SCHED_PLAN && !sched_keeps_switches(sched);
}

/* Whether the engine has nothing to do for the thread but run it. */
static bool is_plain(const struct thread *thread)
{
	return !thread->woken && !thread->in_call && !thread->inside && !thread->skips &&
	       !thread->retries && !thread->process->space->generated.ranges.count &&
	       !sched_has_cpu_timers(thread->process);
}

/* A nearer target depends on how the thread's last stop was. */
static bool can_be_planned(const struct turn_ctx *ctx, const struct detpmu_run *run)
{
	return ctx->target > ctx->thread->info.count + 1 && !ctx->turn->real_ns &&
	       !(run->flags & DETPMU_RUN_TRACE);
}

/* Whether the turn is over if its run gets to the target. */
static bool ends_at_target(const struct turn_ctx *ctx)
{
	const struct detpmu_sched *sched = ctx->thread->sched;

	if (!ctx->exact || ctx->target >= sched_halt_count(ctx->thread))
		return false;
	if (!sched->replaying)
		return ctx->target == ctx->turn->until;
	/* Reading on would take its note away. */
	return sched->expected.reason == DETPMU_PREEMPTED && !sched->expected.note &&
	       ctx->target == sched->expected.count;
}

/* Do to the run what the end of that turn will, as far as a policy can see. */
static void foresee_switch(struct thread *thread, uint64_t count)
{
	struct detpmu_summary *summary = &thread->sched->summary;

	summary->ticks += count - thread->info.count;
	summary->virtual_ns += sched_ticks_to_ns(thread->sched, count - thread->info.count);
	summary->switches++;
	summary->by_reason[DETPMU_PREEMPTED]++;
	summary->last_thread = thread->id;
	thread->info.count = count;
	sched_enqueue(thread);
}

static struct thread *foresee_thread(struct detpmu_sched *sched, struct outlook *outlook)
{
	struct detpmu_turn *turn = &outlook->turn;

	*turn = (struct detpmu_turn){ detpmu_sched_runnable(sched, 0), .until = DETPMU_FOREVER };
	if (sched_now(sched) >= outlook->until_ns ||
	    sched->summary.switches >= outlook->until_switch)
		return NULL;
	if (!sched->replaying)
		return sched->config.plan(sched->config.data, sched, &outlook->cursor, turn) ?
		       sched_find(sched, turn->thread) : NULL;
	if (!sched_peek_switch(sched->config.replay, outlook->cursor++, &sched->expected) ||
	    sched->expected.reason == DETPMU_INPUT)
		return NULL;
	return sched_find(sched, sched->expected.thread);
}

/* Returns false unless the next turn is known. Its thread has then left the run queue. */
static bool foresee_turn(struct detpmu_sched *sched, struct outlook *outlook, struct planned *next)
{
	struct thread *thread = foresee_thread(sched, outlook);

	if (!thread || thread->info.standing != DETPMU_RUNNABLE || !is_plain(thread))
		return false;
	*next = (struct planned){ thread, .count = thread->info.count, .slot = thread->slot };
	outlook->ctx = (struct turn_ctx){ thread, &outlook->turn, .pause_at = DETPMU_FOREVER };
	sched_aim(&outlook->ctx, &next->run);
	if (!can_be_planned(&outlook->ctx, &next->run))
		return false;
	sched_dequeue(thread);
	return true;
}

/* Add to the planner's first turn, and leave the run as it was. */
static void foresee(struct planner *planner, const struct turn_ctx *ctx)
{
	struct detpmu_sched *sched = ctx->thread->sched;
	const struct detpmu_summary summary = sched->summary;
	const struct detpmu_switch expected = sched->expected;
	uint32_t most = MIN(2 * planner->begun + SPARE_TURNS, CAPACITY);
	struct outlook outlook = {
		.ctx = *ctx,
		.until_ns = MIN(sched_quiet_until(sched), sched_now(sched) + MAX_PLAN_NS),
		.until_switch = sched_switches_before_event(sched),
	};

	while (planner->count < most && ends_at_target(&outlook.ctx)) {
		struct thread *last = outlook.ctx.thread;

		foresee_switch(last, outlook.ctx.target);
		if (!foresee_turn(sched, &outlook, &planner->turns[planner->count])) {
			sched_undo_enqueue(last);
			break;
		}
		planner->count++;
	}

	for (struct planned *turn = &planner->turns[planner->count - 1];; turn--) {
		turn->thread->info.count = turn->count;
		if (turn == planner->turns)
			break;
		sched_undo_dequeue(turn->thread, turn->slot);
		sched_undo_enqueue(turn[-1].thread);
	}
	sched->summary = summary;
	sched->expected = expected;
}

/* With no queue, or no room for a thread in it, the turns are taken one by one. */
static bool enqueue_turns(struct detpmu_sched *sched, struct planner *planner)
{
	if (!planner->queue && ++planner->missed < WORTH_A_QUEUE)
		return false;
	if (!planner->queue && detpmu_queue_open(sched->config.session, CAPACITY, &planner->queue))
		return false;
	for (uint32_t i = 0; i < planner->count; i++) {
		if (detpmu_queue_add(planner->queue, planner->turns[i].thread->info.handle,
				     &planner->turns[i].run)) {
			detpmu_queue_end(planner->queue);
			return false;
		}
	}
	return true;
}

void sched_plan(const struct turn_ctx *ctx, const struct detpmu_run *run)
{
	struct thread *thread = ctx->thread;
	struct detpmu_sched *sched = thread->sched;
	struct planner *planner;
	int begun;

	if (!ends_at_target(ctx) || !may_plan(sched) || !is_plain(thread) ||
	    !can_be_planned(ctx, run))
		return;
	if (!sched->planner)
		sched->planner = sched_alloc(sched, sizeof(*planner));
	planner = sched->planner;
	if (!planner)
		return;

	planner->turns[0] = (struct planned){ thread, *run, .count = thread->info.count };
	planner->turns[0].run.timeout_ns = 0;
	planner->count = 1;
	foresee(planner, ctx);
	if (planner->count == 1 || !enqueue_turns(sched, planner))
		return;
	begun = detpmu_queue_run(planner->queue, 0, run->timeout_ns);
	planner->begun = MAX(begun, 0);
	sched->ahead = planner->begun;
}

int sched_catch_up(struct thread *thread, const struct detpmu_run *run)
{
	struct detpmu_sched *sched = thread->sched;
	struct planner *planner = sched->planner;
	const struct planned *planned = &planner->turns[planner->begun - sched->ahead];
	int error;

	if (planned->thread != thread || planned->run.flags != run->flags ||
	    memcmp(&planned->run.target, &run->target, sizeof(run->target)) != 0) {
		sched_end(sched, DETPMU_FAILED,
			  "thread %u has had a planned turn, but the policy's choose() or revise() did not keep to its plan()",
			  planned->thread->id);
		return -EPROTO;
	}
	if (--sched->ahead) {
		sched->summary.planned++;
		thread->state = detpmu_queue_next(planner->queue, NULL);
		return DETPMU_EXIT_REACHED;
	}
	detpmu_queue_last(planner->queue, &error);
	if (error == -EINTR || (error == -ETIME && run->timeout_ns))
		return error;
	return detpmu_thread_wait(thread->info.handle);
}

void sched_planner_close(struct planner *planner)
{
	if (planner)
		detpmu_queue_close(planner->queue);
	free(planner);
}
