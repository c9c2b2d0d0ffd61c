/* SPDX-License-Identifier: GPL-2.0 */
/* What the POWER and G4 drivers share. Both use PMC1 to PMC4, as counters 0 to 3. */
#ifndef DETPMU_PMU_POWERPC_H
#define DETPMU_PMU_POWERPC_H

#include "pmu.h"

#define PPC_COUNTERS	4
#define PPC_ANY_COUNTER	GENMASK(PPC_COUNTERS - 1, 0)

/* Longer than any sequence that an interrupt can set a thread back by. */
#define PPC_MIN_PERIOD	32

/**
 * struct ppc_controls - the registers that select what a layout counts
 * @mmcr0: for counting in user mode, without the interrupt
 * @mmcr1: the rest of the events
 */
struct ppc_controls {
	unsigned long mmcr0;
	unsigned long mmcr1;
};

/**
 * struct ppc_family - one family's registers; each hook runs with IRQs off
 * @controls: work them out for a layout
 * @program: optional. Set the other registers, which every thread leaves as they are.
 * @enter: do what else a thread needs, before its counters are set
 * @leave: undo that, and clear what else would tell of the thread
 * @frozen: MMCR0 while no thread is loaded
 * @user_sprs: how user mode reads each counter
 */
struct ppc_family {
	struct ppc_controls (*controls)(const struct detpmu_layout *layout);
	void (*program)(void);
	void (*enter)(const struct detpmu_layout *layout);
	void (*leave)(void);
	unsigned long (*frozen)(void);
	u16 user_sprs[PPC_COUNTERS];
};

/* The set of counters for perf's field that names a PMC, in which zero means any. */
static inline u32 ppc_counters(unsigned int pmc)
{
	return pmc ? BIT(pmc - 1) & PPC_ANY_COUNTER : PPC_ANY_COUNTER;
}

/* POWER's event on a counter, as MMCR1 has it. Zero counts nothing. */
static inline u32 power_selector(unsigned long mmcr1, unsigned int counter)
{
	return mmcr1 >> (24 - 8 * counter) & 0xff;
}

/* How user mode reads PMC1 of a POWER. The others follow. */
#define POWER_USER_PMC1	771

/* In power_shared.c. */
extern const struct detpmu_sharing detpmu_power_sharing;

u32 detpmu_ppc_contended(void);
u32 detpmu_ppc_core_type(void);
int detpmu_ppc_reserve(const struct ppc_family *family, detpmu_overflow_fn overflow);
void detpmu_ppc_release(void);
void detpmu_ppc_load(struct detpmu_counters *counters, u32 period);
void detpmu_ppc_save(struct detpmu_counters *counters);
void detpmu_ppc_read(struct detpmu_counters *counters);
bool detpmu_ppc_arm(struct detpmu_counters *counters, u32 period);
bool detpmu_ppc_intact(struct detpmu_counters *counters);
bool detpmu_ppc_expose(unsigned int slot, struct detpmu_window *window);

#endif /* DETPMU_PMU_POWERPC_H */
