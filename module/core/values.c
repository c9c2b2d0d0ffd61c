// SPDX-License-Identifier: GPL-2.0
/* A thread's counts of its group: for reports, and for the thread to read by itself. */
#include <linux/bits.h>

#include "core.h"

static u64 unbiased(const struct detpmu_thread *t, unsigned int n)
{
	const struct detpmu_plan *plan = &t->clock.recipe.plan;
	const struct detpmu_member *member = &plan->members[n];
	const u64 *totals = t->clock.counters.totals;
	u64 value;

	if (member->slot == DETPMU_NO_SLOT)
		return t->tally.instructions + t->clock.position.count;

	value = totals[member->slot];
	if (member->less_traps)
		value -= totals[plan->traps];
	if (member->type == DETPMU_EVENT_BRANCHES)
		value -= t->tally.undone_branches;
	return value;
}

static u64 value_of(const struct detpmu_thread *t, unsigned int n)
{
	return t->tally.paused ? t->tally.bias[n] : unbiased(t, n) - t->tally.bias[n];
}

/* The thread is at a position 0. Its values start at the first. */
void detpmu_values_start(struct detpmu_thread *t)
{
	unsigned int n;

	if (t->counting) {
		t->tally.instructions += t->previous.count;
		t->tally.doubts |= t->previous_doubts;
		return;
	}
	t->tally = (struct detpmu_tally){};
	for (n = 0; n < t->clock.recipe.plan.count; n++)
		t->tally.bias[n] = unbiased(t, n);
}

/* @ahead: instructions that will have completed by the time that the values are seen. */
void detpmu_values_get(const struct detpmu_thread *t, struct detpmu_values *values, u32 ahead)
{
	const struct detpmu_recipe *recipe = &t->clock.recipe;
	u32 doubts = t->clock.doubts | t->tally.doubts;
	unsigned int n;

	values->count = recipe->plan.count;
	values->exact = doubts ? 0 : recipe->plan.exact;
	if (t->clock.pmu->counts)
		values->exact &= recipe->profile.exact_events;

	for (n = 0; n < values->count; n++) {
		const struct detpmu_member *member = &recipe->plan.members[n];

		values->value[n] = t->dormant ? 0 : value_of(t, n);
		if (member->slot == DETPMU_NO_SLOT && !t->tally.paused)
			values->value[n] += ahead;
		if (doubts & DETPMU_DOUBT_LOST)
			values->value[n] = DETPMU_VALUE_LOST;
		if (member->type < DETPMU_NR_EVENTS && (t->tally.blurred & BIT(member->type)))
			values->exact &= ~BIT(n);
	}
}

void detpmu_values_pause(struct detpmu_thread *t, bool paused)
{
	unsigned int n;

	if (paused == t->tally.paused)
		return;
	/* The same sum turns a bias into a value and back. */
	for (n = 0; n < t->clock.recipe.plan.count; n++)
		t->tally.bias[n] = unbiased(t, n) - t->tally.bias[n];
	t->tally.paused = paused;
}

static struct detpmu_readers *readers_of(const struct detpmu_thread *t)
{
	return (void *)t->page + DETPMU_READERS_OFFSET;
}

static const struct detpmu_reader by_system_call = { .index = DETPMU_READ_BY_CALL };

static struct detpmu_reader reader_for(const struct detpmu_thread *t, unsigned int n)
{
	const struct detpmu_recipe *recipe = &t->clock.recipe;
	const struct detpmu_member *member = &recipe->plan.members[n];
	bool is_clock = member->slot == DETPMU_NO_SLOT;
	const struct detpmu_pmu *pmu = t->clock.pmu;
	struct detpmu_reader reader = by_system_call;
	struct detpmu_window window, traps;

	reader.weight = is_clock ? recipe->profile.trap_weight : member->less_traps;
	if (!pmu->expose(is_clock ? DETPMU_CLOCK_SLOT : member->slot, &window))
		return by_system_call;
	reader.offset = value_of(t, n);
	reader.mask = window.mask;
	reader.base = window.base;
	if (!reader.weight || recipe->plan.traps == DETPMU_NO_SLOT) {
		reader.index = window.index;
	} else if (pmu->expose(recipe->plan.traps, &traps)) {
		/* The clock interrupts, and this runs again, before 32 bits are too few. */
		reader.index = DETPMU_READ_PAIR;
		reader.pair_index = window.index;
		reader.trap_index = traps.index;
		reader.base = (u32)(window.base - reader.weight * traps.base);
	}
	return reader;
}

/* The thread is about to return to user mode. */
void detpmu_values_expose(struct detpmu_thread *t)
{
	struct detpmu_readers *readers = readers_of(t);
	const struct detpmu_pmu *pmu = t->clock.pmu;
	struct detpmu_window window;
	unsigned int n;
	bool direct;

	if (!(t->flags & DETPMU_THREAD_READABLE))
		return;
	detpmu_clock_audit(&t->clock);
	/* Even if it is not to be used: the thread may be in the middle of a read. */
	direct = pmu->expose && pmu->expose(DETPMU_CLOCK_SLOT, &window);
	direct &= !t->tally.paused && !(t->clock.doubts & DETPMU_DOUBT_LOST);
	for (n = 0; n < t->clock.recipe.plan.count; n++)
		readers->reader[n] = direct ? reader_for(t, n) : by_system_call;
	WRITE_ONCE(readers->sequence, readers->sequence + 1);
}

/* It is off the CPU, so whoever reads now is another task: a vfork child, say. */
void detpmu_values_hide(struct detpmu_thread *t)
{
	struct detpmu_readers *readers = readers_of(t);
	unsigned int n;

	if (!(t->flags & DETPMU_THREAD_READABLE))
		return;
	for (n = 0; n < DETPMU_MAX_EVENTS; n++)
		readers->reader[n].index = DETPMU_READ_BY_CALL;
	WRITE_ONCE(readers->sequence, readers->sequence + 1);
}
