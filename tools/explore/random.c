// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "random.h"
#include "survey.h"

#define MOST_DEPTH	4	/* of PCT, which has one change point fewer */
#define MOST_WALKED	48
#define MOST_SLICES	6	/* as a power of two */

struct params chance_params(uint64_t *seed)
{
	struct params params = { .seed = detpmu_draw(seed, 0) };

	params.order = detpmu_draw(seed, 4) ? ORDER_RANKED : ORDER_SHUFFLED;
	params.eager = detpmu_draw(seed, 2);
	params.linger = detpmu_draw(seed, 4);
	params.early = detpmu_draw(seed, 2);
	params.expire = params.early;
	return params;
}

/* The points at one site. Each site is as likely, however often it is run. */
static struct base_points draw_site(const struct search *search, uint64_t *seed)
{
	uint64_t site = detpmu_draw(seed, search->sites);
	struct base_points group = { search->by_site.at, 0 };

	list_for_each(each, &search->by_site) {
		if (each->key != group.at->key) {
			if (!site--)
				break;
			group = (struct base_points){ each, 0 };
		}
		group.count++;
	}
	return group;
}

/* From 0 to below @limit, with each length in bits as likely. */
static uint64_t draw_logarithmic(uint64_t *seed, uint64_t limit)
{
	unsigned int bits = detpmu_draw(seed, 65 - __builtin_clzll(limit));

	return detpmu_draw(seed, MIN(limit, 1ULL << MIN(bits, 63)));
}

static void add_change(struct plan *plan, uint32_t thread, uint64_t count)
{
	list_add(&plan->changes, { .thread = thread, .from = count });
}

/* Soon after an event or shortly before one, so that what was not traced is in reach too. */
static void add_blind_change(const struct run *run, uint64_t *seed, struct plan *plan)
{
	const struct span *span = NULL;
	uint64_t seen = 0, offset;

	list_for_each(stretch, &run->stretches) {
		if (stretch_matters(run, stretch) && !detpmu_draw(seed, ++seen))
			span = &stretch->span;
	}
	if (!span)
		return;
	offset = draw_logarithmic(seed, span->to - span->from);
	add_change(plan, span->thread,
		   detpmu_draw(seed, 2) ? span->from + offset : span->to - 1 - offset);
}

static void plan_pct(const struct search *search, uint64_t *seed, struct plan *plan)
{
	plan->params.order = ORDER_RANKED;
	for (uint64_t left = detpmu_draw(seed, MOST_DEPTH); left; left--) {
		if (search->sites && detpmu_draw(seed, 8)) {
			struct base_points site = draw_site(search, seed);
			const struct point *point = site.at[detpmu_draw(seed, site.count)].point;

			add_change(plan, point->thread, point->count);
		} else {
			add_blind_change(&search->bases[0].run, seed, plan);
		}
	}
}

static void plan_convoy(const struct search *search, uint64_t *seed, struct plan *plan)
{
	struct base_points site = draw_site(search, seed);
	uint32_t occurrence = site.at[detpmu_draw(seed, site.count)].point->occurrence;

	if (detpmu_draw(seed, 2))
		occurrence = 0;
	list_for_each(each, &site) {
		if (each->point->occurrence == occurrence)
			add_change(plan, each->point->thread, each->point->count);
	}
	plan->params.eager = false;
}

static void plan_walk(const struct search *search, uint64_t *seed, struct plan *plan)
{
	uint64_t odds = MAX(2 + detpmu_draw(seed, 4), search->by_site.count / MOST_WALKED);

	plan->params.order = ORDER_SHUFFLED;
	list_for_each(each, &search->by_site) {
		if (!detpmu_draw(seed, odds))
			add_change(plan, each->point->thread, each->point->count);
	}
}

static void plan_quanta(const struct run *run, uint64_t *seed, struct plan *plan)
{
	uint64_t ticks = 0;

	list_for_each(stretch, &run->stretches) {
		if (stretch_matters(run, stretch))
			ticks += stretch->span.to - stretch->span.from;
	}
	plan->params.order = ORDER_SHUFFLED;
	plan->params.quantum = MAX(ticks >> (1 + detpmu_draw(seed, MOST_SLICES)), 1);
}

enum strategy random_plan(const struct search *search, uint64_t seed, struct plan *plan)
{
	static const enum strategy portfolio[] = {
		STRATEGY_PCT, STRATEGY_PCT, STRATEGY_PCT, STRATEGY_PCT, STRATEGY_CONVOY,
		STRATEGY_CONVOY, STRATEGY_WALK, STRATEGY_WALK, STRATEGY_QUANTA,
	};
	enum strategy strategy = portfolio[detpmu_draw(&seed, ARRAY_SIZE(portfolio))];

	if (!search->sites && strategy != STRATEGY_PCT)
		strategy = STRATEGY_QUANTA;
	plan->params = chance_params(&seed);
	if (strategy == STRATEGY_PCT)
		plan_pct(search, &seed, plan);
	else if (strategy == STRATEGY_CONVOY)
		plan_convoy(search, &seed, plan);
	else if (strategy == STRATEGY_WALK)
		plan_walk(search, &seed, plan);
	else
		plan_quanta(&search->bases[0].run, &seed, plan);
	spans_sort(&plan->changes);
	return strategy;
}
