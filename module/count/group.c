// SPDX-License-Identifier: GPL-2.0
/*
 * Each event can be counted by some set of counters, so placing them is a
 * bipartite matching. Events are added in order, and a later one may move an
 * earlier one to another counter but never off the PMU.
 */
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/nospec.h>
#include <linux/string.h>

#include "arch.h"
#include "count.h"

#define NOWHERE		BITS_PER_TYPE(u32)

/**
 * struct placing - a plan in the making
 * @pmu: whose counters
 * @layout: the slots so far
 * @held: counters that must not be used
 * @allowed: for each slot, the counters that can count it
 */
struct placing {
	const struct detpmu_pmu *pmu;
	struct detpmu_layout *layout;
	u32 held;
	u32 allowed[DETPMU_MAX_SLOTS + 1];
};

/* Find @slot a counter, moving others as needed. Recurses at most once for each slot. */
static bool place(const u32 *allowed, u8 *counter, unsigned int count, unsigned int slot,
		  u32 *barred)
{
	unsigned int n, other;

	/* From the top, so that fixed counters go first. */
	while (allowed[slot] & ~*barred) {
		n = __fls(allowed[slot] & ~*barred);
		*barred |= BIT(n);
		for (other = 0; other < count && counter[other] != n; other++)
			;
		if (other == count || place(allowed, counter, count, other, barred)) {
			counter[slot] = n;
			return true;
		}
	}
	return false;
}

/* Give every slot a counter outside @held, or change nothing. */
static bool match(struct placing *placing, u32 held)
{
	struct detpmu_layout *layout = placing->layout;
	unsigned int i, count = layout->count;
	u8 counter[DETPMU_MAX_SLOTS + 1];
	u32 barred;

	if (placing->pmu->spare_trigger)
		placing->allowed[count++] = placing->allowed[DETPMU_CLOCK_SLOT];
	memset(counter, NOWHERE, sizeof(counter));
	for (i = 0; i < count; i++) {
		barred = held;
		if (!place(placing->allowed, counter, count, i, &barred))
			return false;
	}
	for (i = 0; i < layout->count; i++)
		layout->slots[i].counter = counter[i];
	return true;
}

/* Returns the event's slot, which match() has yet to see, or -ENOSPC. */
static int add_slot(struct placing *placing, u32 event, const struct detpmu_event_code *code)
{
	struct detpmu_layout *layout = placing->layout;
	unsigned int i;

	/* A raw code is the same on every core type, and a name may not be. */
	for (i = 0; i < layout->count; i++) {
		if (layout->slots[i].event == event && layout->slots[i].code == code->code)
			return i;
	}
	if (i == DETPMU_MAX_SLOTS)
		return -ENOSPC;
	layout->slots[i] = (struct detpmu_slot){ .code = code->code, .event = event };
	placing->allowed[i] = code->counters;
	return layout->count++;
}

/* For an event that not every PMU has or needs. */
static int add_helper(struct placing *placing, u32 event)
{
	struct detpmu_event_code code;

	placing->pmu->map_event(event, 0, &code);
	return code.counters ? add_slot(placing, event, &code) : DETPMU_NO_SLOT;
}

/* Returns DETPMU_FITS or why the slots do not, or else an error. */
static int fit(struct placing *placing)
{
	int err;

	if (!match(placing, placing->held))
		return match(placing, 0) ? DETPMU_REFUSED_HELD : DETPMU_REFUSED_FULL;
	err = placing->pmu->try ? placing->pmu->try(placing->layout) : 0;
	if (err == -EINVAL || err == -ENOENT || err == -EOPNOTSUPP)
		return DETPMU_REFUSED_MEANING;
	return err == -ENOSPC ? DETPMU_REFUSED_HELD : err;
}

static int add_clock(struct placing *placing, struct detpmu_plan *plan)
{
	u32 event = plan->clock == DETPMU_CLOCK_INSTRUCTIONS ? DETPMU_EVENT_INSTRUCTIONS :
								DETPMU_ARCH_TICK_EVENT;
	struct detpmu_event_code code;
	int status;

	placing->pmu->map_event(event, 0, &code);
	if (!code.counters)
		return -EOPNOTSUPP;
	add_slot(placing, event, &code);
	if (code.less_traps)
		plan->traps = add_helper(placing, DETPMU_EVENT_TRAPS);
	plan->retries = add_helper(placing, DETPMU_EVENT_RETRIES);
	plan->successes = add_helper(placing, DETPMU_EVENT_SUCCESSES);
	if (plan->clock == DETPMU_CLOCK_INSTRUCTIONS)
		plan->errata = add_helper(placing, DETPMU_EVENT_ERRATA);

	status = fit(placing);
	if (status == DETPMU_REFUSED_HELD)
		return -EBUSY;
	return status > 0 ? -EOPNOTSUPP : status;
}

