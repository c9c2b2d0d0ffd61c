// SPDX-License-Identifier: GPL-2.0
/*
 * POWER8, POWER9 and POWER10 (Power ISA Book III, "Performance Monitor Facility").
 * PMC5 and PMC6 stay frozen: they depend on the run latch, and have no alert of their own.
 */
#include <linux/nospec.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <asm/cputable.h>
#include <asm/pmc.h>
#include <asm/reg.h>

#include "powerpc.h"

/* The fields of an event's code. Those that would mark or sample instructions are not allowed. */
#define CODE_PMC(code)		(((code) >> 16) & 0xf)
#define CODE_UNIT(code)		(((code) >> 12) & 0xf)
#define CODE_COMBINE(code)	(((code) >> 10) & 0x3)	/* POWER8 has the upper bit only */
#define CODE_SELECTOR(code)	((code) & 0xff)
#define CODE_BITS		0xffcffULL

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

/* POWER8's code and that of the rest. Events of "finished" work include the wrong path. */
static const u32 power_codes[DETPMU_NR_EVENT_CODES][2] = {
	[DETPMU_EVENT_INSTRUCTIONS]	= { 0x00002, 0x00002 },
	[DETPMU_EVENT_CYCLES]		= { 0x0001e, 0x0001e },
	[DETPMU_EVENT_BRANCHES]		= { 0x40060, 0x4d05e },
	[DETPMU_EVENT_BRANCHES_TAKEN]	= { 0x200fa, 0x200fa },
	[DETPMU_EVENT_LOADS]		= { 0x1002e, 0x4003e },
	[DETPMU_EVENT_STORES]		= { 0x20016, 0x200f0 },
	[DETPMU_EVENT_RETRIES]		= { 0x1e058, 0x1e058 },
};

/* Set by power_describe(), which the core calls first. */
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
	model = find_model();
	if (!model) {
		info->obstacle = DETPMU_OBSTACLE_UNKNOWN_MODEL;
		info->shared_obstacle = info->obstacle;
		return;
	}
	strscpy(info->model, model->name, sizeof(info->model));
	info->version = model->generation;
	info->counters = PPC_COUNTERS;
	info->fixed_counters = 2;
	info->counter_bits = 32;
	/* A partition in the mode of an older processor lacks these registers. */
	if (!cpu_has_feature(CPU_FTR_ARCH_207S))
		info->obstacle = DETPMU_OBSTACLE_TOO_OLD;
	info->shared_obstacle = info->obstacle;
	/* Only a preempt notifier runs late enough to undo what perf does at a switch. */
	if (!info->obstacle &&
	    (!IS_ENABLED(CONFIG_PREEMPT_NOTIFIERS) || !detpmu_power_sharing.set_period))
		info->shared_obstacle = DETPMU_OBSTACLE_ERRATUM;
}

static bool power_map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	bool raw = event == DETPMU_EVENT_RAW;
	u32 row = array_index_nospec(event, ARRAY_SIZE(power_codes));

	out->code = raw ? code : power_codes[row][model->generation > 8];
	out->counters = raw || out->code ? ppc_counters(CODE_PMC(out->code)) : 0;
	/* From POWER9 on, stores count as they leave a queue, some time after they complete. */
	out->exact = !raw && event != DETPMU_EVENT_CYCLES &&
		     (event != DETPMU_EVENT_STORES || model->generation == 8);
	out->less_traps = false;
	return !(code & ~CODE_BITS) && (model->generation > 8 || !(CODE_COMBINE(code) & 1));
}

static u32 power_enabled(void)
{
	unsigned long mmcr1 = mfspr(SPRN_MMCR1);
	unsigned int n;
	u32 enabled = 0;

	for (n = 0; n < PPC_COUNTERS; n++) {
		if (power_selector(mmcr1, n))
			enabled |= BIT(n);
	}
	return mfspr(SPRN_MMCR0) & MMCR0_FC ? 0 : enabled;
}

static void power_enter(const struct detpmu_layout *layout)
{
	/* Or the hypervisor does not keep the registers. */
	ppc_enable_pmcs();
}

static void power_program(void)
{
	mtspr(SPRN_MMCRA, model->mmcra);
	if (cpu_has_feature(CPU_FTR_ARCH_31))
		mtspr(SPRN_MMCR3, 0);
}

/* Interrupts and steps leave the thread's addresses here, where POWER8 and 9 let anyone look. */
static void power_leave(void)
{
	mtspr(SPRN_SIAR, 0);
	mtspr(SPRN_SDAR, 0);
}

/* Keeps the sampling registers, which can hold kernel addresses, from user mode. */
static unsigned long power_hidden(void)
{
	return cpu_has_feature(CPU_FTR_ARCH_31) ? MMCR0_PMCCEXT : 0;
}

/* Not FCECE: the thread would run on uncounted from the overflow to the interrupt. */
static struct ppc_controls power_controls(const struct detpmu_layout *layout)
{
	struct ppc_controls controls = {
		.mmcr0 = MMCR0_FCS | MMCR0_FCHV | MMCR0_FC56 | MMCR0_PMC1CE | MMCR0_PMCjCE |
			 power_hidden(),
	};
	unsigned int i;

	for (i = 0; i < layout->count; i++) {
		unsigned int n = layout->slots[i].counter;
		u64 code = layout->slots[i].code;

		controls.mmcr1 |= CODE_UNIT(code) << (60 - 4 * n) |
				  CODE_SELECTOR(code) << (24 - 8 * n);
		if (model->generation == 8)
			controls.mmcr1 |= CODE_COMBINE(code) >> 1 << (35 - n);
		else
			controls.mmcr1 |= CODE_COMBINE(code) << (38 - 2 * n);
	}
	return controls;
}

static unsigned long power_frozen(void)
{
	return MMCR0_FC | power_hidden();
}

static const struct ppc_family power_family = {
	.controls = power_controls,
	.program = power_program,
	.enter = power_enter,
	.leave = power_leave,
	.frozen = power_frozen,
	.user_sprs = { POWER_USER_PMC1, POWER_USER_PMC1 + 1, POWER_USER_PMC1 + 2,
		       POWER_USER_PMC1 + 3 },
};

static void note_running(void *running)
{
	if (power_enabled())
		WRITE_ONCE(*(bool *)running, true);
}

/* Firmware runs no counter here, but perf can run them unreserved: see mend_perf(). */
static bool perf_is_running(void)
{
	bool running = false;

	on_each_cpu(note_running, &running, 1);
	return running;
}

static u32 power_contended(void)
{
	return perf_is_running() ? DETPMU_OBSTACLE_BUSY : detpmu_ppc_contended();
}

static int power_reserve(detpmu_overflow_fn overflow)
{
	if (perf_is_running())
		return -EBUSY;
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
	.sharing = &detpmu_power_sharing,
	.describe = power_describe,
	.map_event = power_map_event,
	.contended = power_contended,
	.enabled = power_enabled,
	.core_type = detpmu_ppc_core_type,
	.reserve = power_reserve,
	.release = power_release,
	.load = detpmu_ppc_load,
	.save = detpmu_ppc_save,
	.read = detpmu_ppc_read,
	.arm = detpmu_ppc_arm,
	.intact = detpmu_ppc_intact,
	.expose = detpmu_ppc_expose,
};

const struct detpmu_pmu *detpmu_pmu_direct(void)
{
	return &power_pmu;
}
