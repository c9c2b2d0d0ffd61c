// SPDX-License-Identifier: MIT
/*
 * When a snapshot is taken, used and dropped.
 *
 * A run from the exec takes it in passing, before the first call that a fork does not carry over.
 * If the process cannot be rebuilt there, a later run stops at the last call where it can.
 */
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "errors.h"
#include "snapshot.h"

/* After so many in a row that no run could use, it is taken earlier, or no more. */
#define MAX_WASTED	4
#define NO_CALL		UINT64_MAX

enum phase {
	PHASE_NONE,
	PHASE_LOGGING,		/* the run is in its set-up */
	PHASE_TAKEN,
	PHASE_RESTORED,		/* likewise, and the run's policy has yet to be told */
};

/* Calls are numbered from the exec. */
struct set_up {
	uint64_t calls;
	uint64_t last_good;		/* before which the descriptors could be rebuilt */
	uint64_t first_write;		/* to the store, or to what a fork shares */
	const char *obstacle;		/* of the descriptors, as they were last seen */
	bool unchecked;			/* they may have changed since */
	int highest;
};

struct detpmu_snapshot {
	struct detpmu_snapshot_info info;
	char obstacle[160];
	pid_t owner;
	struct call_table table;
	bool has_table;

	uint64_t limit;			/* the call before which it is taken, at the latest */
	bool abandoned;
	unsigned int wasted;

	enum phase phase;
	struct set_up set_up;
	struct history *history;
	struct template template;
	const struct detpmu_sandbox *sandbox;
	unsigned int generation;	/* the sandbox's */
	int requests[2];		/* our end and init's, or -1 */
	pid_t stand_in;			/* or -1 */
	char spoilt[96];		/* what the run has done that outlasts it, if anything */
};

int detpmu_snapshot_open(struct detpmu_snapshot **snapshot)
{
	struct detpmu_snapshot *made;

	if (is_null(snapshot))
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	*snapshot = made;
	if (!made)
		return -ENOMEM;
	made->owner = getpid();
	made->limit = NO_CALL;
	made->requests[0] = -1;
	made->requests[1] = -1;
	made->stand_in = -1;
	return 0;
}

const struct detpmu_snapshot_info *detpmu_snapshot_info(const struct detpmu_snapshot *snapshot)
{
	return is_null(snapshot) ? NULL : &snapshot->info;
}

struct history *snapshot_history(const struct detpmu_sched *sched)
{
	return sched->snapshot->history;
}

bool sched_snapshot_is_logging(const struct detpmu_sched *sched)
{
	return sched->snapshot && sched->snapshot->phase == PHASE_LOGGING;
}

static void close_end(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Only between runs, since init ends, and every process with it. */
static void drop(struct detpmu_snapshot *snapshot)
{
	bool ours = getpid() == snapshot->owner;

	template_free(&snapshot->template);
	history_free(snapshot->history);
	snapshot->history = NULL;
	if (ours && snapshot->requests[0] >= 0)
		shutdown(snapshot->requests[0], SHUT_RDWR);
	close_end(&snapshot->requests[0]);
	close_end(&snapshot->requests[1]);
	while (ours && snapshot->stand_in > 0 && waitpid(snapshot->stand_in, NULL, 0) < 0 &&
	       errno == EINTR)
		;
	snapshot->stand_in = -1;
	snapshot->phase = PHASE_NONE;
}

void detpmu_snapshot_close(struct detpmu_snapshot *snapshot)
{
	if (snapshot)
		drop(snapshot);
	free(snapshot);
}

static void explain(struct detpmu_snapshot *snapshot, const char *does, const char *when)
{
	snprintf(snapshot->obstacle, sizeof(snapshot->obstacle), "the program %s%s", does, when);
	snapshot->info.obstacle = snapshot->obstacle;
}

/* From now on take it before the call @limit, or with NO_CALL never. */
static void retreat(struct detpmu_snapshot *snapshot, uint64_t limit, const char *does,
		    const char *when)
{
	snapshot->abandoned = limit >= snapshot->limit || limit >= snapshot->set_up.calls;
	snapshot->limit = limit;
	snapshot->wasted = 0;
	snapshot->info.ticks = 0;
	explain(snapshot, does, when);
}

static void count_waste(struct detpmu_snapshot *snapshot, uint64_t limit, const char *does)
{
	if (++snapshot->wasted >= MAX_WASTED)
		retreat(snapshot, limit, does, "");
	drop(snapshot);
}

static const char *find_obstacle(const struct detpmu_sched *sched)
{
	const struct detpmu_sandbox *sandbox = sched->config.sandbox;

	if (!sandbox || *sandbox->shares)
		return "shares real files, which its set-up could change or find changed";
	if (sched_is_real_world(sched) || !sched_closes_table(&sched->setting))
		return "is not pinned";
	return NULL;
}

static bool is_usable(const struct detpmu_snapshot *snapshot, const struct detpmu_sched *sched)
{
	return snapshot->sandbox == sched->config.sandbox &&
	       snapshot->generation == snapshot->sandbox->generation &&
	       snapshot->template.sched->config.session == sched->config.session &&
	       descriptors_suit(&snapshot->template.descriptors, sched);
}

static void run_again(struct detpmu_sched *sched)
{
	sched_end(sched, DETPMU_AGAIN, "the run has to start from the exec");
}

static void restore(struct detpmu_snapshot *snapshot, struct detpmu_sched *sched)
{
	sched->snapshot = snapshot;
	snapshot->phase = PHASE_RESTORED;
	snapshot->wasted = 0;
	if (template_start(&snapshot->template, sched, snapshot->requests[0])) {
		sched_watch_calls(sched, snapshot->table.watched);
		return;
	}
	retreat(snapshot, snapshot->set_up.first_write, "cannot be rebuilt from its snapshot", "");
	run_again(sched);
}

static void begin_logging(struct detpmu_snapshot *snapshot, struct detpmu_sched *sched)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, snapshot->requests))
		return;
	snapshot->history = history_begin(sched);
	if (!snapshot->history)
		return;
	if (!snapshot->has_table)
		call_table_fill(&snapshot->table, sched);
	snapshot->has_table = true;
	snapshot->set_up = (struct set_up){
		.last_good = NO_CALL,
		.first_write = NO_CALL,
		.unchecked = true,
	};
	snapshot->phase = PHASE_LOGGING;
	sched->snapshot = snapshot;
	sched->init_requests = snapshot->requests[1] + 1;
	sched_watch_calls(sched, snapshot->table.all);
}

