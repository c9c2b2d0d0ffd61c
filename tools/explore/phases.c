// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "phases.h"
#include "snapshot.h"
#include "table.h"

#define INTERVALS	24	/* of a stretch, at first */
#define SELDOM		(INTERVALS / 4)
#define SPLITS		8	/* of an interval, in each further run */
#define MOST_ROUNDS	10
#define NARROW		1024	/* ticks */
#define REACH		1536	/* that are traced on either side */
#define CLUES		4	/* that are followed, for each stretch */
#define LOOP_SAMPLES	6	/* on either side, to tell one loop from another */

/* The better come first. */
enum clue_kind {
	CLUE_DATA,
	CLUE_STACK,
	CLUE_REGISTER,
	CLUE_LOOP,
};

/* Something that changes within @span, its end included. */
struct clue {
	enum clue_kind kind;
	uint64_t where;		/* an address, a register, or an address between the two loops */
	uint32_t intervals;	/* in which it was seen to change, as bits */
	struct span span;

	bool sampled, changed;	/* in this run */
	uint64_t value;
};

struct clues {
	struct clue *at;
	size_t count;
};

struct phases {
	const struct spans *stretches;
	struct clues followed;

	/* The stretch that is being sampled. */
	const struct span *stretch;
	unsigned int samples;
	uint64_t counts[INTERVALS + 1], pcs[INTERVALS + 1];
	struct detpmu_regs regs;
	struct snapshot snapshot;
	struct clues seen;
	struct table index;	/* of @seen, from 1 */
};

/* With both ends. The steps are uneven, so as not to keep time with a loop. */
static void add_visits(struct spans *visits, const struct span *span, unsigned int parts)
{
	uint64_t step = (span->to - span->from) / parts;

	list_add(visits, { .thread = span->thread, .from = span->from });
	for (unsigned int i = 1; i < parts; i++)
		list_add(visits, { .thread = span->thread,
				   .from = span->from + i * step + mix(i, 0) % (step / 4 + 1) });
	list_add(visits, { .thread = span->thread, .from = span->to });
}

static void note(struct phases *phases, enum clue_kind kind, uint64_t where, unsigned int interval)
{
	uint64_t *number = table_at(&phases->index, mix(kind, where));

	if (!*number) {
		list_add(&phases->seen, { .kind = kind, .where = where });
		*number = phases->seen.count;
	}
	phases->seen.at[*number - 1].intervals |= 1U << interval;
}

static void note_word(void *data, uint64_t address, bool on_stack)
{
	struct phases *phases = data;

	note(phases, on_stack ? CLUE_STACK : CLUE_DATA, address, phases->samples - 1);
}

/* The samples before an interval lie all below those after it, or all above. */
static void note_loops(struct phases *phases)
{
	for (int i = 0; i < INTERVALS; i++) {
		uint64_t low[2] = { UINT64_MAX, UINT64_MAX }, high[2] = { 0, 0 };

		for (int j = MAX(0, i + 1 - LOOP_SAMPLES); j <= MIN(INTERVALS, i + LOOP_SAMPLES);
		     j++) {
			low[j > i] = MIN(low[j > i], phases->pcs[j]);
			high[j > i] = MAX(high[j > i], phases->pcs[j]);
		}
		if (high[0] < low[1] || high[1] < low[0])
			note(phases, CLUE_LOOP, MIN(high[0], high[1]) / 2 + MAX(low[0], low[1]) / 2,
			     i);
	}
}

/* Take the clue that changes least often, in the interval that has fewest so far. */
static void follow_best(struct phases *phases, unsigned int taken[INTERVALS], uint32_t *spent)
{
	unsigned int best_cost = UINT_MAX, best_interval = 0;
	struct clue *best = NULL;

	list_for_each(clue, &phases->seen) {
		unsigned int changes = __builtin_popcount(clue->intervals);
		uint32_t left = clue->intervals & ~spent[clue - phases->seen.at];

		for (unsigned int i = 0; changes <= SELDOM && i < INTERVALS; i++) {
			unsigned int cost = (taken[i] * SELDOM + changes) * 2 + clue->kind;

			if (left & 1U << i && cost < best_cost) {
				best_cost = cost;
				best_interval = i;
				best = clue;
			}
		}
	}
	if (!best)
		return;
	taken[best_interval]++;
	spent[best - phases->seen.at] |= 1U << best_interval;
	best->span = (struct span){ phases->stretch->thread, phases->counts[best_interval],
				    phases->counts[best_interval + 1] };
	list_add(&phases->followed, *best);
}

