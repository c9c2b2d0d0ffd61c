// SPDX-License-Identifier: GPL-2.0
/*
 * Owning a PowerPC PMU. The counters have 32 bits, and one asks for an interrupt
 * for as long as its top bit is set. They are frozen in the kernel, so they can
 * be read and written while a thread is loaded.
 *
 * On 64 bits the interrupt can arrive as an NMI between any two lines here.
 * MMCR0 is therefore always written whole, and never from what was read in it.
 */
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/smp.h>
#include <asm/pmc.h>
#include <asm/reg.h>

#include "powerpc.h"

#define OVERFLOW	0x80000000U
#define MOST_REFUSALS	64

/* The bits of MMCR0 that the hardware changes. A G4 has no PMAO. */
#ifdef CONFIG_PPC64
#define MMCR0_ALERT	(MMCR0_PMXE | MMCR0_PMAO)
#else
#define MMCR0_ALERT	MMCR0_PMXE
#endif

/**
 * struct ppc_cpu - one CPU's counters
 * @layout: of the thread that is loaded, or NULL
 * @controls: for that layout, or the last
 * @programmed: the other registers are set for those
 * @last: each slot's value when it was last read or written
 * @disturbed: someone else has written MMCR0 since the thread was loaded
 */
struct ppc_cpu {
	const struct detpmu_layout *layout;
	struct ppc_controls controls;
	u32 last[PPC_COUNTERS];
	bool programmed;
	bool disturbed;
};

static DEFINE_PER_CPU(struct ppc_cpu, cpus);

/* Constant while the PMU is reserved. */
static const struct ppc_family *owner;
static detpmu_overflow_fn report_overflow;
static unsigned long mmcr0_frozen;

static u32 read_pmc(unsigned int counter)
{
	switch (counter) {
	case 0:
		return mfspr(SPRN_PMC1);
	case 1:
		return mfspr(SPRN_PMC2);
	case 2:
		return mfspr(SPRN_PMC3);
	default:
		return mfspr(SPRN_PMC4);
	}
}

static void write_pmc(unsigned int counter, u32 value)
{
	switch (counter) {
	case 0:
		mtspr(SPRN_PMC1, value);
		break;
	case 1:
		mtspr(SPRN_PMC2, value);
		break;
	case 2:
		mtspr(SPRN_PMC3, value);
		break;
	default:
		mtspr(SPRN_PMC4, value);
	}
}

static void write_slot(struct ppc_cpu *cpu, const struct detpmu_layout *layout, unsigned int slot,
		       u32 value)
{
	cpu->last[slot] = value;
	write_pmc(layout->slots[slot].counter, value);
}

/* perf, if it gets in, changes MMCR0 with whatever it does: see mend_perf(). */
static void check_mmcr0(struct ppc_cpu *cpu)
{
	if (unlikely((mfspr(SPRN_MMCR0) & ~MMCR0_ALERT) != cpu->controls.mmcr0))
		WRITE_ONCE(cpu->disturbed, true);
}

/* Only once every counter is positive again, or POWER8 may lose the alert. */
static void enable_alert(struct ppc_cpu *cpu)
{
	check_mmcr0(cpu);
	mtspr(SPRN_MMCR0, cpu->controls.mmcr0 | MMCR0_PMXE);
}

static void disable_alert(struct ppc_cpu *cpu)
{
	check_mmcr0(cpu);
	mtspr(SPRN_MMCR0, cpu->controls.mmcr0);
}

static void program(struct ppc_cpu *cpu, unsigned long mmcr1)
{
	unsigned int i;

	mtspr(SPRN_MMCR0, mmcr0_frozen);
	mtspr(SPRN_MMCR1, mmcr1);
	mtspr(SPRN_MMCR2, 0);
	if (owner->program)
		owner->program();
	/* All share the interrupt, so even one that is not used must not be negative. */
	for (i = 0; i < PPC_COUNTERS; i++)
		write_pmc(i, 0);
	mtspr(SPRN_PMC5, 0);
	mtspr(SPRN_PMC6, 0);
	cpu->programmed = true;
}

void detpmu_ppc_load(struct detpmu_counters *counters, u32 period)
{
	const struct detpmu_layout *layout = counters->layout;
	struct ppc_controls controls = owner->controls(layout);
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);

	/* The last thread left the counters at zero. Sleep states and perf change MMCR1 too. */
	owner->enter(layout);
	if (!cpu->programmed || cpu->disturbed || controls.mmcr1 != cpu->controls.mmcr1 ||
	    mfspr(SPRN_MMCR1) != controls.mmcr1)
		program(cpu, controls.mmcr1);
	cpu->disturbed = false;
	cpu->controls = controls;
	memset(cpu->last, 0, sizeof(cpu->last));
	write_slot(cpu, layout, DETPMU_CLOCK_SLOT, OVERFLOW - period);

	barrier();
	WRITE_ONCE(cpu->layout, layout);
	mtspr(SPRN_MMCR0, cpu->controls.mmcr0 | MMCR0_PMXE);
}

