// SPDX-License-Identifier: GPL-2.0
/*
 * Owning a PowerPC PMU. The counters have 32 bits, and one asks for an interrupt
 * for as long as its top bit is set. They are frozen in the kernel, so they can
 * be read and written while a thread is loaded.
 *
 * On 64 bits the interrupt can arrive as an NMI between any two lines here.
 * MMCR0 is therefore always written whole, and never read to decide anything.
 */
#include <linux/percpu.h>
#include <linux/smp.h>
#include <asm/pmc.h>
#include <asm/reg.h>

#include "powerpc.h"

#define OVERFLOW	0x80000000U

/* The bits of MMCR0 that the hardware changes. A G4 has no PMAO. */
#ifdef CONFIG_PPC64
#define MMCR0_ALERT	(MMCR0_PMXE | MMCR0_PMAO)
#else
#define MMCR0_ALERT	MMCR0_PMXE
#endif

/* The counters' values when they were last read or written. */
struct ppc_cpu {
	u32 events;
	u32 retries;
	bool loaded;
};

static DEFINE_PER_CPU(struct ppc_cpu, cpus);

/* Constant while the PMU is reserved. */
static const struct ppc_family *owner;
static detpmu_overflow_fn report_overflow;
static unsigned long mmcr0_counting, mmcr0_frozen;

static void write_period(struct ppc_cpu *cpu, u32 period)
{
	cpu->events = OVERFLOW - period;
	owner->set_events(cpu->events);
}

/* Only once the counter is positive again, or POWER8 may lose the alert. */
static void enable_alert(void)
{
	mtspr(SPRN_MMCR0, mmcr0_counting | MMCR0_PMXE);
}

void detpmu_ppc_load(struct detpmu_counters *counters, u32 period)
{
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);

	/* Everything, every time: sleep states and perf leave the PMU as they please. */
	owner->program();
	write_period(cpu, period);
	cpu->retries = owner->retries();
	WRITE_ONCE(cpu->loaded, true);
	enable_alert();
}

void detpmu_ppc_read(struct detpmu_counters *counters)
{
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);
	u32 events = owner->events(), retries = owner->retries();

	counters->events += events - cpu->events;
	counters->retries += retries - cpu->retries;
	cpu->events = events;
	cpu->retries = retries;
}

bool detpmu_ppc_arm(struct detpmu_counters *counters, u32 period)
{
	write_period(this_cpu_ptr(&cpus), period);
	enable_alert();
	return true;
}

void detpmu_ppc_save(struct detpmu_counters *counters)
{
	detpmu_ppc_read(counters);
	WRITE_ONCE(this_cpu_ptr(&cpus)->loaded, false);
	mtspr(SPRN_MMCR0, mmcr0_frozen);
	if (owner->unprogram)
		owner->unprogram();
}

bool detpmu_ppc_intact(void)
{
	return (mfspr(SPRN_MMCR0) & ~MMCR0_ALERT) == mmcr0_counting && owner->selected();
}

static void on_interrupt(struct pt_regs *regs)
{
	if (!__this_cpu_read(cpus.loaded)) {
		mtspr(SPRN_MMCR0, mmcr0_frozen);
	} else if (owner->events() & OVERFLOW) {
		/* Silent until the core arms it again. */
		mtspr(SPRN_MMCR0, mmcr0_counting);
		report_overflow(regs);
	} else {
		/* Late, but it may have cut into a sequence all the same. */
		enable_alert();
		if (user_mode(regs))
			report_overflow(regs);
	}
}

u32 detpmu_ppc_contended(void)
{
	if (reserve_pmc_hardware(NULL))
		return DETPMU_OBSTACLE_BUSY;
	release_pmc_hardware();
	return DETPMU_OBSTACLE_NONE;
}

u32 detpmu_ppc_core_type(void)
{
	return 0;
}

int detpmu_ppc_reserve(const struct ppc_family *family, detpmu_overflow_fn overflow)
{
	owner = family;
	report_overflow = overflow;
	mmcr0_counting = family->counting();
	mmcr0_frozen = family->frozen();
	return reserve_pmc_hardware(on_interrupt);
}

void detpmu_ppc_release(void)
{
	release_pmc_hardware();
	/* That does not wait for a handler that is running. */
	kick_all_cpus_sync();
}