static void end_stretch(struct phases *phases)
{
	if (phases->samples > INTERVALS) {
		unsigned int taken[INTERVALS] = { 0 };
		uint32_t *spent;

		note_loops(phases);
		spent = allocated(calloc(phases->seen.count + 1, sizeof(*spent)));
		for (int i = 0; i < CLUES; i++)
			follow_best(phases, taken, spent);
		free(spent);
	}
	phases->samples = 0;
	snapshot_free(&phases->snapshot);
	list_free(&phases->seen);
	table_free(&phases->index);
}

static void sample(void *data, const struct span *at, const struct detpmu_thread_info *thread)
{
	const struct detpmu_regs *regs = &detpmu_thread_state(thread->handle)->regs;
	struct phases *phases = data;
	const struct span *stretch = spans_next(phases->stretches, at->thread, at->from - 1);

	if (stretch != phases->stretch || phases->samples > INTERVALS)
		end_stretch(phases);
	phases->stretch = stretch;
	if (phases->samples) {
		snapshot_compare(&phases->snapshot, thread, note_word, phases);
		for (size_t i = 0; i < ARRAY_SIZE(regs->r); i++) {
			if (regs->r[i] != phases->regs.r[i])
				note(phases, CLUE_REGISTER, i, phases->samples - 1);
		}
	} else {
		snapshot_take(&phases->snapshot, thread);
	}
	phases->regs = *regs;
	phases->counts[phases->samples] = at->from;
	phases->pcs[phases->samples++] = regs->pc;
}

static uint64_t value_of(const struct clue *clue, const struct detpmu_thread_info *thread)
{
	const struct detpmu_regs *regs = &detpmu_thread_state(thread->handle)->regs;
	uint32_t word = 0;

	if (clue->kind == CLUE_LOOP)
		return regs->pc > clue->where;
	if (clue->kind == CLUE_REGISTER)
		return regs->r[clue->where];
	code_read(thread, clue->where, &word, sizeof(word));
	return word;
}

static void narrow(void *data, const struct span *at, const struct detpmu_thread_info *thread)
{
	struct phases *phases = data;

	list_for_each(clue, &phases->followed) {
		uint64_t value;

		if (clue->changed || clue->span.thread != at->thread ||
		    at->from < clue->span.from || at->from > clue->span.to)
			continue;
		value = value_of(clue, thread);
		clue->changed = clue->sampled && value != clue->value;
		if (clue->changed)
			clue->span.to = at->from;
		else
			clue->span.from = at->from;
		clue->sampled = true;
		clue->value = value;
	}
}

/* Returns whether there was anything to visit. */
static bool visit(struct subject *subject, const struct run *run, struct watch *watch)
{
	struct run again;

	if (!watch->visits.count)
		return false;
	spans_sort(&watch->visits);
	subject_repeat(subject, run, watch, &again);
	run_free(&again);
	list_free(&watch->visits);
	return true;
}

static bool is_wide(const struct clue *clue)
{
	return clue->span.to - clue->span.from > NARROW;
}

void phases_find(struct subject *subject, const struct run *run, struct spans *stretches,
		 struct spans *windows)
{
	struct phases phases = { .stretches = stretches };
	struct watch watch = { .visit = sample, .data = &phases };

	spans_sort(stretches);
	list_for_each(stretch, stretches)
		add_visits(&watch.visits, stretch, INTERVALS);
	visit(subject, run, &watch);
	end_stretch(&phases);

	watch.visit = narrow;
	for (int round = 0; round < MOST_ROUNDS; round++) {
		list_for_each(clue, &phases.followed) {
			clue->sampled = false;
			clue->changed = !is_wide(clue);
			if (is_wide(clue))
				add_visits(&watch.visits, &clue->span, SPLITS);
		}
		if (!visit(subject, run, &watch))
			break;
	}
	list_for_each(clue, &phases.followed) {
		if (!is_wide(clue))
			spans_add_around(windows, clue->span.thread, clue->span.from, REACH);
	}
	list_free(&phases.followed);
}
