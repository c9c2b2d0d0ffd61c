// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "walk.h"

/* After an anchor, so many ticks are traced, and twice the way to the next event if it is short. */
#define REACH		2048
#define LONGEST_TRACED	32768

#define MOST_CHOICES	1000	/* the run queue has the rest of the run */
#define EVENT_WEIGHT	4	/* against one, for a thread that is expected to have no more */
#define EARLY_ODDS	4

/* A thread polls if so many events in a row repeat one of its last few, and nothing is written. */
#define RECENT		8
#define POLLS		6
#define MOST_POLLS	64

#define for_each_hold(hold, walk) \
	for (struct hold *(hold) = (walk)->holds.at; (hold) < (walk)->holds.at + MOST_HOLDS; \
	     (hold)++)

struct walker {
	uint64_t anchor, anchored_at;
	bool at_stretch;	/* the anchor is no event */
	struct access next;
	bool at_event;		/* it stands at @next, which is one */
	bool at_tick;		/* on the branch clock: one is expected before the next tick */
	uint64_t priority;
	uint64_t left;		/* selected events that it is expected to have yet */

	uint64_t recent[RECENT];
	unsigned int reads, polls;
	bool has_news;		/* another has written since it began its last slice */
};

struct walk {
	const struct walk_plan *plan;
	const struct runq *runq;
	uint64_t seed;
	struct holds holds;	/* what is left of the plan's */
	DECLARE_LIST(struct walker, walkers);	/* by thread number */
	DECLARE_LIST(uint32_t, candidates);
	size_t seen;		/* accesses of the run */
	unsigned int choices;
	uint32_t intended;	/* is to have the next selected event */
	uint32_t successor;	/* of the thread that is being preempted */
};

/* Good until the next call. */
static struct walker *walker_of(struct walk *walk, uint32_t thread)
{
	while (walk->walkers.count <= thread)
		list_add(&walk->walkers, { .priority = detpmu_draw(&walk->seed, 0) });
	return &walk->walkers.at[thread];
}

static bool is_selected(const struct walk *walk, const struct access *event)
{
	return !walk->plan->selected || access_word(event) == access_word(walk->plan->selected);
}

struct walk *walk_open(const struct walk_plan *plan, const struct runq *runq)
{
	struct walk *walk = allocated(malloc(sizeof(*walk)));

	*walk = (struct walk){
		.plan = plan,
		.runq = runq,
		.seed = runq->params->seed,
		.holds = plan->holds,
	};
	list_for_each(event, &plan->sample->accesses)
		walker_of(walk, event->thread)->left += is_selected(walk, event);
	return walk;
}

void walk_close(struct walk *walk)
{
	if (!walk)
		return;
	list_free(&walk->walkers);
	list_free(&walk->candidates);
	free(walk);
}

static void set_anchor(struct walker *walker, uint64_t anchor, uint64_t count, bool at_stretch)
{
	walker->anchor = anchor;
	walker->anchored_at = count;
	walker->at_stretch = at_stretch;
}

static void stop_polling(struct walker *walker)
{
	walker->reads = 0;
	walker->polls = 0;
}

static void note_poll(struct walker *walker, const struct access *event)
{
	uint64_t read = mix(event->site, event->address);
	bool repeated = false;

	for (size_t i = 0; i < MIN(walker->reads, RECENT); i++)
		repeated |= walker->recent[i] == read;
	walker->polls = repeated ? walker->polls + 1 : 0;
	walker->recent[walker->reads++ % RECENT] = read;
}

/* The event that @hold is for, if its thread stands there. */
static const struct access *held_event(struct walk *walk, const struct hold *hold)
{
	const struct walker *walker = walker_of(walk, hold->thread);

	return !hold->skipped && walker->at_event && walker->next.site == hold->site ?
	       &walker->next : NULL;
}