/* Returns as fit() does. An event that is refused leaves the plan as it was. */
static int add_member(struct placing *placing, struct detpmu_plan *plan,
		      const struct detpmu_event *event, unsigned int n)
{
	struct detpmu_member *member = &plan->members[n];
	unsigned int slots = plan->layout.count;
	struct detpmu_event_code code;
	int slot, traps = plan->traps;
	int status;

	*member = (struct detpmu_member){ .type = event->type, .slot = DETPMU_NO_SLOT };
	if (event->type == DETPMU_EVENT_INSTRUCTIONS && plan->clock == DETPMU_CLOCK_INSTRUCTIONS) {
		plan->exact |= BIT(n);
		return DETPMU_FITS;
	}
	if (!placing->pmu->map_event(event->type, event->code, &code))
		return DETPMU_REFUSED_CODE;
	if (!code.counters)
		return DETPMU_REFUSED_MEANING;

	slot = add_slot(placing, event->type, &code);
	if (code.less_traps)
		traps = add_helper(placing, DETPMU_EVENT_TRAPS);
	if (slot == -ENOSPC || traps == -ENOSPC)
		status = DETPMU_REFUSED_FULL;
	else
		status = plan->layout.count == slots ? DETPMU_FITS : fit(placing);
	if (status != DETPMU_FITS) {
		plan->layout.count = slots;
		match(placing, placing->held);
		return status;
	}

	plan->counts_more = true;
	member->slot = slot;
	member->less_traps = code.less_traps;
	plan->traps = traps;
	/* Only their own clock corrects instructions for all that upsets them. */
	if (code.exact && event->type != DETPMU_EVENT_INSTRUCTIONS)
		plan->exact |= BIT(n);
	return DETPMU_FITS;
}

static int add_group(struct placing *placing, struct detpmu_plan *plan, struct detpmu_group *group)
{
	int status, err = 0;
	unsigned int n;

	for (n = 0; n < group->count; n++) {
		status = add_member(placing, plan, &group->events[n], n);
		if (status < 0)
			return status;
		group->events[n].status = status;
		if (status != DETPMU_FITS)
			err = -ENOSPC;
	}
	group->exact = plan->exact;
	return err;
}

/* Only on a counter that is left over. A spare trigger is a witness already. */
static void add_witness(struct placing *placing, struct detpmu_plan *plan)
{
	struct detpmu_layout *layout = placing->layout;
	unsigned int slot = layout->count;
	struct detpmu_event_code raw;
	u32 *clock, counter;

	if (!placing->pmu->counts || placing->pmu->spare_trigger || slot == DETPMU_MAX_SLOTS)
		return;
	layout->slots[slot] = layout->slots[DETPMU_CLOCK_SLOT];
	placing->pmu->map_event(DETPMU_EVENT_RAW, layout->slots[slot].code, &raw);
	placing->allowed[slot] = placing->allowed[DETPMU_CLOCK_SLOT] | raw.counters;
	layout->count++;
	if (!match(placing, placing->held)) {
		layout->count--;
		return;
	}
	plan->witness = slot;
	/* The clock keeps the higher counter, which a self-read finds sooner. */
	clock = &layout->slots[DETPMU_CLOCK_SLOT].counter;
	counter = layout->slots[slot].counter;
	if (counter > *clock && (placing->allowed[DETPMU_CLOCK_SLOT] & BIT(counter))) {
		layout->slots[slot].counter = *clock;
		*clock = counter;
	}
}

int detpmu_plan_make(struct detpmu_plan *plan, const struct detpmu_pmu *pmu, u32 held,
		     struct detpmu_group *group)
{
	struct placing placing = { .pmu = pmu, .layout = &plan->layout, .held = held };
	int err = 0;

	plan->layout.count = 0;
	plan->traps = DETPMU_NO_SLOT;
	plan->retries = DETPMU_NO_SLOT;
	plan->successes = DETPMU_NO_SLOT;
	plan->errata = DETPMU_NO_SLOT;
	plan->witness = DETPMU_NO_SLOT;
	plan->count = group ? group->count : 0;
	plan->exact = 0;
	plan->counts_more = false;
	if (pmu->counts)
		err = add_clock(&placing, plan);
	if (!err && group)
		err = add_group(&placing, plan, group);
	if (!err)
		add_witness(&placing, plan);
	return err;
}

int detpmu_group_check(struct detpmu_group *group)
{
	const struct detpmu_event *event;

	if (group->flags || group->count > DETPMU_MAX_EVENTS)
		return -EINVAL;
	group->count = array_index_nospec(group->count, DETPMU_MAX_EVENTS + 1);
	for (event = group->events; event < group->events + group->count; event++) {
		if (event->type != DETPMU_EVENT_RAW &&
		    (event->type >= DETPMU_NR_EVENTS || event->code))
			return -EINVAL;
	}
	return 0;
}
