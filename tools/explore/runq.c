// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "runq.h"
#include "table.h"
#include "util.h"

/* A wait with a timeout is cut short only if that is this many times shorter than a sleep's. */
#define TIMEOUT_FACTOR		10
/* After so many idle slices in a row, a sleeper that may be woken early is; after more, any is. */
#define IDLE_SLICES		8
#define HOPELESS_SLICES		2048
/* So that two threads that wake each other cannot starve a third. */
#define MOST_PASSED_OVER	256
#define LINGER_SLICES		16

static const struct detpmu_thread_info *info_of(const struct runq *runq, uint32_t thread)
{
	return detpmu_sched_thread(runq->sched, thread);
}

static int64_t first_rank(const struct params *params, uint32_t thread)
{
	if (params->order == ORDER_OLDEST)
		return UINT32_MAX - thread;
	if (params->order == ORDER_NEWEST)
		return thread;
	return (int64_t)(mix(params->seed, thread) >> 1);
}

static void add_thread(struct runq *runq, uint32_t creator)
{
	uint32_t thread = runq->tasks.count;
	const struct detpmu_thread_info *info = info_of(runq, thread);
	struct task task = { .rank = first_rank(runq->params, thread) };
	struct lifetime life = { .creator = creator, .last_slice = SIZE_MAX };

	if (info && info->standing != DETPMU_GONE) {
		const struct detpmu_state *state = detpmu_thread_state(info->handle);

		life.descriptor = decode_descriptor(&state->regs);
		task.threaded = creator && state->tid != state->pid;
		list_add(&runq->alive, thread);
	}
	if (creator) {
		life.born = info_of(runq, creator)->count;
		runq->tasks.at[creator].threaded |= task.threaded;
	}
	runq->run->threaded |= task.threaded;
	runq->run->forked |= creator && !task.threaded;
	list_add(&runq->tasks, task);
	list_add(&runq->run->lives, life);
}

static bool has_timeout(const struct detpmu_thread_info *info)
{
	return info->standing == DETPMU_WAITING && info->deadline_ns != DETPMU_FOREVER;
}

static bool is_hopeless(const struct runq *runq)
{
	return runq->idle_slices >= HOPELESS_SLICES || runq->stalls > runq->alive.count;
}

/* Virtual time may be made to jump to any deadline before this one. */
static uint64_t horizon(const struct runq *runq)
{
	uint64_t now = detpmu_sched_summary(runq->sched)->virtual_ns;
	uint64_t first = DETPMU_FOREVER, limit = DETPMU_FOREVER;

	list_for_each(thread, &runq->alive) {
		const struct detpmu_thread_info *info = info_of(runq, *thread);
		uint64_t allowed = runq->early_ns;

		if (!has_timeout(info))
			continue;
		if (!info->call || !strstr(info->call, "sleep"))
			allowed /= TIMEOUT_FACTOR;
		if (info->deadline_ns - MIN(now, info->deadline_ns) > allowed)
			limit = MIN(limit, info->deadline_ns);
		first = MIN(first, info->deadline_ns);
	}
	return limit == first && first != DETPMU_FOREVER && is_hopeless(runq) ? first + 1 : limit;
}

void runq_update(struct runq *runq, uint32_t creator)
{
	size_t kept = 0;
	uint64_t limit;

	while (runq->tasks.count < DETPMU_FIRST_THREAD || info_of(runq, runq->tasks.count))
		add_thread(runq, creator);

	limit = horizon(runq);
	runq->able.count = 0;
	runq->sleepers = false;
	list_for_each(thread, &runq->alive) {
		const struct detpmu_thread_info *info = info_of(runq, *thread);

		if (info->standing == DETPMU_GONE)
			continue;
		runq->alive.at[kept++] = *thread;
		runq->sleepers |= has_timeout(info);
		if (info->standing == DETPMU_RUNNABLE ||
		    (has_timeout(info) && info->deadline_ns < limit))
			list_add(&runq->able, *thread);
	}
	runq->alive.count = kept;
}

void runq_free(struct runq *runq)
{
	list_free(&runq->tasks);
	list_free(&runq->alive);
	list_free(&runq->able);
}

bool runq_can_run(const struct runq *runq, uint32_t thread)
{
	list_for_each(able, &runq->able) {
		if (*able == thread)
			return true;
	}
	return false;
}

