// SPDX-License-Identifier: GPL-2.0
/* A thread's counts of its group: for reports, and for the thread to read by itself. */
#include <linux/bits.h>

#include "count.h"

static u64 unbiased(const struct detpmu_clock *clock, unsigned int n)
{
	const struct detpmu_plan *plan = clock->plan;
	const struct detpmu_member *member = &plan->members[n];
	const u64 *totals = clock->counters.totals;
	u64 value;

	if (member->slot == DETPMU_NO_SLOT)
		return clock->group.instructions + clock->position.count;

	value = totals[member->slot];
	if (member->less_traps)
		value -= detpmu_total(clock, plan->traps);
	if (member->type == DETPMU_EVENT_BRANCHES)
		value -= clock->group.undone_branches;
	return value;
}

static u64 value_of(const struct detpmu_clock *clock, unsigned int n)
{
	u64 bias = clock->group.bias[n];

	return clock->group.paused ? bias : unbiased(clock, n) - bias;
}

/* The thread is at a position 0. Its values start at the first. */
void detpmu_values_start(struct detpmu_clock *clock)
{
	unsigned int n;

	if (clock->group.started) {
		clock->group.instructions += clock->previous.count;
		clock->group.doubts |= clock->previous_doubts;
		return;
	}
	clock->group = (struct detpmu_group_state){ .started = true };
	for (n = 0; n < clock->plan->count; n++)
		clock->group.bias[n] = unbiased(clock, n);
}

/* @ahead: instructions that will have completed by the time that the values are seen. */
void detpmu_values_get(const struct detpmu_clock *clock, struct detpmu_values *values, u32 ahead)
{
	u32 doubts = clock->doubts | clock->group.doubts;
	unsigned int n;

	values->count = clock->plan->count;
	values->exact = doubts ? 0 : clock->plan->exact;
	if (clock->pmu->counts)
		values->exact &= clock->profile->exact_events;

	for (n = 0; n < values->count; n++) {
		const struct detpmu_member *member = &clock->plan->members[n];

		values->value[n] = clock->group.started ? value_of(clock, n) : 0;
		if (member->slot == DETPMU_NO_SLOT && !clock->group.paused)
			values->value[n] += ahead;
		if (doubts & DETPMU_DOUBT_LOST)
			values->value[n] = DETPMU_VALUE_LOST;
		if (member->type < DETPMU_NR_EVENTS && (clock->group.inexact & BIT(member->type)))
			values->exact &= ~BIT(n);
	}
}

void detpmu_values_pause(struct detpmu_clock *clock, bool paused)
{
	unsigned int n;

	if (paused == clock->group.paused)
		return;
	/* The same sum turns a bias into a value and back. */
	for (n = 0; n < clock->plan->count; n++)
		clock->group.bias[n] = unbiased(clock, n) - clock->group.bias[n];
	clock->group.paused = paused;
}

static const struct detpmu_reader by_system_call = { .index = DETPMU_READ_BY_CALL };

static struct detpmu_reader reader_for(const struct detpmu_clock *clock, unsigned int n)
{
	const struct detpmu_member *member = &clock->plan->members[n];
	bool is_clock = member->slot == DETPMU_NO_SLOT;
	const struct detpmu_pmu *pmu = clock->pmu;
	struct detpmu_reader reader = by_system_call;
	struct detpmu_window window, traps;

	reader.weight = is_clock ? clock->profile->trap_weight : member->less_traps;
	if (!pmu->expose(is_clock ? DETPMU_CLOCK_SLOT : member->slot, &window))
		return by_system_call;
	reader.offset = value_of(clock, n);
	reader.mask = window.mask;
	reader.base = window.base;
	if (!reader.weight || clock->plan->traps == DETPMU_NO_SLOT) {
		reader.index = window.index;
	} else if (pmu->expose(clock->plan->traps, &traps)) {
		/* The clock interrupts, and this runs again, before 32 bits are too few. */
		reader.index = DETPMU_READ_PAIR;
		reader.pair_index = window.index;
		reader.trap_index = traps.index;
		reader.base = (u32)(window.base - reader.weight * traps.base);
	}
	return reader;
}

/* The thread is about to return to user mode. */
void detpmu_values_expose(struct detpmu_clock *clock)
{
	struct detpmu_readers *readers = clock->counters.readers;
	const struct detpmu_pmu *pmu = clock->pmu;
	struct detpmu_window window;
	unsigned int n;
	bool direct;

	if (!readers)
		return;
	detpmu_clock_audit(clock);
	/* Even if it is not to be used: the thread may be in the middle of a read. */
	direct = pmu->expose && pmu->expose(DETPMU_CLOCK_SLOT, &window);
	direct &= !clock->group.paused && !(clock->doubts & DETPMU_DOUBT_LOST);
	for (n = 0; n < clock->plan->count; n++)
		readers->reader[n] = direct ? reader_for(clock, n) : by_system_call;
	WRITE_ONCE(readers->sequence, readers->sequence + 1);
}
