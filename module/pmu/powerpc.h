/* SPDX-License-Identifier: GPL-2.0 */
/* What the POWER and G4 drivers share. */
#ifndef DETPMU_PMU_POWERPC_H
#define DETPMU_PMU_POWERPC_H

#include "pmu.h"

/* Longer than any sequence that an interrupt can set a thread back by. */
#define PPC_MIN_PERIOD	32

/**
 * struct ppc_family - one family's registers; each hook runs with IRQs off
 * @program: select the events, with the counters frozen
 * @unprogram: put back whatever else @program changed; optional
 * @events: read the instruction counter
 * @set_events: write it
 * @retries: read the count of failed conditional stores, modulo 2^32
 * @selected: whether the events are as @program left them
 * @counting: MMCR0 for counting user instructions, without the interrupt
 * @frozen: MMCR0 while no thread is loaded
 */
struct ppc_family {
	void (*program)(void);
	void (*unprogram)(void);
	u32 (*events)(void);
	void (*set_events)(u32 value);
	u32 (*retries)(void);
	bool (*selected)(void);
	unsigned long (*counting)(void);
	unsigned long (*frozen)(void);
};

u32 detpmu_ppc_contended(void);
u32 detpmu_ppc_core_type(void);
int detpmu_ppc_reserve(const struct ppc_family *family, detpmu_overflow_fn overflow);
void detpmu_ppc_release(void);
void detpmu_ppc_load(struct detpmu_counters *counters, u32 period);
void detpmu_ppc_save(struct detpmu_counters *counters);
void detpmu_ppc_read(struct detpmu_counters *counters);
bool detpmu_ppc_arm(struct detpmu_counters *counters, u32 period);
bool detpmu_ppc_intact(void);

#endif /* DETPMU_PMU_POWERPC_H */
