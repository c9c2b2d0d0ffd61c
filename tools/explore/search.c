// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "guided.h"
#include "random.h"
#include "search.h"
#include "survey.h"
#include "table.h"

/* A round is so many batches of one run, and then one batch of guided runs. */
#define SINGLES		80
#define FIRST_GUIDED	80
#define GUIDED		200

/* A prime, so that stepping by it comes to each position once. */
#define POSITION_STRIDE	2654435761U

const char *strategy_name(enum strategy strategy)
{
	static const char *const names[] = {
		[STRATEGY_BASE] = "base",
		[STRATEGY_RACES] = "races",
		[STRATEGY_POSITIONS] = "positions",
		[STRATEGY_PCT] = "pct",
		[STRATEGY_CONVOY] = "convoy",
		[STRATEGY_WALK] = "walk",
		[STRATEGY_QUANTA] = "quanta",
		[STRATEGY_GUIDED] = "guided",
		[STRATEGY_LIKE] = "similar",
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
}

void search_free(struct search *search)
{
	for (size_t i = 0; i < NR_BASES; i++)
		profile_free(&search->bases[i]);
	list_free(&search->races);
	list_free(&search->by_site);
}

struct batch search_batch(uint64_t number)
{
	uint64_t round = number / (SINGLES + 1), place = number % (SINGLES + 1);
	uint64_t first = round * SINGLES + (round ? FIRST_GUIDED + (round - 1) * GUIDED : 0);

	return (struct batch){
		.number = number,
		.first = first + place,
		.runs = place < SINGLES ? 1 : round ? GUIDED : FIRST_GUIDED,
	};
}

uint64_t search_shard_of(const struct batch *batch, uint64_t shards)
{
	uint64_t round = batch->number / (SINGLES + 1);

	return (batch->number % (SINGLES + 1) < SINGLES ? batch->number - round : round) % shards;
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

void search_run_batch(const struct search *search, const struct batch *batch, search_sink_t sink,
		      void *data)
{
	uint64_t round = batch->number / (SINGLES + 1);
	struct plan plan = { 0 };
	enum strategy strategy;
	struct run run;

	if (batch->number % (SINGLES + 1) == SINGLES) {
		guided_search(search, batch, round, sink, data);
		return;
	}
	strategy = plan_single(search, batch->number - round - NR_BASES, &plan);
	subject_run(search->subject, &plan, NULL, &run);
	sink(data, batch->first, strategy, &run);
	run_free(&run);
	plan_free(&plan);
}
