// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "greybox.h"
#include "random.h"
#include "walk.h"

#define MOST_TRACED	131072
#define MOST_NEW_HOLDS	3
#define LATEST_KEPT	8
#define SITE_WEIGHT	(1 << 20)
#define ATOMIC_FACTOR	3	/* a compare-and-swap is the likeliest to be fooled by a wait */

struct greybox {
	const struct search *search;
	uint64_t seed, walks;
	struct forecast forecast;
	struct run sample;	/* the lives and the events of the last run */
	struct table sights;	/* which site has seen a write from which, over which */
	DECLARE_LIST(struct holds, kept);
};

/* Returns whether any of them is new. */
static bool note_sights(struct greybox *greybox, const struct accesses *events)
{
	struct table writers = { 0 }, overwritten = { 0 };
	size_t known = greybox->sights.count;

	list_for_each(event, events) {
		uint64_t word = access_word(event), number = table_get(&writers, word);
		const struct access *writer = number ? &events->at[number - 1] : NULL;
		bool is_foreign = writer && writer->thread != event->thread;

		if (is_foreign)
			table_at(&greybox->sights, mix(mix(event->site, writer->site),
						       table_get(&overwritten, word)));
		if (access_writes(event)) {
			*table_at(&overwritten, word) = writer ? mix(writer->site, is_foreign) : 0;
			*table_at(&writers, word) = event - events->at + 1;
		}
	}
	table_free(&writers);
	table_free(&overwritten);
	return greybox->sights.count > known;
}

/* Returns whether @run has shown anything new. */
static bool learn(struct greybox *greybox, const struct run *run)
{
	struct run *sample = &greybox->sample;

	if (run->verdict != VERDICT_PASS || !run->accesses.count)
		return false;
	forecast_learn(&greybox->forecast, run);
	run_free(sample);
	list_append(&sample->lives, &run->lives, run->lives.count);
	list_for_each(access, &run->accesses) {
		if (forecast_has(&greybox->forecast, access))
			list_add(&sample->accesses, *access);
	}
	return note_sights(greybox, &sample->accesses);
}

/* Each site is as likely, however often it is run. */
static const struct access *draw_by_site(const struct accesses *events, uint64_t *seed)
{
	const struct access *drawn = NULL;
	struct table times = { 0 };
	uint64_t total = 0;

	list_for_each(event, events)
		++*table_at(&times, event->site);
	list_for_each(event, events) {
		uint64_t weight = SITE_WEIGHT / *table_at(&times, event->site) + 1;

		weight *= event->touch == TOUCH_ATOMIC ? ATOMIC_FACTOR : 1;
		total += weight;
		if (detpmu_draw(seed, total) < weight)
			drawn = event;
	}
	table_free(&times);
	return drawn;
}

static struct hold draw_hold(const struct accesses *events, uint64_t *seed)
{
	const struct access *held = draw_by_site(events, seed), *write = NULL;
	struct hold hold = { 0 };
	uint64_t conflicts = 0;

	list_for_each(event, events) {
		if (accesses_conflict(event, held) && !detpmu_draw(seed, ++conflicts))
			write = event;
	}
	if (!write)
		return hold;
	hold = (struct hold){ .thread = held->thread, .site = held->site, .writer = write->site };
	list_for_each(event, events) {
		hold.skipped += event < held && event->thread == held->thread &&
				event->site == held->site;
		hold.writes += event <= write && event->site == write->site &&
			       accesses_conflict(event, held);
	}
	return hold;
}

/* New ones, or with one change those of a run that showed something new. */
static struct holds draw_holds(struct greybox *greybox)
{
	const struct accesses *events = &greybox->sample.accesses;
	size_t kept = greybox->kept.count;
	uint64_t *seed = &greybox->seed;
	struct holds holds = { 0 };

	if (kept && detpmu_draw(seed, 2)) {
		struct hold hold = draw_hold(events, seed);

		holds = greybox->kept.at[kept - 1 - detpmu_draw(seed, MIN(kept, LATEST_KEPT))];
		holds.at[detpmu_draw(seed, MOST_HOLDS)] = hold;
		return holds;
	}
	for (size_t left = 1 + detpmu_draw(seed, MOST_NEW_HOLDS); left; left--)
		holds.at[left - 1] = draw_hold(events, seed);
	return holds;
}

enum strategy greybox_run(struct greybox *greybox, struct run *run)
{
	struct walk_plan walk = { .forecast = &greybox->forecast, .sample = &greybox->sample };
	struct plan plan = { .params = chance_params(&greybox->seed), .walk = &walk };
	const struct accesses *events = &greybox->sample.accesses;
	bool selects = greybox->walks % 2, holds = greybox->walks / 2 % 2;
	struct watch watch = {
		.most = MOST_TRACED,
		.apart = !greybox->search->bases[0].run.threaded,
	};

	greybox->walks++;
	plan.params.eager = false;
	if (selects && events->count)
		walk.selected = &events->at[detpmu_draw(&greybox->seed, events->count)];
	if (holds)
		walk.holds = draw_holds(greybox);
	subject_run(greybox->search->subject, &plan, &watch, run);
	if (learn(greybox, run) && holds)
		list_add(&greybox->kept, walk.holds);
	return holds ? STRATEGY_READS_FROM : STRATEGY_UNIFORM;
}

struct greybox *greybox_open(const struct search *search, uint64_t seed)
{
	struct greybox *greybox = allocated(malloc(sizeof(*greybox)));

	*greybox = (struct greybox){ .search = search, .seed = seed };
	for (size_t i = NR_BASES; i--;)
		learn(greybox, &search->bases[i].run);
	return greybox;
}

void greybox_close(struct greybox *greybox)
{
	if (!greybox)
		return;
	forecast_free(&greybox->forecast);
	run_free(&greybox->sample);
	table_free(&greybox->sights);
	list_free(&greybox->kept);
	free(greybox);
}
