// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's core PMU in its three generations (APM volume 2, "Performance Monitoring
 * Counters"): four legacy counters, six core counters, and PerfMonV2, which adds
 * a global enable and status.
 */
#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/perf_event.h>
#include <asm/processor.h>

#include "x86.h"

#define EVENT_INSTRUCTIONS	0xc0
#define EVENT_FAR_TRANSFERS	0xc6
#define EVENTS_CONTROL		(EVENT_INSTRUCTIONS | X86_COUNT_USER | ARCH_PERFMON_EVENTSEL_INT)
#define TRAPS_CONTROL		(EVENT_FAR_TRANSFERS | X86_COUNT_USER)
#define COUNTER_BITS		48

/* Zen speculates past locked instructions, and keeps their counts when it rolls back. */
#define LS_CFG_NO_SPEC_LOCK_MAP	BIT_ULL(54)

/* The numbers in detpmu_info.version. */
enum { AMD_LEGACY, AMD_CORE, AMD_PERFMON_V2 };

/* The first row that matches holds. */
static const struct amd_model {
	const char *name;
	u8 family;
	u8 first_model;
	u8 last_model;
	bool zen;
} amd_models[] = {
	{ "K8",		0x0f, 0x00, 0xff, false },
	{ "K10",	0x10, 0x00, 0xff, false },
	{ "Llano",	0x12, 0x00, 0xff, false },
	{ "Bobcat",	0x14, 0x00, 0xff, false },
	{ "Bulldozer",	0x15, 0x00, 0xff, false },
	{ "Jaguar",	0x16, 0x00, 0xff, false },
	{ "Zen",	0x17, 0x00, 0x2f, true },
	{ "Zen",	0x17, 0x50, 0x5f, true },
	{ "Zen 2",	0x17, 0x30, 0xff, true },
	{ "Dhyana",	0x18, 0x00, 0xff, true },
	{ "Zen 3",	0x19, 0x00, 0x0f, true },
	{ "Zen 3",	0x19, 0x20, 0x5f, true },
	{ "Zen 4",	0x19, 0x10, 0xff, true },
	{ "Zen 5",	0x1a, 0x00, 0xff, true },
};

struct amd_cpu {
	unsigned int events_counter;
	unsigned int traps_counter;
	u64 global_control;	/* as it was at setup */
	bool has_ls_cfg;
	bool set_ls_cfg;	/* by us */
};

static DEFINE_PER_CPU(struct amd_cpu, amd_cpus);
static const struct x86_vendor amd_vendor;

static const struct amd_model *find_model(void)
{
	const struct amd_model *row;

	for (row = amd_models; row < amd_models + ARRAY_SIZE(amd_models); row++) {
		if (row->family == boot_cpu_data.x86 &&
		    row->first_model <= boot_cpu_data.x86_model &&
		    boot_cpu_data.x86_model <= row->last_model)
			return row;
	}
	return NULL;
}

static unsigned int generation(void)
{
	if (!boot_cpu_has(X86_FEATURE_PERFCTR_CORE))
		return AMD_LEGACY;
	return boot_cpu_has(X86_FEATURE_PERFMON_V2) ? AMD_PERFMON_V2 : AMD_CORE;
}

static unsigned int amd_counters(void)
{
	union cpuid_0x80000022_ebx ebx;

	if (generation() == AMD_LEGACY)
		return AMD64_NUM_COUNTERS;
	if (generation() == AMD_CORE)
		return AMD64_NUM_COUNTERS_CORE;
	ebx.full = cpuid_ebx(EXT_PERFMON_DEBUG_FEATURES);
	return ebx.split.num_core_pmc;
}

static u32 amd_control_msr(unsigned int n)
{
	return generation() == AMD_LEGACY ? MSR_K7_EVNTSEL0 + n : MSR_F15H_PERF_CTL + 2 * n;
}

static u32 amd_counter_msr(unsigned int n)
{
	return generation() == AMD_LEGACY ? MSR_K7_PERFCTR0 + n : MSR_F15H_PERF_CTR + 2 * n;
}

static void amd_describe(struct detpmu_info *info)
{
	const struct amd_model *model = find_model();
	u64 control;

	if (model)
		strscpy(info->model, model->name, sizeof(info->model));
	/* CPUID has no bit for the legacy counters. */
	if (!boot_cpu_has(X86_FEATURE_APIC) || rdmsrq_safe(amd_control_msr(0), &control)) {
		info->obstacle = DETPMU_OBSTACLE_NO_PMU;
		return;
	}
	info->version = generation();
	info->counters = amd_counters();
	info->counter_bits = COUNTER_BITS;
	if (!model)
		info->obstacle = DETPMU_OBSTACLE_UNKNOWN_MODEL;
}

