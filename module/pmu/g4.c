// SPDX-License-Identifier: GPL-2.0
/*
 * The G4 (MPC7450 family manual, "Performance Monitor"). A branch that the
 * processor folds away never completes, and so is not counted. The 745x can be
 * told not to fold; the 7400 and 7410 cannot, and on most of them an overflow
 * interrupt next to a decrementer interrupt hangs the machine.
 */
#include <linux/percpu.h>
#include <linux/string.h>
#include <asm/reg.h>

#include "powerpc.h"

#define PMC1_INSTRUCTIONS	(0x02UL << 6)	/* in MMCR0 */
#define PMC3_STWCX		(0x0fUL << 27)	/* in MMCR1 */
#define PMC4_STWCX_SUCCEEDED	(0x19UL << 22)
#define MMCR1_EVENTS		(PMC3_STWCX | PMC4_STWCX_SUCCEEDED)

static const struct g4_model {
	const char *name;
	u16 pvr;
	u16 version;
	bool usable;
} g4_models[] = {
	{ "7400",	0x000c, 7400, false },
	{ "7410",	0x800c, 7400, false },
	{ "7450",	0x8000, 7450, true },
	{ "7455",	0x8001, 7450, true },
	{ "7457",	0x8002, 7450, true },
	{ "7447A",	0x8003, 7450, true },
	{ "7448",	0x8004, 7450, true },
};

/* Whether the CPU was folding before the thread was loaded. */
static DEFINE_PER_CPU(bool, was_folding);

static const struct g4_model *find_model(void)
{
	const struct g4_model *row;

	for (row = g4_models; row < g4_models + ARRAY_SIZE(g4_models); row++) {
		if (pvr_version_is(row->pvr))
			return row;
	}
	return NULL;
}

static void g4_describe(struct detpmu_info *info)
{
	const struct g4_model *model = find_model();

	strscpy(info->model, model->name, sizeof(info->model));
	info->version = model->version;
	info->counters = model->usable ? 6 : 4;
	info->counter_bits = 32;
	if (!model->usable)
		info->obstacle = DETPMU_OBSTACLE_ERRATUM;
}

static void write_hid0(unsigned long value)
{
	asm volatile("isync; mtspr %0,%1; sync; isync" : : "i" (SPRN_HID0), "r" (value) : "memory");
}

static void g4_program(void)
{
	unsigned long hid0 = mfspr(SPRN_HID0);

	__this_cpu_write(was_folding, hid0 & HID0_FOLD);
	write_hid0(hid0 & ~HID0_FOLD);
	mtspr(SPRN_MMCR1, MMCR1_EVENTS);
	mtspr(SPRN_MMCR2, 0);
}

static void g4_unprogram(void)
{
	if (__this_cpu_read(was_folding))
		write_hid0(mfspr(SPRN_HID0) | HID0_FOLD);
}

static u32 g4_events(void)
{
	return mfspr(SPRN_PMC1);
}

static void g4_set_events(u32 value)
{
	mtspr(SPRN_PMC1, value);
}

static u32 g4_retries(void)
{
	return mfspr(SPRN_PMC3) - mfspr(SPRN_PMC4);
}

static bool g4_selected(void)
{
	return mfspr(SPRN_MMCR1) == MMCR1_EVENTS && !(mfspr(SPRN_HID0) & HID0_FOLD);
}

static unsigned long g4_counting(void)
{
	return MMCR0_FCS | MMCR0_PMC1CE | PMC1_INSTRUCTIONS;
}

static unsigned long g4_frozen(void)
{
	return MMCR0_FC;
}

static const struct ppc_family g4_family = {
	.program = g4_program,
	.unprogram = g4_unprogram,
	.events = g4_events,
	.set_events = g4_set_events,
	.retries = g4_retries,
	.selected = g4_selected,
	.counting = g4_counting,
	.frozen = g4_frozen,
};

static int g4_reserve(detpmu_overflow_fn overflow)
{
	return detpmu_ppc_reserve(&g4_family, overflow);
}

static const struct detpmu_pmu g4_pmu = {
	.name = "g4",
	.counts = true,
	.min_period = PPC_MIN_PERIOD,
	.describe = g4_describe,
	.contended = detpmu_ppc_contended,
	.core_type = detpmu_ppc_core_type,
	.reserve = g4_reserve,
	.release = detpmu_ppc_release,
	.load = detpmu_ppc_load,
	.save = detpmu_ppc_save,
	.read = detpmu_ppc_read,
	.arm = detpmu_ppc_arm,
	.intact = detpmu_ppc_intact,
};

const struct detpmu_pmu *detpmu_pmu_direct(void)
{
	return find_model() ? &g4_pmu : &detpmu_pmu_none;
}