static void update_holds(struct walk *walk, const struct access *event)
{
	for_each_hold(hold, walk) {
		const struct access *held = held_event(walk, hold);

		if (held && hold->writes && event->site == hold->writer &&
		    accesses_conflict(event, held))
			hold->writes--;
		if (hold->thread == event->thread && hold->site == event->site && !hold->skipped--)
			hold->thread = 0;
	}
}

static void note_event(struct walk *walk, const struct access *event)
{
	struct walker *own = walker_of(walk, event->thread);

	if (event->count >= own->anchored_at + own->at_stretch)
		set_anchor(own, access_anchor(event), event->count, false);
	if (is_selected(walk, event)) {
		own->left -= !!own->left;
		walk->intended = 0;
	}
	note_poll(own, event);
	list_for_each(walker, &walk->walkers) {
		if (walker == own || (walker->at_event && accesses_conflict(&walker->next, event)))
			walker->priority = detpmu_draw(&walk->seed, 0);
		/* Two that try the same lock are no news to each other. */
		if (walker != own && access_writes(event) && !own->polls) {
			walker->has_news = true;
			stop_polling(walker);
		}
	}
	update_holds(walk, event);
}

/* Take in what has been traced since last time. */
static void catch_up(struct walk *walk)
{
	const struct accesses *accesses = &walk->runq->run->accesses;

	for (; walk->seen < accesses->count; walk->seen++) {
		const struct access *access = &accesses->at[walk->seen];

		if (!access->on_stack &&
		    (access->touch == TOUCH_WRITE || access->touch == TOUCH_UPDATE))
			stop_polling(walker_of(walk, access->thread));
		if (forecast_has(walk->plan->forecast, access))
			note_event(walk, access);
	}
}

void walk_anchor(struct walk *walk, const struct stretch *stretch)
{
	struct walker *walker;

	catch_up(walk);
	walker = walker_of(walk, stretch->span.thread);
	set_anchor(walker, stretch->anchor, stretch->span.from, true);
	walker->at_event = false;
}

void walk_stand(struct walk *walk, const struct access *next, bool on_branches)
{
	const struct forecast *forecast = walk->plan->forecast;
	struct walker *walker;
	uint64_t ticks;

	catch_up(walk);
	walker = walker_of(walk, next->thread);
	ticks = next->count - walker->anchored_at;
	walker->next = *next;
	walker->at_event = !on_branches && forecast_has(forecast, next);
	walker->at_tick = on_branches && forecast_next(forecast, walker->anchor, ticks) == ticks;
	if (walker->at_event)
		set_anchor(walker, access_anchor(next), next->count, false);
}

static bool is_waiting(struct walk *walk, uint32_t thread)
{
	const struct task *task = &walk->runq->tasks.at[thread];
	const struct walker *walker = walker_of(walk, thread);

	return walker->polls >= POLLS || (task->idle && (task->lingered || !walker->has_news));
}

/* Those that can get something done; now and then sleepers too. */
static void list_candidates(struct walk *walk, uint32_t current)
{
	const struct runq *runq = walk->runq;
	bool early = runq->params->early && !detpmu_draw(&walk->seed, EARLY_ODDS);

	walk->candidates.count = 0;
	if (current && !is_waiting(walk, current))
		list_add(&walk->candidates, current);
	list_for_each(able, &runq->able) {
		if (*able != current && !is_waiting(walk, *able) &&
		    (early || runq_is_awake(runq, *able)))
			list_add(&walk->candidates, *able);
	}
}

static uint32_t *find_candidate(const struct walk *walk, uint32_t thread)
{
	list_for_each(candidate, &walk->candidates) {
		if (*candidate == thread)
			return candidate;
	}
	return NULL;
}

