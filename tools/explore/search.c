// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "greybox.h"
#include "guided.h"
#include "random.h"
#include "search.h"
#include "survey.h"
#include "table.h"
#include "timeouts.h"

struct part {
	enum batch_kind kind;
	uint64_t runs;
};

/* The parts of the first round, and of each later one. Each ends in one with no runs. */
static const struct part first_round[] = {
	{ BATCH_SINGLE, 32 }, { BATCH_GUIDED, 32 }, { BATCH_SINGLE, 48 }, { BATCH_BOUNDED, 16 },
	{ BATCH_GUIDED, 80 }, { BATCH_BOUNDED, 48 }, { 0 }
};

static const struct part later_round[] = {
	{ BATCH_SINGLE, 48 }, { BATCH_BOUNDED, 64 }, { BATCH_GUIDED, 144 }, { 0 }
};

/* Of the runs of a guided batch, one in so many is a branch, and the others are walks. */
#define BRANCH_PERIOD	5

/* A prime, so that stepping by it comes to each position once. */
#define POSITION_STRIDE	2654435761U

const char *strategy_name(enum strategy strategy)
{
	static const char *const names[] = {
		[STRATEGY_BASE] = "base",
		[STRATEGY_RACES] = "races",
		[STRATEGY_POSITIONS] = "positions",
		[STRATEGY_TIMEOUTS] = "timeouts",
		[STRATEGY_PCT] = "pct",
		[STRATEGY_CONVOY] = "convoy",
		[STRATEGY_WALK] = "walk",
		[STRATEGY_QUANTA] = "quanta",
		[STRATEGY_GUIDED] = "guided",
		[STRATEGY_UNIFORM] = "uniform",
		[STRATEGY_READS_FROM] = "reads-from",
		[STRATEGY_BOUNDED] = "bounded",
		[STRATEGY_LIKE] = "similar",
		[STRATEGY_CUSTOM] = "policy",
	};

	return names[strategy];
}

void search_run_base(struct search *search, unsigned int index)
{
	const struct params params[NR_BASES] = {
		{ .order = ORDER_OLDEST },
		{ .order = ORDER_NEWEST, .linger = true },
		{ .order = ORDER_OLDEST, .linger = true },
		{ .order = ORDER_RANKED, .linger = true, .early = true, .seed = search->seed },
	};
	struct plan plan = { .params = params[index] };

	subject_run(search->subject, &plan, NULL, &search->bases[index].run);
}

static bool is_new(const struct search *search, const struct profile *base)
{
	for (const struct profile *other = search->bases; other < base; other++) {
		if (slices_are_same(&other->run.slices, &base->run.slices))
			return false;
	}
	return base->run.verdict == VERDICT_PASS;
}

static int compare_keys(const void *left, const void *right)
{
	const struct base_point *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->base, b->base) ?: COMPARE(a->point, b->point);
}

static void list_points(struct search *search)
{
	struct table pairs = { 0 }, sites = { 0 };

	for (struct profile *base = search->bases; base < search->bases + NR_BASES; base++) {
		list_for_each(point, &base->points) {
			/* What an earlier base has too is less pressing. */
			uint64_t again = ++*table_at(&pairs, mix(point->pair, point->cost));

			list_add(&search->races, { base, point, point->cost * (again + 1) / 2 });
			if (point->tier > TIER_CALL)
				continue;
			list_add(&search->by_site, { base, point, point->site });
			*table_at(&sites, point->site) = true;
		}
	}
	search->sites = sites.count;
	list_sort(&search->races, compare_keys);
	list_sort(&search->by_site, compare_keys);
	table_free(&pairs);
	table_free(&sites);
}

void search_prepare(struct search *search)
{
	const struct run *first = &search->bases[0].run;

	for (struct profile *base = search->bases; base < search->bases + NR_BASES; base++) {
		base->whole = base->run.verdict == VERDICT_PASS;
		if (is_new(search, base))
			profile_take(search->subject, base, search->seed);
	}
	search->prepared = true;
	list_points(search);
	list_for_each(stretch, &first->stretches) {
		uint64_t ticks = stretch->span.to - stretch->span.from;

		if (stretch_matters(first, stretch) && stretch->rivals) {
			search->contested += ticks;
			search->positions += ticks * stretch->rivals;
		}
	}
	timeouts_find(search);
}

void search_free(struct search *search)
{
	for (size_t i = 0; i < NR_BASES; i++)
		profile_free(&search->bases[i]);
	list_free(&search->races);
	list_free(&search->by_site);
	list_free(&search->timeouts);
	bounded_free(&search->bounded);
}

static uint64_t batches_in(const struct part *part)
{
	return part->kind == BATCH_SINGLE ? part->runs : 1;
}

static uint64_t batches_in_later_round(void)
{
	uint64_t count = 0;

	for (const struct part *part = later_round; part->runs; part++)
		count += batches_in(part);
	return MAX(count, 1);
}

/* Go past @times of @part. @before has how many batches of each kind have been. */
static void pass_part(const struct part *part, uint64_t times, struct batch *batch,
		      uint64_t before[NR_BATCH_KINDS])
{
	batch->first += times * part->runs;
	before[part->kind] += times * batches_in(part);
}

struct batch search_batch(uint64_t number)
{
	uint64_t before[NR_BATCH_KINDS] = { 0 };
	struct batch batch = { .number = number };
	const struct part *part;

	for (part = first_round; part->runs && number >= batches_in(part); part++) {
		number -= batches_in(part);
		pass_part(part, 1, &batch, before);
	}
	if (!part->runs) {
		uint64_t round = batches_in_later_round();

		for (part = later_round; part->runs; part++)
			pass_part(part, number / round, &batch, before);
		number %= round;
		for (part = later_round; number >= batches_in(part); part++) {
			number -= batches_in(part);
			pass_part(part, 1, &batch, before);
		}
	}
	batch.kind = part->kind;
	batch.ordinal = before[part->kind] + number;
	batch.first += number;
	batch.runs = part->runs / batches_in(part);
	return batch;
}

