/* SPDX-License-Identifier: GPL-2.0 */
/* What the Intel and AMD drivers share. */
#ifndef DETPMU_PMU_X86_H
#define DETPMU_PMU_X86_H

#include <asm/perf_event.h>
/* Older kernels have cpuid() in asm/processor.h. */
#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#include "pmu.h"

/**
 * struct x86_counter - how one counter is reached
 * @msr: where it is written
 * @index: RDPMC's operand
 * @mask: its bits
 */
struct x86_counter {
	u32 msr;
	u32 index;
	u64 mask;
};

/**
 * struct x86_vendor - one vendor's registers
 * @counters: how many general counters there are
 * @fixed: the set of fixed counters that a layout can use
 * @control_msr: of general counter @n
 * @counter: find counter @n, which may be a fixed one
 * @enabled: the set of counters that are running
 * @setup: note the state of this CPU's shared registers, and return its core type
 * @enable: start the counters, with an interrupt from the clock's
 * @disable: stop them, and put back whatever else @enable changed
 * @acknowledge: clear the overflow status of those last enabled, from an NMI
 * @intact: whether the control registers are as @enable left them
 * @enter: optional, and as in struct detpmu_sharing
 * @tend: likewise
 *
 * The last eight run on the CPU concerned, with IRQs off.
 */
struct x86_vendor {
	unsigned int (*counters)(void);
	u32 fixed;
	u32 (*control_msr)(unsigned int n);
	struct x86_counter (*counter)(unsigned int n);
	u32 (*enabled)(void);
	u32 (*setup)(void);
	void (*enable)(const struct detpmu_layout *layout);
	void (*disable)(const struct detpmu_layout *layout);
	void (*acknowledge)(void);
	bool (*intact)(const struct detpmu_layout *layout);
	void (*enter)(const struct detpmu_layout *layout);
	bool (*tend)(bool in_handler);
};

/* What a raw code may set. The rest would choose rings, threads and interrupts. */
#define X86_RAW_BITS	(ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK | \
			 ARCH_PERFMON_EVENTSEL_EDGE | ARCH_PERFMON_EVENTSEL_INV | \
			 ARCH_PERFMON_EVENTSEL_CMASK)

/* The control register of a general counter that counts @code in @slot. */
static inline u64 x86_control(u64 code, unsigned int slot)
{
	return code | ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_ENABLE |
	       (slot == DETPMU_CLOCK_SLOT ? ARCH_PERFMON_EVENTSEL_INT : 0);
}

extern const struct detpmu_pmu detpmu_pmu_intel;
extern const struct detpmu_pmu detpmu_pmu_amd;

u32 detpmu_x86_enabled_general(const struct x86_vendor *vendor);
unsigned int detpmu_x86_watchers(const struct x86_vendor *vendor, u64 cycles);
int detpmu_x86_start_sharing(void (*tend_running)(bool in_handler));
void detpmu_x86_stop_sharing(void);
void detpmu_x86_overdue(void);
bool detpmu_x86_window(int index, struct detpmu_window *window);
u32 detpmu_x86_contended(const struct x86_vendor *vendor);
int detpmu_x86_reserve(const struct x86_vendor *vendor, detpmu_overflow_fn overflow);
void detpmu_x86_release(void);
void detpmu_x86_load(struct detpmu_counters *counters, u32 period);
void detpmu_x86_save(struct detpmu_counters *counters);
void detpmu_x86_read(struct detpmu_counters *counters);
bool detpmu_x86_arm(struct detpmu_counters *counters, u32 period);
bool detpmu_x86_intact(struct detpmu_counters *counters);
bool detpmu_x86_expose(unsigned int slot, struct detpmu_window *window);

#endif /* DETPMU_PMU_X86_H */