bool sched_snapshot_copy_rules(struct detpmu_sched *sched)
{
	const struct detpmu_snapshot *snapshot = sched->config.snapshot;

	if (!snapshot->phase || sched->replaying || sched->config.sandbox != snapshot->sandbox)
		return false;
	memcpy(sched->rules, snapshot->table.rules, sizeof(sched->rules));
	sched->exits = snapshot->table.exits;
	sched_watch_calls(sched, NULL);
	return true;
}

bool sched_snapshot_begin(struct detpmu_sched *sched)
{
	struct detpmu_snapshot *snapshot = sched->config.snapshot;
	bool wanted = !sched->replaying && !sched_stores_inputs(sched);
	const char *obstacle = wanted ? find_obstacle(sched) : NULL;

	*snapshot->spoilt = '\0';
	if (obstacle)
		retreat(snapshot, NO_CALL, obstacle, "");
	wanted = wanted && !obstacle && !snapshot->abandoned;
	if (wanted && snapshot->phase && is_usable(snapshot, sched)) {
		if (template_rewind(&snapshot->template)) {
			restore(snapshot, sched);
			return true;
		}
		count_waste(snapshot, snapshot->set_up.first_write,
			    "changes real files, or mapped ones, in ways that cannot be undone");
	}
	drop(snapshot);
	if (wanted && !snapshot->abandoned)
		begin_logging(snapshot, sched);
	return false;
}

void sched_snapshot_play(struct detpmu_sched *sched)
{
	struct thread *thread = sched_find(sched, DETPMU_FIRST_THREAD);
	struct detpmu_snapshot *snapshot = sched->snapshot;
	struct detpmu_turn turn;

	close_end(&snapshot->requests[1]);
	if (snapshot->phase != PHASE_RESTORED)
		return;
	snapshot->phase = PHASE_TAKEN;
	if (!history_play(snapshot->history, thread, &turn) || sched->halting)
		run_again(sched);
	if (sched->outcome)
		return;
	snapshot->info.runs++;
	sched_take_turn(thread, &turn);
}

static void stop_logging(struct detpmu_snapshot *snapshot, struct detpmu_sched *sched)
{
	history_end(snapshot->history, sched);
	snapshot->phase = PHASE_NONE;
	sched_watch_calls(sched, NULL);
}

static bool makes_thread(struct thread *thread, const struct call *call)
{
	uint64_t flags = call->args[0];

	if (call->nr == SYS_clone3 && sched_read(thread, call->args[0], &flags, sizeof(flags)))
		return false;
	return (call->nr == SYS_clone || call->nr == SYS_clone3) && (flags & CLONE_THREAD);
}

