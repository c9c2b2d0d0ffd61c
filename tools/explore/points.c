// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "ordering.h"
#include "points.h"
#include "table.h"
#include "util.h"

#define GRANULE		8
#define MOST_LATER	16	/* accesses that are remembered for a granule */
#define SITE_THREADS	2	/* of those, at one site */
#define MOST_RIVALS	4	/* for one access */
#define LANDMARK_REACH	384
/* A first call goes through the loader, whose steps show nothing. */
#define LONGEST_CALL	2048

/* In struct finder's @granules: the one thread that has touched it, or else these. */
#define SHARED		(1ULL << 32)
#define WRITTEN		(1ULL << 33)

/* The nearest accesses to one granule that are still to come, as we go back through the run. */
struct later {
	const struct access *access[MOST_LATER];
	size_t count;
};

struct finder {
	struct ordering ordering;
	struct table granules;
	struct table index;	/* of @laters, from 1 */
	struct {
		struct later *at;
		size_t count;
	} laters;
	bool *races;		/* for each access */
	struct points *points;
	struct table *sites;	/* or NULL */
	bool is_multiplexed;
};

#define for_each_granule(granule, access) \
	for (uint64_t (granule) = (access)->address / GRANULE;				\
	     (granule) <= ((access)->address + (access)->size - 1) / GRANULE; (granule)++)

static bool is_internal(const struct finder *finder, const struct access *access)
{
	return ordering_guard(&finder->ordering, access)->internal;
}

/*
 * Several threads run, but only one runs the program's code. Its run-time support may have given
 * that one all the tasks, as Go's does, which others would take if it were preempted.
 */
static bool is_multiplexed(const struct accesses *accesses)
{
	uint32_t own = 0;
	bool has_others = false;

	list_for_each(access, accesses) {
		if (!access->in_runtime && own && access->thread != own)
			return false;
		own = access->in_runtime ? own : access->thread;
	}
	list_for_each(access, accesses)
		has_others |= access->thread != own;
	return has_others;
}

/* Whether it is worth a point even if nothing has been seen to race with it. */
static bool may_race(const struct finder *finder, const struct access *access)
{
	if (access->role == ROLE_SYNC)
		return !ordering_guard(&finder->ordering, access)->releases;
	return finder->is_multiplexed && !access->in_runtime && !access->on_stack &&
	       access_writes(access);
}

static void find_shared(struct finder *finder, const struct accesses *accesses)
{
	list_for_each(access, accesses) {
		for_each_granule(granule, access) {
			uint64_t *state = table_at(&finder->granules,
						   mix(access_space(access), granule));

			if (!*state)
				*state = access->thread;
			if ((uint32_t)*state != access->thread)
				*state |= SHARED;
			if (access_writes(access))
				*state |= WRITTEN;
		}
	}
}

static struct later *later_of(struct finder *finder, const struct access *access, uint64_t granule)
{
	uint64_t key = mix(access_space(access), granule), *number;

	if (~table_get(&finder->granules, key) & (SHARED | WRITTEN))
		return NULL;
	number = table_at(&finder->index, key);
	if (!*number) {
		list_add(&finder->laters, { 0 });
		*number = finder->laters.count;
	}
	return &finder->laters.at[*number - 1];
}

/* Put it first, in place of its thread's last at that site, or of the furthest that is alike. */
static void remember(struct later *later, const struct access *access)
{
	size_t victim = MIN(later->count, MOST_LATER - 1), alike = 0;

	for (size_t i = 0; i < later->count; i++) {
		if (later->access[i]->site == access->site &&
		    (later->access[i]->thread == access->thread || ++alike == SITE_THREADS)) {
			victim = i;
			break;
		}
	}
	later->count = MAX(later->count, victim + 1);
	for (; victim; victim--)
		later->access[victim] = later->access[victim - 1];
	later->access[0] = access;
}

static enum tier tier_of(const struct finder *finder, const struct access *access,
			   const struct access *other)
{
	const struct guard *guard = ordering_guard(&finder->ordering, access);

	if (access->role == ROLE_INNER && access->touch != TOUCH_SYSCALL)
		return TIER_INNER;
	if (access->role == ROLE_SANITIZER)
		return other->role == ROLE_SANITIZER && access_writes(access) ? TIER_GUARDED :
										 TIER_CALL;
	if (guard->releases || guard->locks & ordering_guard(&finder->ordering, other)->locks)
		return TIER_GUARDED;
	if (access->touch == TOUCH_SYSCALL || other->role == ROLE_INNER ||
	    ordering_guard(&finder->ordering, other)->releases)
		return TIER_CALL;
	return TIER_RACE;
}

/* The points from @first on are this access's. Each rival gets one. */
static void add_point(struct points *points, size_t first, const struct access *access,
		      struct point point)
{
	point.thread = access->thread;
	point.slice = access->slice;
	point.count += access->count - access->depth;
	point.site = access->site;
	point.pair = mix(access->site, point.pair);
	for (size_t i = first; i < points->count; i++) {
		if (points->at[i].rival == point.rival) {
			if (point.tier < points->at[i].tier)
				points->at[i] = point;
			return;
		}
	}
	if (points->count - first < MOST_RIVALS || point.tier == TIER_RACE)
		list_add(points, point);
}

static void add_site(struct finder *finder, const struct access *access,
		     const struct access *other)
{
	if (finder->sites && access->role != ROLE_SANITIZER &&
	    tier_of(finder, access, other) <= TIER_CALL)
		*table_at(finder->sites, access->site) = true;
}

