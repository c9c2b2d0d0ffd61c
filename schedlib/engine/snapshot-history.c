// SPDX-License-Identifier: MIT
/*
 * A policy is told of the set-up in every run, so that it plans a run from a snapshot just as one
 * from the exec. Each call of a hook is logged, with what the hook can see, and played again.
 */
#include "snapshot.h"

#define MAX_CHANGES	(1 << 23)

enum hook {
	HOOK_CHOOSE,
	HOOK_REVISE,
	HOOK_SWITCHED,
};

/* It is logged as the words in which it differs from the one before. */
struct moment {
	struct detpmu_summary summary;
	struct detpmu_thread_info info;
	struct detpmu_switch change;
	uint32_t runnable;
	struct detpmu_state state;
};

#define MOMENT_WORDS	(sizeof(struct moment) / sizeof(uint64_t))

struct change {
	uint64_t value;
	uint32_t word;
};

struct hook_call {
	enum hook hook;
	uint32_t incident;
	char *note;
	size_t end;		/* of its changes */
};

struct history {
	const struct detpmu_policy *policy;
	struct detpmu_policy logger;
	struct moment last;
	DECLARE_LIST(struct change, changes);
	DECLARE_LIST(struct hook_call, calls);
	struct detpmu_turn turn;	/* as the policy last left it */
	bool spoilt, has_fault;
};

static bool lets_run(const struct detpmu_turn *turn, uint64_t count)
{
	return turn->thread == DETPMU_FIRST_THREAD && !turn->flags && !turn->real_ns &&
	       turn->until > count;
}

static void observe(const struct thread *thread, struct moment *moment)
{
	moment->summary = thread->sched->summary;
	moment->info = thread->info;
	moment->runnable = thread->sched->queue.count;
}

static void show(struct thread *thread, const struct moment *moment, struct detpmu_thread *handle)
{
	struct detpmu_sched *sched = thread->sched;
	pid_t pid = sched->summary.pid;

	sched->summary = moment->summary;
	sched->summary.pid = pid;
	sched->queue.count = moment->runnable;
	thread->info = moment->info;
	thread->info.handle = handle;
}

static bool log_moment(struct history *history, const struct moment *moment)
{
	for (uint32_t i = 0; i < MOMENT_WORDS; i++) {
		uint64_t was, is;

		memcpy(&was, (const char *)&history->last + i * sizeof(was), sizeof(was));
		memcpy(&is, (const char *)moment + i * sizeof(is), sizeof(is));
		if (is != was && !list_try_add(&history->changes, { is, i }))
			return false;
	}
	history->last = *moment;
	return true;
}

static struct history *log_call(struct detpmu_sched *sched, struct hook_call call,
				const struct detpmu_switch *change)
{
	const struct thread *thread = sched_find(sched, DETPMU_FIRST_THREAD);
	struct history *history = snapshot_history(sched);
	struct moment moment = history->last;

	history->spoilt |= !thread->state || !history_is_passive(history, thread) ||
			   (change && change->reason == DETPMU_STALLED);
	if (history->spoilt)
		return history;
	observe(thread, &moment);
	moment.state = *thread->state;
	if (change)
		moment.change = *change;
	call.note = change && change->note ? strdup(change->note) : NULL;
	history->spoilt = (change && change->note && !call.note) || !log_moment(history, &moment);
	call.end = history->changes.count;
	if (!list_try_add(&history->calls, call)) {
		history->spoilt = true;
		free(call.note);
	}
	return history;
}

static void log_choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct history *history = log_call(sched, (struct hook_call){ .hook = HOOK_CHOOSE }, NULL);

	history->policy->choose(data, sched, turn);
	history->turn = *turn;
}

static void log_revise(void *data, struct detpmu_sched *sched, uint32_t incident,
		       struct detpmu_turn *turn)
{
	struct hook_call call = { .hook = HOOK_REVISE, .incident = incident };
	struct history *history = log_call(sched, call, NULL);

	history->has_fault |= incident == DETPMU_FAULTING;
	if (history->policy->revise)
		history->policy->revise(data, sched, incident, turn);
	history->turn = *turn;
}

static void log_switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	struct hook_call call = { .hook = HOOK_SWITCHED };
	struct history *history = log_call(sched, call, change);

	if (history->policy->switched)
		history->policy->switched(data, sched, change);
}

struct history *history_begin(struct detpmu_sched *sched)
{
	struct history *history = calloc(1, sizeof(*history));

	if (!history)
		return NULL;
	history->policy = sched->config.policy;
	history->logger = (struct detpmu_policy){
		.choose = log_choose,
		.revise = log_revise,
		.switched = log_switched,
		.step = history->policy->step,
	};
	history->turn.thread = DETPMU_FIRST_THREAD;
	history->turn.until = DETPMU_FOREVER;
	sched->config.policy = &history->logger;
	return history;
}

bool history_is_passive(const struct history *history, const struct thread *thread)
{
	return !history->spoilt && lets_run(&history->turn, thread->info.count);
}

bool history_has_fault(const struct history *history)
{
	return history->has_fault;
}

bool history_is_full(const struct history *history)
{
	return history->changes.count >= MAX_CHANGES;
}

void history_end(struct history *history, struct detpmu_sched *sched)
{
	sched->config.policy = history->policy;
}

static void play_call(struct detpmu_sched *sched, const struct hook_call *call,
		      struct moment *moment, struct detpmu_turn *turn)
{
	const struct detpmu_policy *policy = sched->config.policy;

	if (call->hook == HOOK_CHOOSE) {
		*turn = (struct detpmu_turn){ .thread = turn->thread, .until = DETPMU_FOREVER };
		policy->choose(sched->config.data, sched, turn);
	} else if (call->hook == HOOK_SWITCHED) {
		moment->change.note = call->note;
		sched_announce_switch(sched, &moment->change);
	} else if (policy->revise) {
		policy->revise(sched->config.data, sched, call->incident, turn);
	}
}

bool history_play(const struct history *history, struct thread *thread, struct detpmu_turn *turn)
{
	struct detpmu_thread *own = thread->info.handle, *shown;
	const struct change *change = history->changes.at;
	struct detpmu_sched *sched = thread->sched;
	struct moment now, moment = { 0 };

	*turn = (struct detpmu_turn){ .thread = thread->id, .until = DETPMU_FOREVER };
	if (detpmu_thread_of_state(&moment.state, &shown))
		return false;
	observe(thread, &now);
	list_for_each(call, &history->calls) {
		for (; change < history->changes.at + call->end; change++)
			memcpy((char *)&moment + change->word * sizeof(change->value),
			       &change->value, sizeof(change->value));
		if (!lets_run(turn, moment.info.count) || sched->halting || sched->outcome)
			break;
		moment.state.tid = thread->state->tid;
		moment.state.pid = thread->state->pid;
		show(thread, &moment, shown);
		play_call(sched, call, &moment, turn);
	}
	show(thread, &now, own);
	detpmu_thread_close(shown);
	if (lets_run(turn, now.info.count))
		return true;
	/* On this clock the position before the call is the call's own, so it can stop there. */
	thread->inside = false;
	return sched->setting.clock == DETPMU_CLOCK_INSTRUCTIONS &&
	       moment.info.count < now.info.count && lets_run(turn, now.info.count - 1);
}

void history_free(struct history *history)
{
	if (!history)
		return;
	list_for_each(call, &history->calls)
		free(call->note);
	free(history->calls.at);
	free(history->changes.at);
	free(history);
}
