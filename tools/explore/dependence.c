// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "dependence.h"

#define WORD		8
/* A call that covers more is taken to touch only the words that something else does. */
#define WIDE		4096

/* For each thread, a number of its instructions. */
struct vector {
	uint32_t of[EFFECT_THREADS];
};

/* Of one that is not contended, the vectors have only each thread's own last access. */
struct word {
	uint64_t number;
	bool contended, races;
	struct vector written, read;
	uint64_t write_hash, reads_hash;
};

struct touch_of_word {
	struct word *word;
	bool writes;
};

struct analysis {
	const struct run *run;
	DECLARE_LIST(struct word, words);
	struct table index;	/* of @words, from 1 */
	DECLARE_LIST(struct touch_of_word, touches);	/* by the instruction at hand */
	struct vector clocks[EFFECT_THREADS];
	uint64_t hashes[EFFECT_THREADS], state;
	uint32_t unborn;	/* the first thread that has yet to be made */
};

static bool is_wide(const struct effect *effect)
{
	return effect->by_call && effect->size > WIDE;
}

static uint64_t last_word(const struct effect *effect)
{
	return (effect->address + effect->size - 1) / WORD;
}

static void list_words(struct analysis *analysis, const struct table *contended)
{
	list_for_each(effect, &analysis->run->effects) {
		if (is_wide(effect))
			continue;
		for (uint64_t n = effect->address / WORD; n <= last_word(effect); n++) {
			uint64_t *place = table_at(&analysis->index, n);

			if (*place)
				continue;
			list_add(&analysis->words,
				 { .number = n, .contended = table_get(contended, n) });
			*place = analysis->words.count;
		}
	}
}

static void add_touches(struct analysis *analysis, const struct effect *effect)
{
	uint64_t first = effect->address / WORD, last = last_word(effect);

	if (is_wide(effect)) {
		list_for_each(word, &analysis->words) {
			if (word->number >= first && word->number <= last)
				list_add(&analysis->touches, { word, effect->writes });
		}
		return;
	}
	for (uint64_t n = first; n <= last; n++) {
		struct word *word = &analysis->words.at[table_get(&analysis->index, n) - 1];

		list_add(&analysis->touches, { word, effect->writes });
	}
}

static void join(struct vector *vector, const struct vector *other)
{
	for (size_t i = 0; i < EFFECT_THREADS; i++)
		vector->of[i] = MAX(vector->of[i], other->of[i]);
}

static bool is_before(const struct analysis *analysis, const struct vector *earlier,
		      const struct vector *later)
{
	for (size_t i = DETPMU_FIRST_THREAD; i < analysis->unborn; i++) {
		if (earlier->of[i] > later->of[i])
			return false;
	}
	return true;
}

/* Put the instruction after those that it conflicts with on contended words. */
static void order(struct analysis *analysis, uint32_t thread)
{
	struct vector *clock = &analysis->clocks[thread];
	uint64_t *hash = &analysis->hashes[thread], seen = thread;

	list_for_each(touch, &analysis->touches) {
		const struct word *word = touch->word;

		if (!word->contended)
			continue;
		join(clock, &word->written);
		if (touch->writes)
			join(clock, &word->read);
		if (word->write_hash || (touch->writes && word->reads_hash))
			seen += mix(word->write_hash, touch->writes ? word->reads_hash : 0);
	}
	analysis->state -= *hash;
	*hash = mix(*hash, seen);
	analysis->state += *hash;
}

static void note_touch(struct analysis *analysis, uint32_t thread, struct word *word, bool writes)
{
	const struct vector *clock = &analysis->clocks[thread];
	struct vector *last = writes ? &word->written : &word->read;

	if (!word->contended) {
		word->races |= !is_before(analysis, &word->written, clock) ||
			       (writes && !is_before(analysis, &word->read, clock));
		last->of[thread] = clock->of[thread];
		return;
	}
	join(last, clock);
	word->reads_hash = writes ? 0 : word->reads_hash + analysis->hashes[thread];
	if (writes)
		word->write_hash = analysis->hashes[thread];
}

/* A new thread comes after all that its creator has done. */
static void note_births(struct analysis *analysis, const struct effect *effect)
{
	const struct run *run = analysis->run;

	for (; analysis->unborn < run->lives.count; analysis->unborn++) {
		const struct lifetime *life = &run->lives.at[analysis->unborn];

		if (life->creator != effect->thread || life->born > effect->count + 1)
			break;
		analysis->clocks[analysis->unborn] = analysis->clocks[effect->thread];
	}
}

/* Take the instruction whose effects begin at @first. Returns where they end. */
static const struct effect *take_instruction(struct analysis *analysis, const struct effect *first,
					     struct visibles *visibles)
{
	const struct effect *effect = first, *last = list_last(&analysis->run->effects);
	bool is_visible = false;

	analysis->touches.count = 0;
	for (; effect <= last && effect->thread == first->thread && effect->count == first->count;
	     effect++) {
		add_touches(analysis, effect);
		is_visible |= effect->schedules;
	}
	list_for_each(touch, &analysis->touches)
		is_visible |= touch->word->contended;
	analysis->clocks[first->thread].of[first->thread]++;
	if (is_visible) {
		order(analysis, first->thread);
		list_add(visibles, { first, analysis->state });
	}
	list_for_each(touch, &analysis->touches)
		note_touch(analysis, first->thread, touch->word, touch->writes);
	note_births(analysis, first);
	return effect;
}

bool dependence_find(const struct run *run, struct table *contended, struct visibles *visibles)
{
	struct analysis analysis = { .run = run, .unborn = DETPMU_FIRST_THREAD + 1 };
	size_t known = contended->count;

	list_words(&analysis, contended);
	for (size_t i = 0; i < run->effects.count;)
		i = take_instruction(&analysis, &run->effects.at[i], visibles) - run->effects.at;
	list_for_each(word, &analysis.words) {
		if (word->races)
			*table_at(contended, word->number) = true;
	}
	list_free(&analysis.words);
	list_free(&analysis.touches);
	table_free(&analysis.index);
	return contended->count > known;
}
