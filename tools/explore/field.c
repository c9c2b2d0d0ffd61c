// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "../list.h"
#include "../message.h"
#include "field.h"
#include "table.h"

/* A wait with a timeout is cut short only if that is this many times shorter than a sleep's. */
#define TIMEOUT_FACTOR		10
/* After so many idle legs in a row, a sleeper that may be woken early is; after more, any is. */
#define IDLE_LEGS		8
#define HOPELESS_LEGS		2048
/* So that two threads that wake each other cannot starve a third. */
#define MOST_PASSED_OVER	256
#define LINGER_LEGS		16

static const struct detpmu_thread_info *info_of(const struct field *field, uint32_t thread)
{
	return detpmu_sched_thread(field->sched, thread);
}

static int64_t first_rank(const struct manner *manner, uint32_t thread)
{
	if (manner->order == ORDER_OLDEST)
		return UINT32_MAX - thread;
	if (manner->order == ORDER_NEWEST)
		return thread;
	return (int64_t)(mix(manner->seed, thread) >> 1);
}

static void add_thread(struct field *field, uint32_t creator)
{
	uint32_t thread = field->runners.count;
	const struct detpmu_thread_info *info = info_of(field, thread);
	struct runner runner = { .rank = first_rank(field->manner, thread) };
	struct life life = { .creator = creator, .last_leg = SIZE_MAX };

	if (info && info->standing != DETPMU_GONE) {
		const struct detpmu_state *state = detpmu_thread_state(info->handle);

		life.descriptor = decode_descriptor(&state->regs);
		runner.threaded = creator && state->tid != state->pid;
		list_add(&field->alive, thread);
	}
	if (creator) {
		life.born = info_of(field, creator)->count;
		field->runners.at[creator].threaded |= runner.threaded;
	}
	field->run->threaded |= runner.threaded;
	list_add(&field->runners, runner);
	list_add(&field->run->lives, life);
}

static bool has_timeout(const struct detpmu_thread_info *info)
{
	return info->standing == DETPMU_WAITING && info->deadline_ns != DETPMU_FOREVER;
}

static bool is_hopeless(const struct field *field)
{
	return field->idle_legs >= HOPELESS_LEGS || field->stalls > field->alive.count;
}

/* Virtual time may be made to jump to any deadline before this one. */
static uint64_t horizon(const struct field *field)
{
	uint64_t now = detpmu_sched_summary(field->sched)->virtual_ns;
	uint64_t first = DETPMU_FOREVER, limit = DETPMU_FOREVER;

	list_for_each(thread, &field->alive) {
		const struct detpmu_thread_info *info = info_of(field, *thread);
		uint64_t allowed = field->early_ns;

		if (!has_timeout(info))
			continue;
		if (!info->call || !strstr(info->call, "sleep"))
			allowed /= TIMEOUT_FACTOR;
		if (info->deadline_ns - MIN(now, info->deadline_ns) > allowed)
			limit = MIN(limit, info->deadline_ns);
		first = MIN(first, info->deadline_ns);
	}
	return limit == first && first != DETPMU_FOREVER && is_hopeless(field) ? first + 1 : limit;
}

void field_update(struct field *field, uint32_t creator)
{
	size_t kept = 0;
	uint64_t limit;

	while (field->runners.count < DETPMU_FIRST_THREAD || info_of(field, field->runners.count))
		add_thread(field, creator);

	limit = horizon(field);
	field->able.count = 0;
	field->sleepers = false;
	list_for_each(thread, &field->alive) {
		const struct detpmu_thread_info *info = info_of(field, *thread);

		if (info->standing == DETPMU_GONE)
			continue;
		field->alive.at[kept++] = *thread;
		field->sleepers |= has_timeout(info);
		if (info->standing == DETPMU_RUNNABLE ||
		    (has_timeout(info) && info->deadline_ns < limit))
			list_add(&field->able, *thread);
	}
	field->alive.count = kept;
}

void field_free(struct field *field)
{
	list_free(&field->runners);
	list_free(&field->alive);
	list_free(&field->able);
}

bool field_can_run(const struct field *field, uint32_t thread)
{
	list_for_each(able, &field->able) {
		if (*able == thread)
			return true;
	}
	return false;
}

uint32_t field_rival(const struct field *field, uint32_t thread, uint32_t n)
{
	size_t count = field->able.count - field_can_run(field, thread);

	if (!count)
		return thread;
	n %= count;
	list_for_each(able, &field->able) {
		if (*able != thread && !n--)
			return *able;
	}
	return thread;
}

static bool is_awake(const struct field *field, uint32_t thread)
{
	return info_of(field, thread)->standing == DETPMU_RUNNABLE;
}

bool field_outranked(const struct field *field, uint32_t thread)
{
	list_for_each(able, &field->able) {
		if (is_awake(field, *able) &&
		    field->runners.at[*able].rank > field->runners.at[thread].rank)
			return true;
	}
	return false;
}

static bool is_starved(const struct field *field, const struct runner *runner)
{
	uint32_t most = runner->lingered && runner->idle ? LINGER_LEGS : MOST_PASSED_OVER;

	return runner->passed_over > most + 4 * field->runners.count;
}

/* Those who are awake are only waiting for someone else. */
static bool needs_sleeper(const struct field *field)
{
	bool lingers = false;

	list_for_each(able, &field->able) {
		const struct runner *runner = &field->runners.at[*able];

		if (is_awake(field, *able) && !runner->idle)
			return false;
		lingers |= is_awake(field, *able) && runner->lingered;
	}
	return lingers || field->stalls || field->idle_legs >= IDLE_LEGS;
}

uint32_t field_pick(const struct field *field, uint32_t last)
{
	uint64_t seed = mix(field->manner->seed, field->run->legs.count);
	bool wake = needs_sleeper(field);
	int64_t best_rank = INT64_MIN;
	uint32_t best = 0;

	list_for_each(able, &field->able) {
		const struct runner *runner = &field->runners.at[*able];
		int64_t rank = runner->rank;

		if (is_starved(field, runner))
			return *able;
		if (!is_awake(field, *able) && wake)
			rank = INT64_MAX - (int64_t)(info_of(field, *able)->deadline_ns / 2);
		else if (!is_awake(field, *able) && !field->manner->early)
			continue;
		else if (field->manner->order == ORDER_SHUFFLED && *able != last && !runner->idle)
			rank = (int64_t)(mix(seed, *able) >> 2);
		else if (field->manner->order == ORDER_SHUFFLED && rank >= 0)
			rank = 0;
		if (rank > best_rank) {
			best_rank = rank;
			best = *able;
		}
	}
	return best;
}

void field_begin_leg(struct field *field, uint32_t thread)
{
	list_for_each(able, &field->able)
		field->runners.at[*able].passed_over += is_awake(field, *able);
	field->runners.at[thread].passed_over = 0;
	field->runners.at[thread].idle = false;
}

void field_send_back(struct field *field, uint32_t thread)
{
	field->runners.at[thread].rank = --field->last_rank;
}