static void find_races(struct finder *finder, const struct access *access, bool wanted)
{
	const struct access *start = finder->ordering.run->accesses.at;
	struct points *points = finder->points;
	size_t first = points->count;

	/* All that a sanitizer does in one call has its points before that call. */
	while (access->role == ROLE_SANITIZER && first &&
	       points->at[first - 1].thread == access->thread &&
	       points->at[first - 1].count == access->count - access->depth)
		first--;
	for_each_granule(granule, access) {
		struct later *later = later_of(finder, access, granule);

		for (size_t i = 0; later && i < later->count; i++) {
			const struct access *other = later->access[i];

			if (!accesses_conflict(access, other) ||
			    ordering_is_fixed(&finder->ordering, access, other))
				continue;
			finder->races[access - start] = true;
			finder->races[other - start] = true;
			add_site(finder, access, other);
			add_site(finder, other, access);
			if (wanted)
				add_point(points, first, access, (struct point){
					.rival = other->thread,
					.pair = other->site,
					.tier = tier_of(finder, access, other),
				});
		}
		if (later)
			remember(later, access);
	}

	/* What it races with may not have been traced, or not run at all. */
	if (wanted && first == points->count && may_race(finder, access))
		add_point(points, first, access, (struct point){
			.rival = ANY_RIVAL(0),
			.tier = access->in_runtime ? TIER_CALL : TIER_RACE,
		});
	else if (first < points->count && access->role == ROLE_PLAIN &&
		 points->at[first].tier == TIER_RACE)
		add_point(points, points->count, access, (struct point){
			.count = 1,
			.rival = points->at[first].rival,
			.tier = TIER_GUARDED,
		});
}

static int compare_costs(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return COMPARE(a->cost, b->cost) ?: COMPARE(a->thread, b->thread) ?:
	       COMPARE(a->count, b->count) ?: COMPARE(a->rival, b->rival);
}

/* Of each pair of sites: the first occurrence, the last, and the rest with the early favoured. */
static void rank(struct points *points, uint64_t seed)
{
	struct table seen = { 0 }, occurrences = { 0 }, last_counts = { 0 };

	/* They were found last first. */
	for (size_t i = points->count; i--;) {
		struct point *point = &points->at[i];
		uint64_t key = mix(point->thread, point->site);
		uint64_t *last_count = table_at(&last_counts, key);

		if (*last_count + 1 < point->count)
			++*table_at(&occurrences, key);
		*last_count = point->count;
		point->occurrence = table_get(&occurrences, key) - 1;
		point->cost = (*table_at(&seen, point->pair))++;
	}
	list_for_each(point, points) {
		if (point->cost && point->cost == table_get(&seen, point->pair) - 1)
			point->cost = 1;
		else if (point->cost)
			point->cost = 2 + mix(seed, point - points->at) % (2 * point->cost);
	}
	table_free(&seen);
	list_sort(points, compare_costs);
	list_for_each(point, points) {
		uint64_t place = ++*table_at(&seen, point->pair);

		point->cost = (place * point->tier << 8) + mix(seed, point->pair) % 256;
	}
	list_sort(points, compare_costs);
	table_free(&seen);
	table_free(&occurrences);
	table_free(&last_counts);
}

static void add_landmarks(const struct finder *finder, const struct accesses *accesses,
			  struct spans *landmarks)
{
	const struct access *plain = NULL;

	list_for_each(access, accesses) {
		if (access->role < ROLE_INNER && finder->races[access - accesses->at]) {
			spans_add_around(landmarks, access->thread, access->count, LANDMARK_REACH);
			if (plain && plain->thread == access->thread &&
			    access->count - plain->count < LONGEST_CALL)
				list_add(landmarks,
					 { access->thread, plain->count, access->count });
		}
		if (access->role == ROLE_PLAIN)
			plain = access;
	}
	spans_merge(landmarks);
}

static bool can_preempt(const struct run *run, const struct access *access)
{
	return access->contested && access->slice < run->slices.count &&
	       access->count - access->depth >= run->slices.at[access->slice].from;
}

static void find_all(struct finder *finder, const struct run *run, size_t skipped)
{
	const struct accesses *accesses = &run->accesses;

	finder->races = allocated(calloc(accesses->count + 1, sizeof(bool)));
	finder->is_multiplexed = is_multiplexed(accesses);
	ordering_find(&finder->ordering, run);
	find_shared(finder, accesses);
	for (size_t i = accesses->count; i--;) {
		const struct access *access = &accesses->at[i];

		if (!is_internal(finder, access))
			find_races(finder, access,
				   access->slice >= skipped && can_preempt(run, access));
	}
}

static void finder_free(struct finder *finder)
{
	ordering_free(&finder->ordering);
	table_free(&finder->granules);
	table_free(&finder->index);
	list_free(&finder->laters);
	free(finder->races);
}

void points_find(const struct run *run, size_t skipped, uint64_t seed, struct points *points,
		 struct spans *landmarks)
{
	struct finder finder = { .points = points };

	find_all(&finder, run, skipped);
	rank(points, seed);
	add_landmarks(&finder, &run->accesses, landmarks);
	finder_free(&finder);
}

void points_find_sites(const struct run *run, struct table *sites)
{
	struct points none = { 0 };
	struct finder finder = { .points = &none, .sites = sites };

	find_all(&finder, run, SIZE_MAX);
	finder_free(&finder);
}
