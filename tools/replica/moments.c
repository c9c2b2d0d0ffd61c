// SPDX-License-Identifier: GPL-2.0
/* Naming moments, so that a replica that steps and one that runs free give the same names. */
#include "internal.h"

/* A thread that takes no branch for so long is left to the scheduler, which preempts it. */
#define MAX_PINNED	4096

struct mark {
	struct moment last, left;
	uint64_t module_since;
	bool ran_free;		/* since the last */
	bool is_pinned, left_in_call;
	int fault;		/* the signal of the last, if that was one */
};

static DECLARE_LIST(struct mark, marks);
static uint32_t in_turn;	/* if it has had a moment there */

static struct mark *mark_of(uint32_t thread)
{
	while (marks.count <= thread - DETPMU_FIRST_THREAD)
		list_add(&marks, { 0 });
	return &marks.at[thread - DETPMU_FIRST_THREAD];
}

static bool counts_branches(void)
{
	return common->clock == DETPMU_CLOCK_BRANCHES;
}

static uint64_t hash_of(const struct sighting *seen)
{
	uint64_t hash = detpmu_sched_summary(replica_sched)->switches << 16 | seen->signal << 1 |
			seen->at.is_switch;

	hash = detpmu_draw(&hash, 0) ^ seen->regs.pc;
	for (size_t i = 0; i < ARRAY_SIZE(seen->regs.r); i++)
		hash = detpmu_draw(&hash, 0) ^ seen->regs.r[i];
	return hash | 1;
}

/* With @is_plain nothing but an instruction has brought the thread here. */
static void name(uint32_t thread, struct sighting *seen, bool is_plain, uint64_t module_since)
{
	struct mark *mark = mark_of(thread);
	struct moment *at = &seen->at;
	bool has_ticked = !mark->last.thread || mark->last.count != thread_info(thread)->count;

	at->thread = thread;
	at->count = thread_info(thread)->count;
	at->ticks = run_ticks();
	mark->is_pinned &= !has_ticked;
	if (counts_branches())
		seen->hash = hash_of(seen);

	if (!counts_branches()) {
		at->since = has_ticked ? !is_plain : mark->last.since + 1;
	} else if (has_ticked) {
		at->anchor = is_plain && !module_since ? 0 : seen->hash;
	} else if (mark->ran_free || (mark->last.anchor && !mark->is_pinned)) {
		at->anchor = seen->hash;
	} else {
		at->anchor = mark->last.anchor;
		at->since = mark->last.since + 1;
	}
	mark->last = *at;
	mark->module_since = module_since;
	mark->ran_free = false;
}

bool moments_see_stop(const struct sched_stop *stop, struct sighting *seen)
{
	const struct detpmu_state *state = thread_state(stop->thread);
	struct mark *mark = mark_of(stop->thread);

	if (in_turn == stop->thread && !stop->signal &&
	    mark->last.count == thread_info(stop->thread)->count &&
	    (!counts_branches() ||
	     (!mark->ran_free && mark->module_since == state->position.since)))
		return false;

	*seen = (struct sighting){
		.regs = state->regs,
		.signal = stop->signal,
		.has_faulted = stop->has_faulted,
	};
	name(stop->thread, seen, !stop->signal, state->position.since);
	if (!stop->has_faulted && stop->signal == mark->fault)
		seen->signal = 0;
	mark->fault = stop->has_faulted ? stop->signal : 0;
	in_turn = stop->thread;
	return true;
}

void moments_see_switch(const struct detpmu_switch *change, struct sighting *seen)
{
	*seen = (struct sighting){ .at.is_switch = true };
	if (thread_handle(change->thread))
		seen->regs = thread_state(change->thread)->regs;
	name(change->thread, seen, change->reason == DETPMU_PREEMPTED, change->since);
	seen->is_in_call = change->reason != DETPMU_PREEMPTED && change->reason != DETPMU_EXECUTED;
	mark_of(change->thread)->left = seen->at;
	mark_of(change->thread)->left_in_call = seen->is_in_call;
	in_turn = 0;
}

void moments_run(uint32_t thread, bool steps)
{
	mark_of(thread)->ran_free |= !steps;
}

void moments_pin(uint32_t thread)
{
	mark_of(thread)->is_pinned = counts_branches();
}

bool moments_need_step(uint32_t thread)
{
	const struct mark *mark = mark_of(thread);

	return mark->is_pinned && mark->last.count == thread_info(thread)->count &&
	       mark->last.since < MAX_PINNED;
}

bool moments_can_find(const struct moment *moment)
{
	return !moment->anchor || moment->is_switch || mark_of(moment->thread)->is_pinned;
}

struct moment moments_left(uint32_t thread)
{
	return mark_of(thread)->left;
}

bool moments_left_in_call(uint32_t thread)
{
	return mark_of(thread)->left_in_call;
}

bool moments_is_ahead(const struct moment *moment)
{
	const struct moment *last;

	if (!thread_info(moment->thread))
		return true;
	last = &mark_of(moment->thread)->last;
	if (!last->thread || last->count != moment->count)
		return !last->thread || last->count < moment->count;
	return last->anchor == moment->anchor && last->since < moment->since;
}
