/* SPDX-License-Identifier: GPL-2.0 */
/* What the Intel and AMD drivers share. */
#ifndef DETPMU_PMU_X86_H
#define DETPMU_PMU_X86_H

#include <linux/percpu.h>

#include "pmu.h"

/**
 * struct x86_cpu - the two counters on one CPU
 * @events_msr: where the instruction counter is written
 * @events_index: and how RDPMC names it
 * @traps_index: the same for the far-branch counter, which is never written
 * @core_type: of this CPU
 * @events_mask: the instruction counter's bits
 * @traps_mask: and the other's
 * @events: the first counter's value when it was last read or written
 * @traps: and the other's
 * @late_until: unexplained NMIs are ours until this jiffy, if @late is set
 * @late: the counter was rewritten or stopped with an interrupt on its way
 * @usable: this CPU has the counters free
 * @loaded: a thread is counting
 * @signalled: the present overflow's interrupt has come
 */
struct x86_cpu {
	u32 events_msr;
	u32 events_index;
	u32 traps_index;
	u32 core_type;
	u64 events_mask;
	u64 traps_mask;
	u64 events;
	u64 traps;
	unsigned long late_until;
	bool late;
	bool usable;
	bool loaded;
	bool signalled;
};

/**
 * struct x86_vendor - one vendor's registers
 * @counters: how many general counters there are to reserve
 * @control_msr: of general counter @n
 * @counter_msr: likewise
 * @setup: choose this CPU's counters, and fill in the constant part of @cpu.
 *	Returns false if firmware holds too many. Changes nothing.
 * @enable: start both counters
 * @disable: stop them, and put back whatever else @enable changed
 * @acknowledge: clear the overflow status, from an NMI; optional
 * @intact: whether the control registers are as @enable left them
 *
 * The last five run on the CPU concerned, with IRQs off.
 */
struct x86_vendor {
	unsigned int (*counters)(void);
	u32 (*control_msr)(unsigned int n);
	u32 (*counter_msr)(unsigned int n);
	bool (*setup)(struct x86_cpu *cpu);
	void (*enable)(void);
	void (*disable)(void);
	void (*acknowledge)(void);
	bool (*intact)(void);
};

#define X86_COUNT_USER	(ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_ENABLE)

extern const struct detpmu_pmu detpmu_pmu_intel;
extern const struct detpmu_pmu detpmu_pmu_amd;

/* The next general counter from @first on that firmware has not enabled, or -1. */
int detpmu_x86_free_counter(const struct x86_vendor *vendor, unsigned int first);

u32 detpmu_x86_contended(const struct x86_vendor *vendor);
int detpmu_x86_reserve(const struct x86_vendor *vendor, detpmu_overflow_fn overflow);
void detpmu_x86_release(void);
void detpmu_x86_load(struct detpmu_counters *counters, u32 period);
void detpmu_x86_save(struct detpmu_counters *counters);
void detpmu_x86_read(struct detpmu_counters *counters);
bool detpmu_x86_arm(struct detpmu_counters *counters, u32 period);
bool detpmu_x86_intact(void);

#endif /* DETPMU_PMU_X86_H */