/* Drop the candidates that are held, but not the last. Returns one whose write has come, or 0. */
static uint32_t apply_holds(struct walk *walk)
{
	for_each_hold(hold, walk) {
		uint32_t *candidate = find_candidate(walk, hold->thread);

		if (!candidate || !held_event(walk, hold))
			continue;
		if (!hold->writes || walk->candidates.count == 1)
			return hold->thread;
		*candidate = walk->candidates.at[--walk->candidates.count];
	}
	return 0;
}

/* A thread stands for those that it has yet to make, too. */
static uint64_t weight_of(struct walk *walk, uint32_t thread)
{
	const struct run *sample = walk->plan->sample;
	uint64_t left = walker_of(walk, thread)->left;

	for (size_t unborn = walk->runq->tasks.count; unborn < sample->lives.count; unborn++) {
		if (sample->lives.at[unborn].creator == thread)
			left += walker_of(walk, unborn)->left;
	}
	return EVENT_WEIGHT * left + 1;
}

static void draw_intended(struct walk *walk)
{
	uint64_t total = 0;

	list_for_each(candidate, &walk->candidates) {
		uint64_t weight = weight_of(walk, *candidate);

		total += weight;
		if (detpmu_draw(&walk->seed, total) < weight)
			walk->intended = *candidate;
	}
}

/* Of the intended thread, and of those that are not at a selected event. */
static uint32_t first_by_priority(const struct walk *walk)
{
	uint32_t best = walk->intended;

	list_for_each(candidate, &walk->candidates) {
		const struct walker *walker = &walk->walkers.at[*candidate];

		if (!(walker->at_event && is_selected(walk, &walker->next)) &&
		    walker->priority > walk->walkers.at[best].priority)
			best = *candidate;
	}
	return best;
}

static uint32_t choose(struct walk *walk, uint32_t current)
{
	uint32_t due;

	if (walk->choices++ >= MOST_CHOICES)
		return 0;
	list_candidates(walk, current);
	due = apply_holds(walk);
	if (due || !walk->candidates.count)
		return due;
	if (!find_candidate(walk, walk->intended))
		draw_intended(walk);
	return walk->plan->selected ? first_by_priority(walk) : walk->intended;
}

bool walk_preempts(struct walk *walk, uint32_t thread)
{
	const struct walker *walker = walker_of(walk, thread);
	uint32_t chosen = walker->at_event || walker->at_tick ? choose(walk, thread) : 0;

	walk->successor = chosen == thread ? 0 : chosen;
	return walk->successor;
}

uint32_t walk_pick(struct walk *walk)
{
	uint32_t thread = walk->successor;

	catch_up(walk);
	walk->successor = 0;
	/* One that has outlasted our patience may be waiting in a way that we do not see. */
	list_for_each(able, &walk->runq->able) {
		if (walk->runq->tasks.at[*able].overruns)
			walk->choices = MOST_CHOICES;
	}
	if (!runq_can_run(walk->runq, thread))
		thread = choose(walk, 0);
	walker_of(walk, thread)->has_news = false;
	return thread;
}

uint64_t walk_next_stop(struct walk *walk, uint32_t thread, uint64_t count)
{
	const struct walker *walker;
	uint64_t ticks;

	catch_up(walk);
	walker = walker_of(walk, thread);
	if (walk->choices >= MOST_CHOICES || walker->polls >= MOST_POLLS)
		return DETPMU_FOREVER;
	/* Only the trace of that tick tells which event it is. */
	if (walker->at_tick && walker->next.count == count)
		return count + 1;
	ticks = forecast_next(walk->plan->forecast, walker->anchor,
			      count + 1 - walker->anchored_at);
	return ticks == UINT64_MAX ? DETPMU_FOREVER : walker->anchored_at + ticks;
}

uint64_t walk_reach(struct walk *walk, uint32_t thread)
{
	const struct walker *walker;

	catch_up(walk);
	walker = walker_of(walk, thread);
	return walker->anchored_at + REACH +
	       2 * forecast_farthest(walk->plan->forecast, walker->anchor, LONGEST_TRACED);
}
