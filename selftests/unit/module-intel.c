// SPDX-License-Identifier: GPL-2.0
/* The table of Intel's models. */
#include "harness.h"
#include "intel_models.h"

#define BRANCHES_RETIRED	0xc4
#define MEMORY_RETIRED		0xd0
#define UNIT_MASKS		(0xff00 | INTEL_UMASK2)

TEST(each_model_is_there_once)
{
	unsigned int listed = 0, found = 0;

	for (const struct intel_model *row = detpmu_intel_models; row->name; row++) {
		describe_case("%s", row->name);
		CHECK(row->models[0]);
		for (size_t i = 0; i < ARRAY_SIZE(row->models); i++) {
			if (!row->models[i])
				continue;
			CHECK(detpmu_intel_model(row->family, row->models[i]) == row);
			listed++;
		}
	}
	for (unsigned int id = 0; id <= UINT16_MAX; id++)
		found += !!detpmu_intel_model(id >> 8, (u8)id);
	EQUAL(found, listed);
}

/* With no unit mask it would count all branches, and any other bit is the driver's to set. */
static void check_code(u64 code, u64 event)
{
	if (!code)
		return;
	EQUAL(code & ~UNIT_MASKS, event);
	CHECK(code & UNIT_MASKS);
}

static void check_events(const struct intel_events *events)
{
	check_code(events->far, BRANCHES_RETIRED);
	check_code(events->conditional, BRANCHES_RETIRED);
	check_code(events->taken, BRANCHES_RETIRED);
	check_code(events->loads, MEMORY_RETIRED);
	check_code(events->stores, MEMORY_RETIRED);
	CHECK(events->conditional && events->conditional != events->taken);
	CHECK(!events->far || (events->far != events->conditional && events->far != events->taken));
	CHECK(events->loads ? events->stores && events->stores != events->loads : !events->stores);
	/* So that one clock is left where there is no second unit mask. */
	CHECK(!(events->far & events->conditional & INTEL_UMASK2));
}

TEST(events_are_well_formed)
{
	for (const struct intel_model *row = detpmu_intel_models; row->name; row++) {
		describe_case("%s", row->name);
		CHECK(row->events || !row->efficient);
		if (row->events)
			check_events(row->events);
		if (row->efficient)
			check_events(row->efficient);
	}
}

/* BR_INST_RETIRED.FAR_BRANCH and .COND in Intel's lists, wherever they changed. */
TEST(codes_are_those_of_the_lists)
{
	static const struct {
		u8 family, model;
		u64 far, conditional;
	} known[] = {
		{ 6, 0x2a, 0x40c4, 0x01c4 }, { 6, 0xa5, 0x40c4, 0x01c4 },
		{ 6, 0x7e, 0x40c4, 0x11c4 }, { 6, 0xb5, 0x40c4, 0x11c4 },
		{ 6, 0xbd, 0x40c4, 0x100000011c4 }, { 6, 0xc6, 0x40c4, 0x100000011c4 },
		{ 6, 0xcc, 0x100000000c4, 0x07c4 }, { 18, 0x03, 0x100000000c4, 0x07c4 },
		{ 19, 0x01, 0x100000000c4, 0x07c4 },
		{ 6, 0x37, 0xbfc4, 0x7ec4 }, { 6, 0xaf, 0xbfc4, 0x7ec4 }, { 6, 0xdd, 0, 0x07c4 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		const struct intel_model *row = detpmu_intel_model(known[i].family, known[i].model);

		describe_case("family %u, model %#x", known[i].family, known[i].model);
		CHECK(row && row->events);
		EQUAL(row->events->far, known[i].far);
		EQUAL(row->events->conditional, known[i].conditional);
	}
	/* The Pentium Pro and the Pentium 4 have Diamond Rapids' model number. */
	CHECK(!detpmu_intel_model(6, 0x01) && !detpmu_intel_model(15, 0x01));
}