uint32_t runq_rival(const struct runq *runq, uint32_t thread, uint32_t n)
{
	size_t count = runq->able.count - runq_can_run(runq, thread);

	if (!count)
		return thread;
	n %= count;
	list_for_each(able, &runq->able) {
		if (*able != thread && !n--)
			return *able;
	}
	return thread;
}

uint32_t runq_rivals(const struct runq *runq, uint32_t thread)
{
	uint32_t rivals = 0;

	list_for_each(able, &runq->able) {
		if (*able != thread && *able < 32)
			rivals |= 1U << *able;
	}
	return rivals;
}

bool runq_is_awake(const struct runq *runq, uint32_t thread)
{
	return info_of(runq, thread)->standing == DETPMU_RUNNABLE;
}

bool runq_outranked(const struct runq *runq, uint32_t thread)
{
	list_for_each(able, &runq->able) {
		if (runq_is_awake(runq, *able) &&
		    runq->tasks.at[*able].rank > runq->tasks.at[thread].rank)
			return true;
	}
	return false;
}

static bool is_starved(const struct runq *runq, const struct task *task)
{
	uint32_t most = task->lingered && task->idle ? LINGER_SLICES : MOST_PASSED_OVER;

	return task->passed_over > most + 4 * runq->tasks.count;
}

bool runq_is_unfair(const struct runq *runq)
{
	list_for_each(able, &runq->able) {
		if (is_starved(runq, &runq->tasks.at[*able]))
			return true;
	}
	return runq->idle_slices >= IDLE_SLICES;
}

/* Those who are awake are only waiting for someone else. */
static bool needs_sleeper(const struct runq *runq)
{
	bool lingers = false;

	list_for_each(able, &runq->able) {
		const struct task *task = &runq->tasks.at[*able];

		if (runq_is_awake(runq, *able) && !task->idle)
			return false;
		lingers |= runq_is_awake(runq, *able) && task->lingered;
	}
	return lingers || runq->stalls || runq->idle_slices >= IDLE_SLICES;
}

/* The sleeper that is due first, of those that have not been woken since the last preemption. */
static uint32_t next_to_expire(const struct runq *runq)
{
	uint64_t first = DETPMU_FOREVER;
	uint32_t best = 0;

	list_for_each(able, &runq->able) {
		if (!runq_is_awake(runq, *able) &&
		    runq->tasks.at[*able].expired != runq->preemptions &&
		    info_of(runq, *able)->deadline_ns < first) {
			first = info_of(runq, *able)->deadline_ns;
			best = *able;
		}
	}
	return best;
}

uint32_t runq_pick(const struct runq *runq, uint32_t last)
{
	uint64_t seed = mix(runq->params->seed, runq->run->slices.count);
	bool wake = needs_sleeper(runq);
	int64_t best_rank = INT64_MIN;
	uint32_t best = 0;

	list_for_each(able, &runq->able) {
		const struct task *task = &runq->tasks.at[*able];
		int64_t rank = task->rank;

		if (is_starved(runq, task))
			return *able;
		if (!runq_is_awake(runq, *able) && wake)
			rank = INT64_MAX - (int64_t)(info_of(runq, *able)->deadline_ns / 2);
		else if (!runq_is_awake(runq, *able) && !runq->params->early)
			continue;
		else if (runq->params->order == ORDER_SHUFFLED && *able != last && !task->idle)
			rank = (int64_t)(mix(seed, *able) >> 2);
		else if (runq->params->order == ORDER_SHUFFLED && rank >= 0)
			rank = 0;
		if (rank > best_rank) {
			best_rank = rank;
			best = *able;
		}
	}
	if (runq->params->expire && runq->tasks.at[best].preempted)
		return next_to_expire(runq) ?: best;
	return best;
}

void runq_begin_slice(struct runq *runq, uint32_t thread)
{
	list_for_each(able, &runq->able)
		runq->tasks.at[*able].passed_over += runq_is_awake(runq, *able);
	runq->tasks.at[thread].passed_over = 0;
	runq->tasks.at[thread].idle = false;
	if (!runq_is_awake(runq, thread))
		runq->tasks.at[thread].expired = runq->preemptions;
}

void runq_send_back(struct runq *runq, uint32_t thread)
{
	runq->tasks.at[thread].rank = --runq->last_rank;
}
