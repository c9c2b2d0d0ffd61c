// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>

#include "control.h"
#include "util.h"

/* What a PMU has that comes close. The first row that matches is the nearest. */
static const struct {
	uint32_t type;
	const char *pmu;
	const char *model;	/* a part of its name */
	const char *nearest;
} raw_neighbours[] = {
	{ DETPMU_EVENT_LOADS, "amd", "Zen", "r0129, load operations, speculative ones too" },
	{ DETPMU_EVENT_STORES, "amd", "Zen", "r0229, store operations, speculative ones too" },
	{ DETPMU_EVENT_CACHE_MISSES, "amd", "Zen", "r0964, misses in the L2 cache" },
	{ DETPMU_EVENT_CACHE_MISSES, "amd", "", "r077e, misses in the L2 cache" },
	{ DETPMU_EVENT_CACHE_MISSES, "power", "", "r3e054, loads that miss the L1 cache" },
	{ DETPMU_EVENT_BRANCH_MISSES, "power", "", "r400f6, perf's branch-misses" },
	{ DETPMU_EVENT_CACHE_MISSES, "g4", "", "r217, misses in the L1 data cache" },
	{ DETPMU_EVENT_BRANCH_MISSES, "g4", "", "r41c, perf's branch-misses" },
};

static const char *nearest(const struct detpmu_info *info, uint32_t type)
{
	bool of_branches = type == DETPMU_EVENT_BRANCHES_TAKEN ||
			   type == DETPMU_EVENT_BRANCHES_CONDITIONAL ||
			   type == DETPMU_EVENT_BRANCH_MISSES;

	for (size_t i = 0; i < ARRAY_SIZE(raw_neighbours); i++) {
		if (raw_neighbours[i].type == type && !strcmp(raw_neighbours[i].pmu, info->pmu) &&
		    strstr(info->model, raw_neighbours[i].model))
			return raw_neighbours[i].nearest;
	}
	if (of_branches && (info->events & (1U << DETPMU_EVENT_BRANCHES)))
		return "\"branches\", which counts them all";
	return "\"instructions\"; a raw code from the processor's manual may come closer";
}

static void explain_meaning(const struct event *event, const struct detpmu_info *info,
			    uint32_t backend)
{
	if (backend == DETPMU_BACKEND_STEP) {
		message("cannot count \"%s\": the step back end counts only \"instructions\"",
			event->name);
	} else {
		message("cannot count \"%s\": this PMU has no event that means just that; %s %s",
			event->name, "the nearest is", nearest(info, event->spec.type));
	}
}

void refusal_explain(const struct event *event, uint32_t status, uint32_t backend,
		     const char *fewer)
{
	struct detpmu_info info;
	struct explanation holder;

	session_get_info(&info);
	holder = explain_holder(&info);
	switch (status) {
	case DETPMU_REFUSED_MEANING:
		explain_meaning(event, &info, backend);
		break;
	case DETPMU_REFUSED_CODE:
		message("cannot count \"%s\": this PMU does not allow the code %#llx; %s",
			event->name, (unsigned long long)event->spec.code,
			"give only the bits that choose the event, as for perf");
		break;
	case DETPMU_REFUSED_HELD:
		message("cannot count \"%s\": %u of %u counters are free, since %s; %s, or %s",
			event->name, info.free_counters, info.counters,
			holder.cause ?: "another user holds the rest", holder.fix ?: "end it",
			fewer);
		break;
	default:
		message("cannot count \"%s\": %s (%u of the PMU's %u are ours%s%s); %s",
			event->name, "the clock and earlier events take the counters it could use",
			info.free_counters, info.counters, holder.cause ? ", since " : "",
			holder.cause ?: "", fewer);
	}
}