static u32 amd_core_type(void)
{
	return 0;
}

static bool amd_setup(struct x86_cpu *cpu)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);
	int events = detpmu_x86_free_counter(&amd_vendor, 0);
	int traps = events < 0 ? -1 : detpmu_x86_free_counter(&amd_vendor, events + 1);
	u64 ls_cfg;

	if (traps < 0 || (generation() == AMD_PERFMON_V2 &&
			  rdmsrq_safe(MSR_AMD64_PERF_CNTR_GLOBAL_CTL, &amd->global_control)))
		return false;

	amd->events_counter = events;
	amd->traps_counter = traps;
	amd->has_ls_cfg = find_model()->zen && !rdmsrq_safe(MSR_AMD64_LS_CFG, &ls_cfg);

	cpu->events_msr = amd_counter_msr(events);
	cpu->events_index = events;
	cpu->traps_index = traps;
	cpu->events_mask = GENMASK_ULL(COUNTER_BITS - 1, 0);
	cpu->traps_mask = cpu->events_mask;
	return true;
}

static u64 global_bits(const struct amd_cpu *amd)
{
	return BIT_ULL(amd->events_counter) | BIT_ULL(amd->traps_counter);
}

/*
 * At each switch-in, since suspend and the store-bypass mitigation both lose the
 * bit. A hypervisor may refuse it; calibration then tells whether that matters.
 * Sibling threads share the register, so the bit stays set until the release.
 */
static void stop_lock_speculation(struct amd_cpu *amd)
{
	u64 value;

	if (!amd->has_ls_cfg || rdmsrq_safe(MSR_AMD64_LS_CFG, &value) ||
	    (value & LS_CFG_NO_SPEC_LOCK_MAP))
		return;
	if (wrmsrq_safe(MSR_AMD64_LS_CFG, value | LS_CFG_NO_SPEC_LOCK_MAP))
		amd->has_ls_cfg = false;
	else
		amd->set_ls_cfg = true;
}

static void restore_lock_speculation(void *unused)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);
	u64 value;

	if (amd->set_ls_cfg && !rdmsrq_safe(MSR_AMD64_LS_CFG, &value))
		wrmsrq_safe(MSR_AMD64_LS_CFG, value & ~LS_CFG_NO_SPEC_LOCK_MAP);
	amd->set_ls_cfg = false;
}

static void amd_enable(void)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);

	stop_lock_speculation(amd);
	wrmsrq(amd_control_msr(amd->traps_counter), TRAPS_CONTROL);
	wrmsrq(amd_control_msr(amd->events_counter), EVENTS_CONTROL);
	if (generation() == AMD_PERFMON_V2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_CTL, amd->global_control | global_bits(amd));
}

static void amd_disable(void)
{
	const struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);

	if (generation() == AMD_PERFMON_V2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_CTL, amd->global_control);
	wrmsrq(amd_control_msr(amd->events_counter), 0);
	wrmsrq(amd_control_msr(amd->traps_counter), 0);
}

static void amd_acknowledge(void)
{
	if (generation() == AMD_PERFMON_V2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR, global_bits(this_cpu_ptr(&amd_cpus)));
}

static bool amd_intact(void)
{
	const struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);
	u64 events, traps;

	rdmsrq(amd_control_msr(amd->events_counter), events);
	rdmsrq(amd_control_msr(amd->traps_counter), traps);
	return events == EVENTS_CONTROL && traps == TRAPS_CONTROL;
}

static const struct x86_vendor amd_vendor = {
	.counters = amd_counters,
	.control_msr = amd_control_msr,
	.counter_msr = amd_counter_msr,
	.setup = amd_setup,
	.enable = amd_enable,
	.disable = amd_disable,
	.acknowledge = amd_acknowledge,
	.intact = amd_intact,
};

static u32 amd_contended(void)
{
	return detpmu_x86_contended(&amd_vendor);
}

static int amd_reserve(detpmu_overflow_fn overflow)
{
	return detpmu_x86_reserve(&amd_vendor, overflow);
}

static void amd_release(void)
{
	on_each_cpu(restore_lock_speculation, NULL, 1);
	detpmu_x86_release();
}

const struct detpmu_pmu detpmu_pmu_amd = {
	.name = "amd",
	.counts = true,
	.min_period = 16,	/* 2 would do, but the return to user mode counts too */
	.describe = amd_describe,
	.contended = amd_contended,
	.core_type = amd_core_type,
	.reserve = amd_reserve,
	.release = amd_release,
	.load = detpmu_x86_load,
	.save = detpmu_x86_save,
	.read = detpmu_x86_read,
	.arm = detpmu_x86_arm,
	.intact = detpmu_x86_intact,
};
