// SPDX-License-Identifier: GPL-2.0
/* No PMU: the core steps every instruction. */
#include "pmu.h"

static void none_describe(struct detpmu_info *info)
{
	info->obstacle = DETPMU_OBSTACLE_NO_PMU;
	info->shared_obstacle = DETPMU_OBSTACLE_NO_PMU;
}

static bool none_map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	*out = (struct detpmu_event_code){};
	return true;
}

static u32 none_core_type(void)
{
	return 0;
}

static void none_load(struct detpmu_counters *counters, u32 period)
{
}

static void none_read(struct detpmu_counters *counters)
{
}

static bool none_arm(struct detpmu_counters *counters, u32 period)
{
	return true;
}

static bool none_intact(struct detpmu_counters *counters)
{
	return true;
}

/* Its obstacle keeps the core from @contended, @enabled, @reserve and @release. */
const struct detpmu_pmu detpmu_pmu_none = {
	.name = "",
	.min_period = 1,
	.describe = none_describe,
	.map_event = none_map_event,
	.core_type = none_core_type,
	.load = none_load,
	.save = none_read,
	.read = none_read,
	.arm = none_arm,
	.intact = none_intact,
};
