// SPDX-License-Identifier: GPL-2.0
/*
 * POWER8, POWER9 and POWER10 (Power ISA Book III, "Performance Monitor Facility").
 * Failed conditional stores can be counted only on PMC1, so instructions go on PMC2.
 */
#include <linux/smp.h>
#include <linux/string.h>
#include <asm/cputable.h>
#include <asm/pmc.h>
#include <asm/reg.h>

#include "powerpc.h"

/* Event 0x1e058 (unit 0xe, selector 0x58) on PMC1, and event 0x00002 on PMC2. */
#define MMCR1_EVENTS		(0xeUL << 60 | 0x58UL << 24 | 0x02UL << 16)

/* Sampling is off, but the SDAR mode must not be zero. */
#define MMCRA_SDAR(mode)	((unsigned long)(mode) << 42)

static const struct power_model {
	const char *name;
	u16 pvr;
	u8 generation;
	unsigned long mmcra;
} power_models[] = {
	{ "POWER8E",	0x004b, 8, MMCRA_SDAR(1) },
	{ "POWER8NVL",	0x004c, 8, MMCRA_SDAR(1) },
	{ "POWER8",	0x004d, 8, MMCRA_SDAR(1) },
	{ "POWER9",	0x004e, 9, MMCRA_SDAR(2) },
	{ "POWER10",	0x0080, 10, MMCRA_SDAR(2) | MMCRA_BHRB_DISABLE },
	{ "Power11",	0x0082, 11, MMCRA_SDAR(2) | MMCRA_BHRB_DISABLE },
};

/* Constant while the PMU is reserved. */
static const struct power_model *model;

static const struct power_model *find_model(void)
{
	const struct power_model *row;

	for (row = power_models; row < power_models + ARRAY_SIZE(power_models); row++) {
		if (pvr_version_is(row->pvr))
			return row;
	}
	return NULL;
}

static void power_describe(struct detpmu_info *info)
{
	const struct power_model *row = find_model();

	if (!row) {
		info->obstacle = DETPMU_OBSTACLE_UNKNOWN_MODEL;
		return;
	}
	strscpy(info->model, row->name, sizeof(info->model));
	info->version = row->generation;
	info->counters = 4;
	info->fixed_counters = 2;
	info->counter_bits = 32;
	/* A partition in the mode of an older processor lacks these registers. */
	if (!cpu_has_feature(CPU_FTR_ARCH_207S))
		info->obstacle = DETPMU_OBSTACLE_TOO_OLD;
}

static void power_program(void)
{
	/* Or the hypervisor does not keep the registers. */
	ppc_enable_pmcs();

	mtspr(SPRN_MMCRA, model->mmcra);
	mtspr(SPRN_MMCR1, MMCR1_EVENTS);
	mtspr(SPRN_MMCR2, 0);
	if (cpu_has_feature(CPU_FTR_ARCH_31))
		mtspr(SPRN_MMCR3, 0);
	/* These share PMC2's interrupt enable, so none may be negative. */
	mtspr(SPRN_PMC3, 0);
	mtspr(SPRN_PMC4, 0);
	mtspr(SPRN_PMC5, 0);
	mtspr(SPRN_PMC6, 0);
}

static u32 power_events(void)
{
	return mfspr(SPRN_PMC2);
}

static void power_set_events(u32 value)
{
	mtspr(SPRN_PMC2, value);
}

static u32 power_retries(void)
{
	return mfspr(SPRN_PMC1);
}

static bool power_selected(void)
{
	return mfspr(SPRN_MMCR1) == MMCR1_EVENTS;
}

/* Keeps the sampling registers, which can hold kernel addresses, from user mode. */
static unsigned long power_hidden(void)
{
	return cpu_has_feature(CPU_FTR_ARCH_31) ? MMCR0_PMCCEXT : 0;
}

/* Not FCECE: the thread would run on uncounted from the overflow to the interrupt. */
static unsigned long power_counting(void)
{
	return MMCR0_FCS | MMCR0_FCHV | MMCR0_FC56 | MMCR0_PMCjCE | power_hidden();
}

static unsigned long power_frozen(void)
{
	return MMCR0_FC | power_hidden();
}

static const struct ppc_family power_family = {
	.program = power_program,
	.events = power_events,
	.set_events = power_set_events,
	.retries = power_retries,
	.selected = power_selected,
	.counting = power_counting,
	.frozen = power_frozen,
};

static int power_reserve(detpmu_overflow_fn overflow)
{
	model = find_model();
	return detpmu_ppc_reserve(&power_family, overflow);
}

static void power_unused(void *unused)
{
	ppc_set_pmu_inuse(0);
}

static void power_release(void)
{
	on_each_cpu(power_unused, NULL, 1);
	detpmu_ppc_release();
}

static const struct detpmu_pmu power_pmu = {
	.name = "power",
	.counts = true,
	.min_period = PPC_MIN_PERIOD,
	.describe = power_describe,
	.contended = detpmu_ppc_contended,
	.core_type = detpmu_ppc_core_type,
	.reserve = power_reserve,
	.release = power_release,
	.load = detpmu_ppc_load,
	.save = detpmu_ppc_save,
	.read = detpmu_ppc_read,
	.arm = detpmu_ppc_arm,
	.intact = detpmu_ppc_intact,
};

const struct detpmu_pmu *detpmu_pmu_direct(void)
{
	return &power_pmu;
}