void detpmu_ppc_read(struct detpmu_counters *counters)
{
	const struct detpmu_layout *layout = counters->layout;
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);
	bool rewound = false;
	unsigned int i;
	u32 value;

	for (i = 0; i < layout->count; i++) {
		value = read_pmc(layout->slots[i].counter);
		counters->totals[i] += value - cpu->last[i];
		cpu->last[i] = value;
		/* The core arms the clock's counter again. The others are for us to restart. */
		if (i != DETPMU_CLOCK_SLOT && (value & OVERFLOW)) {
			write_slot(cpu, layout, i, 0);
			rewound = true;
		}
	}
	if (rewound && !(cpu->last[DETPMU_CLOCK_SLOT] & OVERFLOW))
		enable_alert(cpu);
}

bool detpmu_ppc_arm(struct detpmu_counters *counters, u32 period)
{
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);

	write_slot(cpu, counters->layout, DETPMU_CLOCK_SLOT, OVERFLOW - period);
	enable_alert(cpu);
	return true;
}

void detpmu_ppc_save(struct detpmu_counters *counters)
{
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);
	unsigned int i;

	WRITE_ONCE(cpu->layout, NULL);
	mtspr(SPRN_MMCR0, mmcr0_frozen);
	cpu->programmed &= !counters->drifted;
	/* Any program can read them. */
	for (i = 0; i < counters->layout->count; i++) {
		if (cpu->last[i])
			write_pmc(counters->layout->slots[i].counter, 0);
	}
	owner->leave();
}

bool detpmu_ppc_intact(struct detpmu_counters *counters)
{
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);

	check_mmcr0(cpu);
	return !READ_ONCE(cpu->disturbed) && mfspr(SPRN_MMCR1) == cpu->controls.mmcr1;
}

/* User mode can always read these counters. */
bool detpmu_ppc_expose(unsigned int slot, struct detpmu_window *window)
{
	const struct ppc_cpu *cpu = this_cpu_ptr(&cpus);

	window->index = owner->user_sprs[cpu->layout->slots[slot].counter];
	window->base = cpu->last[slot];
	window->mask = U32_MAX;
	return true;
}

static bool any_overflowed(const struct detpmu_layout *layout)
{
	unsigned int i;

	for (i = 0; i < layout->count; i++) {
		if (read_pmc(layout->slots[i].counter) & OVERFLOW)
			return true;
	}
	return false;
}

static void on_interrupt(struct pt_regs *regs)
{
	struct ppc_cpu *cpu = this_cpu_ptr(&cpus);

	if (!READ_ONCE(cpu->layout)) {
		mtspr(SPRN_MMCR0, mmcr0_frozen);
	} else if (any_overflowed(cpu->layout)) {
		/* Silent until the core has read the counters, and armed the clock's again. */
		disable_alert(cpu);
		report_overflow(regs);
	} else {
		/* Late, but it may have cut into a sequence all the same. */
		enable_alert(cpu);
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

/*
 * perf reserves the PMU when its count of events leaves zero. Newer kernels take one
 * off that count for an event that our reservation made them refuse. From then on
 * perf would count without reserving, and sample without a handler. An event that
 * reserves nothing shows this, and freeing it uncounted puts the one back.
 */
static void mend_perf(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.size = sizeof(attr),
		.disabled = 1,
	};
	struct perf_event *event;
	unsigned int tries;
	bool sound = false;

	for (tries = 0; tries < MOST_REFUSALS && !sound; tries++) {
		event = perf_event_create_kernel_counter(&attr, raw_smp_processor_id(), NULL, NULL,
							 NULL);
		if (IS_ERR(event))
			return;
		sound = detpmu_ppc_contended();
		if (!sound)
			event->destroy = NULL;
		perf_event_release_kernel(event);
	}
}

int detpmu_ppc_reserve(const struct ppc_family *family, detpmu_overflow_fn overflow)
{
	unsigned int cpu;

	owner = family;
	report_overflow = overflow;
	mmcr0_frozen = family->frozen();
	for_each_possible_cpu(cpu)
		per_cpu(cpus, cpu).programmed = false;
	return reserve_pmc_hardware(on_interrupt);
}

void detpmu_ppc_release(void)
{
	release_pmc_hardware();
	/* That does not wait for a handler that is running. */
	kick_all_cpus_sync();
	mend_perf();
}

/* The PMU's interrupt comes with its reservation. */
int detpmu_pmu_hook(void)
{
	return 0;
}

void detpmu_pmu_unhook(void)
{
}