uint64_t search_shard_of(const struct batch *batch, uint64_t shards)
{
	return batch->kind == BATCH_BOUNDED ? 0 : batch->ordinal % shards;
}

/* Preempt the first base at the @n'th of its positions, in an order that spreads them out. */
static void plan_position(const struct search *search, uint64_t n, struct plan *plan)
{
	const struct run *run = &search->bases[0].run;
	uint64_t stride = search->positions % POSITION_STRIDE ? POSITION_STRIDE : 1;

	n = (n % search->positions * stride + search->seed % search->positions) % search->positions;
	list_for_each(stretch, &run->stretches) {
		uint64_t ticks = stretch->span.to - stretch->span.from;

		if (!stretch_matters(run, stretch))
			continue;
		if (n < ticks * stretch->rivals) {
			plan_branch(plan, &run->slices, stretch->slice,
				    stretch->span.from + n % ticks, ANY_RIVAL(n / ticks));
			return;
		}
		n -= ticks * stretch->rivals;
	}
}

/* Two in three of the single runs go to the sweeps, for as long as those last. */
static enum strategy plan_single(const struct search *search, uint64_t n, struct plan *plan)
{
	uint64_t swept = n - n / 3;

	if (n % 3 != 2 && swept < search->races.count) {
		profile_branch(search->races.at[swept].base, search->races.at[swept].point, plan);
		return STRATEGY_RACES;
	}
	swept -= search->races.count;
	if (n % 3 != 2 && swept % 2 && swept / 2 < search->positions) {
		plan_position(search, swept / 2, plan);
		return STRATEGY_POSITIONS;
	}
	return random_plan(search, mix(search->seed, n), plan);
}

/* The timeouts take two in three of all runs, for as long as they last. Returns which, or -1. */
static ssize_t timeout_at(const struct search *search, uint64_t index)
{
	uint64_t n = index - NR_BASES;

	return index >= NR_BASES && n % 3 && n - n / 3 - 1 < search->timeouts.count ?
	       (ssize_t)(n - n / 3 - 1) : -1;
}

/* How many single runs come before @batch, but for the bases and the timeouts. */
static uint64_t singles_before(const struct search *search, const struct batch *batch)
{
	uint64_t end = MIN(batch->first, NR_BASES + 2 * search->timeouts.count);
	uint64_t count = batch->ordinal - NR_BASES;

	for (struct batch other = search_batch(NR_BASES); other.first < end;
	     other = search_batch(other.number + 1))
		count -= other.kind == BATCH_SINGLE && timeout_at(search, other.first) >= 0;
	return count;
}

static enum strategy run_single(const struct search *search, const struct batch *batch,
				ssize_t timeout, struct run *run)
{
	enum strategy strategy = STRATEGY_TIMEOUTS;
	struct plan plan = { 0 };

	if (timeout >= 0)
		timeouts_plan(search, timeout, &plan);
	else
		strategy = plan_single(search, singles_before(search, batch), &plan);
	subject_run(search->subject, &plan, NULL, run);
	plan_free(&plan);
	return strategy;
}

static enum strategy run_custom(const struct search *search, uint64_t index, struct run *run)
{
	const struct run *first = &search->bases[0].run;
	struct custom_plan custom = search->custom;

	custom.trial.number = index + 1;
	custom.trial.seed = mix(search->seed, index);
	custom.trial.threads = MAX(first->lives.count, DETPMU_FIRST_THREAD) - DETPMU_FIRST_THREAD;
	list_for_each(stretch, &first->stretches)
		custom.trial.ticks += stretch->rivals ? stretch->span.to - stretch->span.from : 0;
	subject_run(search->subject, &(struct plan){ .custom = &custom }, NULL, run);
	return STRATEGY_CUSTOM;
}

/* What one batch has learnt. Each part is made when it is first needed. */
struct lessons {
	struct guided *guided;
	struct greybox *greybox;
	uint64_t runs;
};

static enum strategy run_guided(const struct search *search, const struct batch *batch,
				struct lessons *lessons, struct run *run)
{
	uint64_t seed = mix(~search->seed, batch->number);

	if (++lessons->runs % BRANCH_PERIOD == 0) {
		if (!lessons->guided)
			lessons->guided = guided_open(search, ~seed, batch->ordinal > 1);
		if (guided_run(lessons->guided, run))
			return STRATEGY_GUIDED;
	}
	if (!lessons->greybox)
		lessons->greybox = greybox_open(search, seed);
	return greybox_run(lessons->greybox, run);
}

void search_run_batch(struct search *search, const struct batch *batch, search_sink_t sink,
		      void *data)
{
	struct lessons lessons = { 0 };
	bool more = true;

	for (uint64_t index = batch->first; more && index < batch->first + batch->runs; index++) {
		enum strategy strategy = STRATEGY_BOUNDED;
		ssize_t timeout = timeout_at(search, index);
		struct run run;

		if (search->custom.strategy)
			strategy = run_custom(search, index, &run);
		else if (timeout >= 0 || batch->kind == BATCH_SINGLE)
			strategy = run_single(search, batch, timeout, &run);
		else if (batch->kind == BATCH_BOUNDED && !search->bounded.over)
			bounded_run(&search->bounded, search->subject, &search->bases[0].run, &run);
		else
			strategy = run_guided(search, batch, &lessons, &run);
		more = sink(data, index, strategy, &run);
		run_free(&run);
	}
	guided_close(lessons.guided);
	greybox_close(lessons.greybox);
}
