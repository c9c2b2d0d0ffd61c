// SPDX-License-Identifier: GPL-2.0
/*
 * The G4 (MPC7450 family manual, "Performance Monitor"). A branch that the
 * processor folds away never completes, and so is not counted. The 745x can be
 * told not to fold; the 7400 and 7410 cannot, and on most of them an overflow
 * interrupt next to a decrementer interrupt hangs the machine.
 */
#include <linux/nospec.h>
#include <linux/percpu.h>
#include <linux/string.h>
#include <asm/reg.h>

#include "powerpc.h"

/* The fields of an event's code. */
#define CODE_PMC(code)		((code) >> 8)
#define CODE_SELECTOR(code)	((code) & 0xff)

/* Where each counter's selector is: the first two in MMCR0, the others in MMCR1. */
static const struct {
	u8 shift;
	u8 largest;
} selectors[PPC_COUNTERS] = { { 6, 0x7f }, { 0, 0x3f }, { 27, 0x1f }, { 22, 0x1f } };

static const u16 g4_codes[DETPMU_NR_EVENT_CODES] = {
	[DETPMU_EVENT_INSTRUCTIONS]	= 0x002,
	[DETPMU_EVENT_CYCLES]		= 0x001,
	[DETPMU_EVENT_BRANCHES]		= 0x122,
	[DETPMU_EVENT_LOADS]		= 0x21a,
	[DETPMU_EVENT_STORES]		= 0x114,
	[DETPMU_EVENT_RETRIES]		= 0x30f,	/* every stwcx. */
	[DETPMU_EVENT_SUCCESSES]	= 0x419,
};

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
	/* The 745x has two more, which count none of the events here but cycles. */
	info->counters = PPC_COUNTERS;
	info->counter_bits = 32;
	if (!model->usable)
		info->obstacle = DETPMU_OBSTACLE_ERRATUM;
	/* perf lets the thread run uncounted from each overflow to its interrupt. */
	info->shared_obstacle = DETPMU_OBSTACLE_ERRATUM;
}

static bool g4_map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	bool raw = event == DETPMU_EVENT_RAW;
	unsigned int n;

	*out = (struct detpmu_event_code) {
		.code = raw ? code : g4_codes[array_index_nospec(event, ARRAY_SIZE(g4_codes))],
		.exact = !raw && event != DETPMU_EVENT_CYCLES,
	};
	if (CODE_PMC(out->code) > PPC_COUNTERS)
		return false;
	if (raw || out->code)
		out->counters = ppc_counters(CODE_PMC(out->code));
	for (n = 0; n < PPC_COUNTERS; n++) {
		if (CODE_SELECTOR(out->code) > selectors[n].largest)
			out->counters &= ~BIT(n);
	}
	return !raw || out->counters;
}

static u32 g4_enabled(void)
{
	unsigned long mmcr[] = { mfspr(SPRN_MMCR0), mfspr(SPRN_MMCR1) };
	unsigned int n;
	u32 enabled = 0;

	for (n = 0; n < PPC_COUNTERS; n++) {
		if ((mmcr[n / 2] >> selectors[n].shift) & selectors[n].largest)
			enabled |= BIT(n);
	}
	return mmcr[0] & MMCR0_FC ? 0 : enabled;
}

static void write_hid0(unsigned long value)
{
	asm volatile("isync; mtspr %0,%1; sync; isync" : : "i" (SPRN_HID0), "r" (value) : "memory");
}

static void g4_enter(const struct detpmu_layout *layout)
{
	unsigned long hid0 = mfspr(SPRN_HID0);

	__this_cpu_write(was_folding, hid0 & HID0_FOLD);
	if (layout->workarounds)
		write_hid0(hid0 & ~HID0_FOLD);
}

static void g4_leave(void)
{
	if (__this_cpu_read(was_folding))
		write_hid0(mfspr(SPRN_HID0) | HID0_FOLD);
}

static struct ppc_controls g4_controls(const struct detpmu_layout *layout)
{
	unsigned long mmcr[] = { MMCR0_FCS | MMCR0_PMC1CE | MMCR0_PMCnCE, 0 };
	unsigned int i, n;

	for (i = 0; i < layout->count; i++) {
		n = layout->slots[i].counter;
		mmcr[n / 2] |= CODE_SELECTOR(layout->slots[i].code) << selectors[n].shift;
	}
	return (struct ppc_controls){ mmcr[0], mmcr[1] };
}

static unsigned long g4_frozen(void)
{
	return MMCR0_FC;
}

static const struct ppc_family g4_family = {
	.controls = g4_controls,
	.enter = g4_enter,
	.leave = g4_leave,
	.frozen = g4_frozen,
	.user_sprs = { 937, 938, 941, 942 },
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
	.map_event = g4_map_event,
	.contended = detpmu_ppc_contended,
	.enabled = g4_enabled,
	.core_type = detpmu_ppc_core_type,
	.reserve = g4_reserve,
	.release = detpmu_ppc_release,
	.load = detpmu_ppc_load,
	.save = detpmu_ppc_save,
	.read = detpmu_ppc_read,
	.arm = detpmu_ppc_arm,
	.intact = detpmu_ppc_intact,
	.expose = detpmu_ppc_expose,
};

const struct detpmu_pmu *detpmu_pmu_direct(void)
{
	return find_model() ? &g4_pmu : &detpmu_pmu_none;
}
