// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "ordering.h"
#include "race.h"
#include "table.h"
#include "util.h"

/* So many of a thread's accesses on either side of a preemption are looked at. */
#define NEARBY		2048
/* Each class of access counts as this many further off. */
#define CLASS_DISTANCE	96

/* The program's own accesses say most, and those within the run-time support least. */
static unsigned int class_of(const struct access *access)
{
	if (access->role == ROLE_SANITIZER)
		return 8;
	if (access->role == ROLE_INNER)
		return access->touch == TOUCH_SYSCALL ? 2 : 8;
	return access->role == ROLE_SYNC || access->touch == TOUCH_SYSCALL;
}

/* The accesses of a run while one thread stood preempted. */
struct gap {
	struct ordering ordering;
	const struct access *start, *end;
};

static void find_gap(struct gap *gap, const struct run *run, size_t slice)
{
	const struct access *end = run->accesses.at + run->accesses.count;
	size_t resumed = slice + 1;

	while (resumed < run->slices.count &&
	       run->slices.at[resumed].thread != run->slices.at[slice].thread)
		resumed++;
	for (gap->start = run->accesses.at; gap->start < end && gap->start->slice <= slice;)
		gap->start++;
	for (gap->end = gap->start; gap->end < end && gap->end->slice < resumed;)
		gap->end++;
	ordering_find(&gap->ordering, run);
}

/* The access in @gap that best conflicts with @own, or NULL. */
static const struct access *find_partner(const struct gap *gap, const struct access *own,
					 bool own_is_earlier)
{
	const struct access *best = NULL;

	for (const struct access *other = gap->start; other < gap->end; other++) {
		if (!accesses_conflict(own, other) ||
		    ordering_guard(&gap->ordering, other)->internal ||
		    (own_is_earlier && ordering_is_fixed(&gap->ordering, own, other)))
			continue;
		if (!best || class_of(other) < class_of(best) ||
		    (class_of(other) == class_of(best) && other->thread == best->thread &&
		     access_writes(other) > access_writes(best)))
			best = other;
	}
	return best;
}

/* Go through @count accesses from @own by @step. Returns the best, and sets its partner. */
static const struct access *find_nearest(const struct gap *gap, const struct access *own,
					 size_t count, int step, const struct access **partner)
{
	const struct access *best = NULL;
	size_t best_distance = SIZE_MAX;

	for (size_t i = 0; i < MIN(count, NEARBY) && i < best_distance; i++) {
		const struct access *access = own + (ptrdiff_t)i * step;
		const struct access *other = find_partner(gap, access, step < 0);
		size_t distance;

		if (!other)
			continue;
		distance = i + CLASS_DISTANCE * MAX(class_of(access), class_of(other) / 2);
		if (distance < best_distance) {
			best_distance = distance;
			best = access;
			*partner = other;
		}
	}
	return best;
}

struct race race_before(const struct run *failing, size_t slice)
{
	struct race race = { .second_run = failing };
	size_t count = 0;
	struct gap gap;

	list_for_each(access, &failing->accesses)
		count += access->slice == slice;
	find_gap(&gap, failing, slice);
	if (count)
		race.first = find_nearest(&gap, gap.start - 1, count, -1, &race.second);
	ordering_free(&gap.ordering);
	return race;
}

struct race race_after(const struct run *failing, size_t slice, const struct run *unpreempted)
{
	const struct slice *cut = &failing->slices.at[slice];
	struct race race = { .second_run = unpreempted };
	const struct access *own = NULL;
	size_t count = 0;
	struct gap gap;

	list_for_each(access, &unpreempted->accesses) {
		if (access->slice == slice && access->count >= cut->to && !count++)
			own = access;
	}
	find_gap(&gap, failing, slice);
	race.second = find_nearest(&gap, own, count, 1, &race.first);
	ordering_free(&gap.ordering);
	return race;
}

/* Names that an access has in any run: its thread, its site, and which time that is. */
struct names {
	const struct run *run;
	uint64_t *of;		/* for each access */
	struct table places;	/* from a name to its access's number, from 1 */
};

static void find_names(struct names *names, const struct run *run)
{
	struct table times = { 0 };

	*names = (struct names){
		.run = run,
		.of = allocated(calloc(run->accesses.count + 1, sizeof(*names->of))),
	};
	for (size_t i = 0; i < run->accesses.count; i++) {
		uint64_t key = mix(run->accesses.at[i].thread, run->accesses.at[i].site);

		names->of[i] = mix(key, (*table_at(&times, key))++);
		*table_at(&names->places, names->of[i]) = i + 1;
	}
	table_free(&times);
}

/* What is @access in @here, in the other run; or NULL. */
static const struct access *counterpart(const struct names *here, const struct names *there,
					const struct access *access)
{
	uint64_t place = table_get(&there->places, here->of[access - here->run->accesses.at]);

	return place ? &there->run->accesses.at[place - 1] : NULL;
}

struct reversal {
	struct names failing, passing;
	uint32_t culprit;
	struct race best;
	uint64_t merit;
};

/* @earlier and @later conflict in the run of @here. */
static void consider(struct reversal *reversal, const struct names *here,
		     const struct access *earlier, const struct access *later)
{
	bool fails = here == &reversal->failing;
	const struct names *there = fails ? &reversal->passing : &reversal->failing;
	const struct access *earlier_there = counterpart(here, there, earlier);
	const struct access *later_there = counterpart(here, there, later);
	struct race race = { fails ? earlier : later_there, fails ? later : earlier, here->run };
	uint64_t merit;

	if (!later_there || (earlier_there && earlier_there < later_there))
		return;
	merit = 16 - class_of(earlier) - class_of(later);
	merit = merit << 1 | (earlier->thread == reversal->culprit ||
			      later->thread == reversal->culprit);
	merit = merit << 32 | ((fails ? later : later_there) - reversal->failing.run->accesses.at);
	if (merit > reversal->merit) {
		reversal->merit = merit;
		reversal->best = race;
	}
}

static void find_reversals(struct reversal *reversal, const struct names *here)
{
	const struct accesses *accesses = &here->run->accesses;
	struct table last = { 0 };

	list_for_each(access, accesses) {
		uint64_t word = access_word(access);

		if (access->role >= ROLE_INNER && access->touch != TOUCH_SYSCALL)
			continue;
		for (int written = 0; written < 2; written++) {
			uint64_t place = table_get(&last, word + written);

			if (place && accesses_conflict(&accesses->at[place - 1], access))
				consider(reversal, here, &accesses->at[place - 1], access);
		}
		*table_at(&last, word + access_writes(access)) = access - accesses->at + 1;
	}
	table_free(&last);
}

struct race race_reversed(const struct run *failing, const struct run *passing, uint32_t culprit)
{
	struct reversal reversal = { .culprit = culprit };

	find_names(&reversal.failing, failing);
	find_names(&reversal.passing, passing);
	find_reversals(&reversal, &reversal.failing);
	find_reversals(&reversal, &reversal.passing);
	free(reversal.failing.of);
	free(reversal.passing.of);
	table_free(&reversal.failing.places);
	table_free(&reversal.passing.places);
	return reversal.best;
}
