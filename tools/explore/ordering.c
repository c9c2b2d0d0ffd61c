// SPDX-License-Identifier: GPL-2.0
#include "ordering.h"
#include "table.h"
#include "util.h"

#define DESCRIPTOR_PART	128
/* A lock that is held over more accesses than this is not noticed. */
#define LONGEST_SECTION	2048

static uint64_t part_of(uint32_t space, uint64_t address)
{
	return mix(space, address / DESCRIPTOR_PART);
}

/* pthread_join() does an atomic on the descriptor of the thread that has gone. */
static void find_joins(struct ordering *ordering)
{
	const struct run *run = ordering->run;
	struct table owners = { 0 }, begun = { 0 };

	list_for_each(access, &run->accesses) {
		uint64_t start = run->lives.at[access->thread].descriptor, owner;

		if (start && !(*table_at(&begun, access->thread))++) {
			for (size_t at = 0; at < DESCRIPTOR_SIZE; at += DESCRIPTOR_PART)
				*table_at(&owners, part_of(access->space, start + at)) =
					access->thread;
		}
		if (access->role == ROLE_PLAIN)
			continue;
		owner = table_get(&owners, part_of(access->space, access->address));
		if (owner && access->touch == TOUCH_ATOMIC && !ordering->joins[owner].thread &&
		    run->lives.at[owner].last_slice < access->slice)
			ordering->joins[owner] = (struct span){ access->thread, access->count, 0 };
	}
	list_for_each(access, &run->accesses) {
		ordering_guard(ordering, access)->internal = access->role != ROLE_PLAIN &&
			table_get(&owners, part_of(access->space, access->address));
	}
	table_free(&owners);
	table_free(&begun);
}

static void mark_section(struct ordering *ordering, const struct access *first,
			 const struct access *last)
{
	uint64_t lock = 1ULL << mix(first->address, 0) % 64;

	if (last - first > LONGEST_SECTION)
		return;
	for (const struct access *access = first + 1; access < last; access++) {
		if (access->thread == first->thread)
			ordering_guard(ordering, access)->locks |= lock;
	}
}

/*
 * A lock is an address at which a thread synchronises twice, by different code. What each
 * piece of code does is settled when it is first seen, so that a gap in the trace cannot
 * turn a lock inside out.
 */
static void find_locks(struct ordering *ordering)
{
	enum { ACQUIRES = 1, RELEASES };
	const struct accesses *accesses = &ordering->run->accesses;
	struct table held = { 0 }, purposes = { 0 };

	list_for_each(access, accesses) {
		uint64_t *taken, *purpose;

		if (access->role != ROLE_SYNC)
			continue;
		taken = table_at(&held, mix(access->thread, access->address));
		purpose = table_at(&purposes, access->pc);
		if (!*purpose)
			*purpose = *taken ? RELEASES : ACQUIRES;
		if (*purpose == RELEASES && *taken)
			mark_section(ordering, &accesses->at[*taken - 1], access);
		ordering_guard(ordering, access)->releases = *purpose == RELEASES;
		*taken = *purpose == ACQUIRES ? access - accesses->at + 1 : 0;
	}
	table_free(&held);
	table_free(&purposes);
}

void ordering_find(struct ordering *ordering, const struct run *run)
{
	ordering->run = run;
	ordering->guards = allocated(calloc(run->accesses.count + 1, sizeof(struct guard)));
	ordering->joins = allocated(calloc(run->lives.count + 1, sizeof(struct span)));
	find_joins(ordering);
	find_locks(ordering);
}

void ordering_free(struct ordering *ordering)
{
	free(ordering->guards);
	free(ordering->joins);
}

bool ordering_is_fixed(const struct ordering *ordering, const struct access *earlier,
		       const struct access *later)
{
	const struct span *join = &ordering->joins[earlier->thread];
	uint64_t count = later->count;

	for (uint32_t thread = later->thread; thread;) {
		const struct lifetime *life = &ordering->run->lives.at[thread];

		if (thread == earlier->thread)
			return earlier->count < count;
		if (thread == join->thread && join->from <= count)
			return true;
		thread = life->creator;
		count = life->born;
	}
	return false;
}
