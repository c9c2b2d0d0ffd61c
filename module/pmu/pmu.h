/* SPDX-License-Identifier: GPL-2.0 */
/* What the core asks of a PMU driver. */
#ifndef DETPMU_PMU_H
#define DETPMU_PMU_H

#include <linux/detpmu.h>
#include <linux/types.h>

struct pt_regs;

/* Fits the narrowest counter and the narrowest write, with room for any skid. */
#define DETPMU_MAX_PERIOD	(1U << 30)

/**
 * struct detpmu_counters - one thread's user-mode counts, extended to 64 bits
 * @events: the clock's event, with all that the hardware adds to it
 * @traps: the event that cancels those additions, where there are any
 * @retries: conditional stores that failed, where a failure costs instructions
 * @core_type: of the CPU that the counters were last loaded on
 * @priv: for a driver that keeps state per thread
 */
struct detpmu_counters {
	u64 events;
	u64 traps;
	u64 retries;
	u32 core_type;
	void *priv;
};

/*
 * Called for each overflow interrupt, maybe as an NMI, and maybe after the
 * counter was loaded anew. If it interrupted the kernel, a hook may be half done.
 */
typedef void (*detpmu_overflow_fn)(struct pt_regs *regs);

/**
 * struct detpmu_pmu - one family of PMUs
 * @name: for detpmu_info.pmu
 * @counts: false if there is no counter, so that every instruction is stepped
 * @min_period: the shortest period that the hardware handles
 * @describe: fill in the PMU's part of @info, with any obstacle but a passing
 *	one. May sleep.
 * @contended: the obstacle that @reserve would meet now. Called only while the
 *	PMU is not reserved and @describe finds no obstacle. May sleep.
 * @core_type: of this CPU. IRQs off.
 * @reserve: take the PMU on all CPUs, or return -EBUSY or -ENOMEM. May sleep.
 * @release: give it back; no thread is loaded. May sleep.
 * @prepare: optional. For a driver whose calls sleep: make the calling
 *	thread's counters, or finish what @arm noted. Runs in a park that the
 *	controller does not see, before the thread's first instruction and
 *	whenever @arm has returned false.
 * @destroy: optional. Undo @prepare. May sleep.
 * @load: start counting on this CPU, and interrupt after @period events
 * @save: add up as @read does, and stop counting
 * @read: add what was counted since the last call to @counters
 * @arm: interrupt after @period more events; follows a @read with no user
 *	instruction between. Returns false if that needs @prepare.
 * @intact: whether the counters are still programmed as @load left them
 *
 * The last five run on the thread's CPU with IRQs off. @read and @arm also run
 * in an NMI that came from user mode.
 */
struct detpmu_pmu {
	const char *name;
	bool counts;
	u32 min_period;

	void (*describe)(struct detpmu_info *info);
	u32 (*contended)(void);
	u32 (*core_type)(void);
	int (*reserve)(detpmu_overflow_fn overflow);
	void (*release)(void);

	int (*prepare)(struct detpmu_counters *counters);
	void (*destroy)(struct detpmu_counters *counters);

	void (*load)(struct detpmu_counters *counters, u32 period);
	void (*save)(struct detpmu_counters *counters);
	void (*read)(struct detpmu_counters *counters);
	bool (*arm)(struct detpmu_counters *counters, u32 period);
	bool (*intact)(void);
};

extern const struct detpmu_pmu detpmu_pmu_none;

/* The driver that programs this processor's PMU directly, or else detpmu_pmu_none. */
const struct detpmu_pmu *detpmu_pmu_direct(void);

#endif /* DETPMU_PMU_H */
