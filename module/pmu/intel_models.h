/* SPDX-License-Identifier: GPL-2.0 */
/* What CPUID does not tell about an Intel processor. */
#ifndef DETPMU_PMU_INTEL_MODELS_H
#define DETPMU_PMU_INTEL_MODELS_H

#include <linux/types.h>

/* In a code, the second unit mask. It came with version 6 of the PMU. */
#define INTEL_UMASK2	(0xffULL << 40)

/* The events that differ by design of core, as perf's raw codes; zero where there is none. */
struct intel_events {
	u64 far;
	u64 conditional;
	u64 taken;
	u64 loads;
	u64 stores;
	bool leaks;	/* memory events add to the sibling's counter: BJ122, BV98 and HSD29 */
};

/**
 * struct intel_model - processors that count alike
 * @name: for detpmu_info.model
 * @events: of the main cores; NULL if they are too old to count exactly
 * @family: as CPUID's two fields add up
 * @models: followed by zeros
 * @efficient: the events of a hybrid part's other cores, if they are known. Only
 *	the direct back end counts there: perf's raw events are the main cores'.
 */
struct intel_model {
	const char *name;
	const struct intel_events *events;
	u8 family;
	u8 models[8];
	const struct intel_events *efficient;
};

/* A row with no name ends it. */
extern const struct intel_model detpmu_intel_models[];

/* NULL if it is unknown. */
const struct intel_model *detpmu_intel_model(u8 family, u8 model);

#endif /* DETPMU_PMU_INTEL_MODELS_H */
