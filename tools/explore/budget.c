// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>
#include <sys/param.h>

#include "budget.h"

#define FIRST_TICKS		20000000000ULL
#define TICKS_PER_SWITCH	20000
#define BUDGET_FACTOR		10
#define SPARE_TICKS		500000000
#define SPARE_SWITCHES		20000
#define FIRST_IDLE_NS		20000000000ULL
#define SPARE_IDLE_NS		4000000000ULL

struct limits limits_at_first(uint64_t budget, uint64_t early_ns)
{
	uint64_t ticks = budget ?: FIRST_TICKS;

	return (struct limits){
		.ticks = ticks,
		.switches = MAX(ticks / TICKS_PER_SWITCH, SPARE_SWITCHES),
		.idle_ns = FIRST_IDLE_NS,
		.early_ns = early_ns,
	};
}

void limits_learn(struct limits *limits, uint64_t ticks, uint64_t switches)
{
	limits->ticks = BUDGET_FACTOR * MIN(ticks, DETPMU_MAX_COUNT / BUDGET_FACTOR) + SPARE_TICKS;
	limits->switches = BUDGET_FACTOR * switches + SPARE_SWITCHES;
}

void limits_learn_idle(struct limits *limits, uint64_t idle_ns)
{
	limits->idle_ns = BUDGET_FACTOR * idle_ns + SPARE_IDLE_NS;
}