/* @does is why it is taken here, or NULL if that has been said or needs no saying. */
static void take(struct detpmu_snapshot *snapshot, struct turn_ctx *ctx, const char *does)
{
	struct detpmu_sched *sched = ctx->thread->sched;
	const struct set_up *set_up = &snapshot->set_up;
	const char *obstacle;

	if (set_up->obstacle) {
		retreat(snapshot, set_up->last_good, set_up->obstacle, "");
		return;
	}
	snapshot->template.descriptors.highest = set_up->highest;
	obstacle = template_take(&snapshot->template, ctx, snapshot->requests[0]);
	if (obstacle) {
		retreat(snapshot, set_up->first_write, obstacle, "");
		/* The thread's own call has been used up, and a process may be left behind. */
		run_again(sched);
		return;
	}
	if (does)
		explain(snapshot, does, " before its first thread");
	snapshot->info.ticks = sched->summary.ticks;
	snapshot->sandbox = sched->config.sandbox;
	snapshot->generation = snapshot->sandbox->generation;
	snapshot->phase = PHASE_TAKEN;
	sched_watch_calls(sched, snapshot->table.watched);
}

static void check_descriptors(struct set_up *set_up, struct thread *thread)
{
	if (set_up->unchecked)
		set_up->obstacle = descriptors_check(thread, &set_up->highest);
	if (!set_up->obstacle && thread->process->loading)
		set_up->obstacle = "is loading a library";
	if (!set_up->obstacle)
		set_up->last_good = set_up->calls;
}

static void on_set_up_call(struct detpmu_snapshot *snapshot, struct turn_ctx *ctx,
			   const struct call *call)
{
	struct set_up *set_up = &snapshot->set_up;
	struct thread *thread = ctx->thread;
	bool full = history_is_full(snapshot->history);
	struct effect effect;

	if (!history_is_passive(snapshot->history, thread) || call->nr == SYS_exit_group) {
		stop_logging(snapshot, thread->sched);
		return;
	}
	if (history_has_fault(snapshot->history)) {
		stop_logging(snapshot, thread->sched);
		retreat(snapshot, set_up->last_good, "handles a fault", " before its first thread");
		return;
	}
	check_descriptors(set_up, thread);
	call_effect(&snapshot->table, NULL, thread, call, &effect);
	if (!effect.scope && !full && set_up->calls < snapshot->limit) {
		if (effect.writes || effect.shares)
			set_up->first_write = MIN(set_up->first_write, set_up->calls);
		set_up->unchecked = effect.descriptors || thread->process->loading;
		set_up->calls++;
		return;
	}
	stop_logging(snapshot, thread->sched);
	take(snapshot, ctx, set_up->calls == snapshot->limit || makes_thread(thread, call) ? NULL :
			    full ? "makes very many calls" : effect.does);
}

static void on_later_call(struct detpmu_snapshot *snapshot, struct thread *thread,
			  const struct call *call)
{
	struct effect effect;

	call_effect(&snapshot->table, &snapshot->template.descriptors, thread, call, &effect);
	snapshot->template.dirty |= effect.writes;
	if (effect.scope == SCOPE_FORK) {
		retreat(snapshot, NO_CALL, effect.does, ", which could tell a fork apart");
		run_again(thread->sched);
	} else if (effect.scope == SCOPE_WORLD && !*snapshot->spoilt) {
		memcpy(snapshot->spoilt, effect.does, sizeof(snapshot->spoilt));
	}
}

bool sched_snapshot_on_call(struct turn_ctx *ctx, const struct call *call)
{
	struct thread *thread = ctx->thread;
	struct detpmu_snapshot *snapshot = thread->sched->snapshot;

	if (snapshot->phase == PHASE_LOGGING)
		on_set_up_call(snapshot, ctx, call);
	else if (snapshot->phase)
		on_later_call(snapshot, thread, call);
	return thread->in_call && !thread->sched->outcome;
}

/* Any other end may have left a thread that is not known, as in the middle of a clone. */
static bool has_ended_cleanly(const struct detpmu_sched *sched)
{
	return (sched->outcome == DETPMU_ENDED || sched->outcome == DETPMU_DEADLOCKED) &&
	       !sched->unscheduled && !sched->handed_over && sched_await_ends(sched);
}

void sched_snapshot_end(struct detpmu_sched *sched)
{
	struct detpmu_snapshot *snapshot = sched->snapshot;
	char does[sizeof(snapshot->spoilt) + 40];

	if (sched->child > 0)
		snapshot->stand_in = sched->child;
	sched->child = -1;
	snapshot->template.dirty |= sched->may_have_core;
	snprintf(does, sizeof(does), "%s, whose effect may outlast a run", snapshot->spoilt);
	if (snapshot->phase != PHASE_TAKEN || !has_ended_cleanly(sched))
		drop(snapshot);
	else if (*snapshot->spoilt)
		count_waste(snapshot, NO_CALL, does);
}
