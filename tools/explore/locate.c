// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "cause.h"
#include "locate.h"
#include "survey.h"
#include "table.h"

/* In ticks: around a preemption, and before a thread first has company, to see who called. */
#define REACH		3072
#define LEAD_IN		8192
/* An instruction that has touched so many addresses is taken to stay with its last variable. */
#define MOST_LOOKUPS	8

/* A traced run, with the places of all that some of its threads do. */
struct located {
	struct run run;
	struct places places;
};

/* What is known of one instruction, in a call from one other. */
struct instruction {
	struct place place;
	uint64_t address;	/* for which @place has its object */
	unsigned int lookups;
};

struct namer {
	struct image *image;
	struct table index;	/* of @instructions, from 1 */
	DECLARE_LIST(struct instruction, instructions);
};

static void name_code(struct namer *namer, const struct access *access, struct place *place)
{
	struct moment moment = { 0 };
	const struct frame *frame;

	if (place->kind == PLACE_CALL) {
		stack_at(&moment.stack, namer->image, access->pc);
		place_set_name(place->object, list_last(&moment.stack)->function);
		stack_free(&moment.stack);
	}
	if (access->in_runtime && !access->caller)
		return;
	place->pc = access->in_runtime ? decode_call_site(access->caller) : access->pc;
	stack_at(&moment.stack, namer->image, place->pc);
	frame = moment_frame(&moment);
	place_set_name(place->function, frame->function);
	place_set_source(place->source, frame->source);
	place->line = frame->source ? frame->line : 0;
	stack_free(&moment.stack);
}

static struct place name(struct namer *namer, const struct access *access, enum place_kind kind)
{
	uint64_t *number = table_at(&namer->index, mix(access->site, kind));
	struct instruction *known;
	struct place place;

	if (!*number) {
		list_add(&namer->instructions, { .place.kind = kind });
		*number = namer->instructions.count;
		name_code(namer, access, &list_last(&namer->instructions)->place);
	}
	known = &namer->instructions.at[*number - 1];
	if (kind != PLACE_CALL && !access->on_stack && access->address != known->address &&
	    known->lookups++ < MOST_LOOKUPS) {
		char *variable = image_variable(namer->image, access->address);

		place_set_name(known->place.object, variable);
		known->address = access->address;
		free(variable);
	}
	place = known->place;
	if (kind != PLACE_CALL && access->on_stack)
		snprintf(place.object, sizeof(place.object), ON_STACK);
	place.thread = access->thread;
	place.slice = access->slice;
	place.count = access->count + 1;
	return place;
}

static enum place_kind kind_of(const struct access *access)
{
	if (access->in_runtime)
		return PLACE_SYNC;
	if (access->touch == TOUCH_READ || access->touch == TOUCH_WRITE)
		return access->touch == TOUCH_READ ? PLACE_READ : PLACE_WRITE;
	return access->touch == TOUCH_UPDATE ? PLACE_UPDATE : PLACE_ATOMIC;
}

/* The process has to be there for its symbols, so this is called at the thread's last access. */
static void name_thread(void *data, const struct span *at, const struct detpmu_thread_info *thread)
{
	struct namer namer = { .image = image_open(detpmu_thread_state(thread->handle)->tid) };
	struct located *located = data;
	struct places *places = &located->places;
	size_t call = SIZE_MAX;

	list_for_each(access, &located->run.accesses) {
		size_t number = access - located->run.accesses.at;

		if (access->thread != at->thread || access->space != thread->space)
			continue;
		if (!access->in_runtime || access->enters)
			call = SIZE_MAX;
		if (access->in_runtime && call == SIZE_MAX) {
			call = places->count;
			list_add(places, name(&namer, access, PLACE_CALL));
			list_last(places)->access = number;
		}
		if (access->in_runtime)
			places->at[call].depth++;
		if (!access->in_runtime || access->role == ROLE_SYNC) {
			list_add(places, name(&namer, access, kind_of(access)));
			list_last(places)->access = number;
		}
	}
	image_close(namer.image);
	table_free(&namer.index);
	list_free(&namer.instructions);
}

static void name_all(struct subject *subject, struct located *located)
{
	struct watch watch = { .visit = name_thread, .data = located };
	const struct accesses *accesses = &located->run.accesses;
	struct table seen = { 0 };
	struct run again;

	for (size_t i = accesses->count; i--;) {
		const struct access *access = &accesses->at[i];

		if (!(*table_at(&seen, access->thread))++)
			list_add(&watch.visits,
				 { .thread = access->thread, .from = access->count });
	}
	spans_sort(&watch.visits);
	subject_repeat(subject, &located->run, &watch, &again);
	places_number(&located->places);
	run_free(&again);
	list_free(&watch.visits);
	table_free(&seen);
}

/* @run, with only the stretches of the threads that are in @threads. Free that list alone. */
static struct run part_of(const struct run *run, const struct table *threads, struct spans *windows)
{
	struct run part = { .threaded = run->threaded, .slices = run->slices, .lives = run->lives };
	struct table begun = { 0 };

	list_for_each(stretch, &run->stretches) {
		const struct span *span = &stretch->span;

		if (!table_get(threads, span->thread) || !stretch_matters(run, stretch))
			continue;
		list_add(&part.stretches, *stretch);
		if (!(*table_at(&begun, span->thread))++)
			list_add(windows, { span->thread, span->from - MIN(span->from, LEAD_IN),
					    span->from + 1 });
	}
	table_free(&begun);
	return part;
}

