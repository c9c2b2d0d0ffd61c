// SPDX-License-Identifier: GPL-2.0
/* Placing events on counters, against Hall's theorem. */
#include "count.h"
#include "harness.h"

#define COUNTERS	5
#define MOST_EVENTS	6

static u32 clock_counters;

/* A raw code's low byte is the set of counters that can count it. */
static bool map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	*out = (struct detpmu_event_code){ .code = code, .counters = (u8)code };
	if (event == DETPMU_EVENT_INSTRUCTIONS)
		out->counters = clock_counters;
	return code < 1 << 16;
}

static struct detpmu_pmu pmu = { .counts = true, .map_event = map_event };

/* They fit unless some of them have fewer counters between them than they are many. */
static bool can_fit(const u32 *allowed, unsigned int count, u32 held)
{
	for (u32 subset = 1; subset < BIT(count); subset++) {
		u32 counters = 0;

		for (unsigned int i = 0; i < count; i++)
			counters |= subset & BIT(i) ? allowed[i] & ~held : 0;
		if (__builtin_popcount(counters) < __builtin_popcount(subset))
			return false;
	}
	return true;
}

static u32 some_counters(void)
{
	u32 set = below(BIT(COUNTERS));

	return (set & below(BIT(COUNTERS))) ?: BIT(below(COUNTERS));
}

static void check_layout(const struct detpmu_layout *layout, u32 used)
{
	for (u32 i = 0; i < layout->count; i++) {
		const struct detpmu_slot *slot = &layout->slots[i];

		CHECK(BIT(slot->counter) & ~used & (i ? (u8)slot->code : clock_counters));
		used |= BIT(slot->counter);
	}
}

static void place_a_group(u32 held)
{
	struct detpmu_group group = { .count = 1 + below(MOST_EVENTS) };
	u32 allowed[3 + MOST_EVENTS] = { clock_counters, clock_counters };
	unsigned int count = 1 + pmu.spare_trigger;
	struct detpmu_plan plan = { 0 };
	bool refused = false;
	int err;

	for (u32 n = 0; n < group.count; n++)
		group.events[n] = (struct detpmu_event){ DETPMU_EVENT_RAW, 0,
							 n << 8 | some_counters() };
	err = detpmu_plan_make(&plan, &pmu, held, &group);
	if (!can_fit(allowed, count, held)) {
		EQUAL(err, can_fit(allowed, count, 0) ? -EBUSY : -EOPNOTSUPP);
		return;
	}
	for (u32 n = 0; n < group.count; n++) {
		allowed[count] = (u8)group.events[n].code;
		if (can_fit(allowed, count + 1, held)) {
			EQUAL(group.events[n].status, DETPMU_FITS);
			EQUAL(plan.layout.slots[plan.members[n].slot].code, group.events[n].code);
			count++;
		} else {
			EQUAL(group.events[n].status, can_fit(allowed, count + 1, 0) ?
			      DETPMU_REFUSED_HELD : DETPMU_REFUSED_FULL);
			refused = true;
		}
	}
	EQUAL(err, refused ? -ENOSPC : 0);
	allowed[count] = clock_counters;
	EQUAL(plan.witness != DETPMU_NO_SLOT,
	      !refused && !pmu.spare_trigger && can_fit(allowed, count + 1, held));
	plan.layout.count -= plan.witness != DETPMU_NO_SLOT;
	EQUAL(plan.layout.count, count - pmu.spare_trigger);
	check_layout(&plan.layout, held);
}

TEST(whatever_can_fit_does)
{
	for (int round = 0; round < 10000; round++) {
		clock_counters = some_counters();
		pmu.spare_trigger = !below(4);
		place_a_group(below(2) ? some_counters() : 0);
	}
}

TEST(equal_events_share_a_counter)
{
	struct detpmu_group group = { .count = 5, .events = {
		{ DETPMU_EVENT_RAW, 0, 2 }, { DETPMU_EVENT_INSTRUCTIONS, 0, 0 },
		{ DETPMU_EVENT_RAW, 0, 2 }, { DETPMU_EVENT_LOADS, 0, 0 },
		{ DETPMU_EVENT_RAW, 0, 1 << 16 },
	} };
	struct detpmu_plan plan = { 0 };

	clock_counters = 1;
	EQUAL(detpmu_plan_make(&plan, &pmu, 0, &group), -ENOSPC);
	CHECK(plan.layout.count == 2 && plan.members[0].slot == 1 && plan.members[2].slot == 1);
	EQUAL(group.exact, BIT(1));
	EQUAL(group.events[3].status, DETPMU_REFUSED_MEANING);
	EQUAL(group.events[4].status, DETPMU_REFUSED_CODE);
}

TEST(malformed_groups)
{
	struct detpmu_group groups[] = {
		{ .count = DETPMU_MAX_EVENTS + 1 },
		{ .flags = 1 },
		{ .count = 1, .events = { { .type = DETPMU_NR_EVENTS } } },
		{ .count = 1, .events = { { .type = DETPMU_EVENT_LOADS, .code = 1 } } },
	};
	struct detpmu_group full = { .count = DETPMU_MAX_EVENTS };

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		EQUAL(detpmu_group_check(&groups[i]), -EINVAL);
	CHECK(!detpmu_group_check(&full) && full.count == DETPMU_MAX_EVENTS);
}