/* @windows are used up. */
static void trace(struct subject *subject, const struct run *run, struct spans *windows,
		  struct located *located)
{
	struct watch watch = { .windows = *windows };

	*located = (struct located){ 0 };
	subject_repeat(subject, run, &watch, &located->run);
	list_free(windows);
	if (located->run.verdict != VERDICT_VOID)
		name_all(subject, located);
}

static void located_free(struct located *located)
{
	run_free(&located->run);
	list_free(&located->places);
}

/* The thread's access that follows access number @from by @steps, or NULL. */
static const struct access *step_on(const struct accesses *accesses, size_t from, uint64_t steps)
{
	for (size_t i = from; i < accesses->count; i++) {
		if (accesses->at[i].thread == accesses->at[from].thread && !steps--)
			return &accesses->at[i];
	}
	return NULL;
}

/* On the branch clock several accesses share a tick, and one to the stack says least. */
static const struct access *last_access(const struct accesses *accesses, const struct slice *cut)
{
	const struct access *last = NULL;

	list_for_each(access, accesses) {
		if (access->thread != cut->thread || access->count >= cut->to)
			continue;
		if (!last || last->count < access->count || last->on_stack || !access->on_stack)
			last = access;
	}
	return last;
}

static void add_place_of(const struct located *located, const struct slice *cut,
			 struct places *places)
{
	const struct accesses *accesses = &located->run.accesses;
	const struct access *last = last_access(accesses, cut);
	const struct place *best = NULL;
	size_t number;

	if (!last)
		return;
	number = last - accesses->at;
	list_for_each(place, &located->places) {
		if (place->thread == cut->thread && place->access <= number &&
		    (place->access == number || place->kind == PLACE_CALL))
			best = place;
	}
	if (!best)
		return;
	list_add(places, *best);
	list_last(places)->count = cut->to;
	list_last(places)->depth = 0;
	for (size_t i = best->access; best->kind == PLACE_CALL && i <= number; i++)
		list_last(places)->depth += accesses->at[i].thread == cut->thread;
}

void locate_preemptions(struct subject *subject, const struct run *run, size_t most,
			struct places *places)
{
	struct spans windows = { 0 };
	struct table threads = { 0 };
	struct slices cuts = { 0 };
	struct located located;
	struct run whole, part;

	slices_last_preemptions(&run->slices, most, &cuts);
	if (!cuts.count)
		return;
	list_for_each(cut, &cuts) {
		*table_at(&threads, cut->thread) = true;
		spans_add_around(&windows, cut->thread, cut->to, REACH);
	}
	subject_repeat(subject, run, NULL, &whole);
	part = part_of(&whole, &threads, &windows);
	survey(NULL, &part, &windows);
	trace(subject, run, &windows, &located);
	list_for_each(cut, &cuts)
		add_place_of(&located, cut, places);

	located_free(&located);
	list_free(&part.stretches);
	run_free(&whole);
	table_free(&threads);
	list_free(&cuts);
}

/*
 * Add the position in @call after @depth accesses, as late as can be, since a system call before
 * the next may be what matters.
 */
static void add_in_call(const struct accesses *accesses, const struct place *call, uint64_t depth,
			struct places *found)
{
	const struct access *last = step_on(accesses, call->access, depth - 1);
	const struct access *next = step_on(accesses, call->access, depth);

	list_add(found, *call);
	list_last(found)->depth = depth;
	list_last(found)->slice = last->slice;
	list_last(found)->count = MAX(last->count + 1,
				      next && next->slice == last->slice ? next->count : 0);
}

static void add_positions(const struct located *located, const struct place *wanted,
			  const struct place *place, struct places *found)
{
	if (place->kind != PLACE_CALL) {
		list_add(found, *place);
		return;
	}
	if (wanted->depth && wanted->depth < place->depth && place_answers(wanted, place))
		add_in_call(&located->run.accesses, place, wanted->depth, found);
	add_in_call(&located->run.accesses, place, place->depth, found);
}

/* Drop those of @found from @first on that are too early, or at a position that another has. */
static void drop_useless(struct places *found, size_t first, size_t first_slice)
{
	size_t kept = first;

	for (size_t i = first; i < found->count; i++) {
		bool useless = found->at[i].slice < first_slice;

		for (size_t j = 0; j < kept; j++)
			useless |= found->at[j].count == found->at[i].count;
		if (!useless)
			found->at[kept++] = found->at[i];
	}
	found->count = kept;
}

enum reached locate_place(struct subject *subject, const struct run *run, size_t first,
			  const struct place *wanted, size_t most, struct places *found,
			  struct place *answer)
{
	enum reached reached = REACHED_UNKNOWN;
	struct spans windows = { 0 };
	struct table threads = { 0 };
	struct located located;
	bool named, whole;
	struct run part;

	*table_at(&threads, wanted->thread) = true;
	part = part_of(run, &threads, &windows);
	whole = survey(subject, &part, &windows);
	trace(subject, run, &windows, &located);

	named = !located.run.accesses.count;
	list_for_each(place, &located.places)
		named |= *place->function != '\0';
	if (*wanted->function && named && whole && located.run.verdict != VERDICT_VOID)
		reached = REACHED_NO;
	places_rank(wanted, &located.places);
	list_for_each(place, &located.places) {
		size_t before = found->count;

		if (reached != REACHED_YES && place_answers(wanted, place)) {
			reached = REACHED_YES;
			*answer = *place;
		}
		if (before < most)
			add_positions(&located, wanted, place, found);
		drop_useless(found, before, first);
	}
	located_free(&located);
	list_free(&part.stretches);
	table_free(&threads);
	return reached;
}
