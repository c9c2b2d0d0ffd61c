// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's architectural PMU, versions 2 to 5 (SDM volume 3, "Performance
 * Monitoring"). Instructions go on fixed counter 0, which lacks several errata
 * of the general event, and far branches on a general counter.
 */
#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/perf_event.h>
#include <asm/processor.h>

#include "x86.h"

#define LEAF_PERFMON		0x0a
#define LEAF_HYBRID		0x1a
#define HYBRID_ATOM		0x20

/* From version 6 perf uses alias MSRs, and the kernel's reservation does not cover them. */
#define LAST_VERSION		5

/* BR_INST_RETIRED.FAR_BRANCH, as unit mask and event. */
#define FAR_CORE		0x40c4
#define FAR_ATOM		0xbfc4
#define FAR_NONE		0

/* Fixed counter 0's bits in the two control registers. */
#define FIXED0_FIELD		0xfULL
#define FIXED0_RINGS		0x3ULL
#define FIXED0_USER_PMI		0xaULL
#define FIXED0_GLOBAL		BIT_ULL(32)
#define FIXED0_RDPMC		BIT(30)

enum { CORE_TYPE_MAIN, CORE_TYPE_ATOM };

/* Family 6. The efficient cores of a hybrid part use FAR_ATOM whatever its row says. */
static const struct intel_model {
	const char *name;
	u16 far_event;
	u8 models[8];
} intel_models[] = {
	{ "Core 2",		FAR_NONE, { 0x0f, 0x16, 0x17, 0x1d } },
	{ "Nehalem",		FAR_NONE, { 0x1a, 0x1e, 0x1f, 0x2e } },
	{ "Westmere",		FAR_NONE, { 0x25, 0x2c, 0x2f } },
	{ "Sandy Bridge",	FAR_CORE, { 0x2a, 0x2d } },
	{ "Ivy Bridge",		FAR_CORE, { 0x3a, 0x3e } },
	{ "Haswell",		FAR_CORE, { 0x3c, 0x3f, 0x45, 0x46 } },
	{ "Broadwell",		FAR_CORE, { 0x3d, 0x47, 0x4f, 0x56 } },
	{ "Skylake",		FAR_CORE, { 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6 } },
	{ "Ice Lake",		FAR_CORE, { 0x6a, 0x6c, 0x7d, 0x7e } },
	{ "Tiger Lake",		FAR_CORE, { 0x8c, 0x8d } },
	{ "Rocket Lake",	FAR_CORE, { 0xa7 } },
	{ "Alder Lake",		FAR_CORE, { 0x97, 0x9a } },
	{ "Raptor Lake",	FAR_CORE, { 0xb7, 0xba, 0xbf } },
	{ "Meteor Lake",	FAR_CORE, { 0xaa, 0xac, 0xb5 } },
	{ "Sapphire Rapids",	FAR_CORE, { 0x8f } },
	{ "Emerald Rapids",	FAR_CORE, { 0xcf } },
	{ "Granite Rapids",	FAR_CORE, { 0xad, 0xae } },
	{ "Lunar Lake",		FAR_CORE, { 0xbd } },
	{ "Arrow Lake",		FAR_CORE, { 0xc5, 0xc6 } },
	{ "Silvermont",		FAR_ATOM, { 0x37, 0x4c, 0x4d } },
	{ "Goldmont",		FAR_ATOM, { 0x5c, 0x5f, 0x7a } },
	{ "Tremont",		FAR_ATOM, { 0x86, 0x96, 0x9c } },
	{ "Gracemont",		FAR_ATOM, { 0xbe } },
	{ "Crestmont",		FAR_ATOM, { 0xaf, 0xb6 } },
};

/* The two shared control registers hold firmware's bits too, as they were at setup. */
struct intel_cpu {
	u64 fixed_control;
	u64 global_control;
	u64 traps_control;
	unsigned int traps_counter;
};

static DEFINE_PER_CPU(struct intel_cpu, intel_cpus);
static const struct x86_vendor intel_vendor;

static const struct intel_model *find_model(void)
{
	const struct intel_model *row;

	if (boot_cpu_data.x86 != 6 || !boot_cpu_data.x86_model)
		return NULL;
	for (row = intel_models; row < intel_models + ARRAY_SIZE(intel_models); row++) {
		if (memchr(row->models, boot_cpu_data.x86_model, sizeof(row->models)))
			return row;
	}
	return NULL;
}

static void read_leaf(union cpuid10_eax *eax, union cpuid10_edx *edx)
{
	bool present = boot_cpu_data.cpuid_level >= LEAF_PERFMON;

	eax->full = present ? cpuid_eax(LEAF_PERFMON) : 0;
	edx->full = eax->split.version_id >= 2 ? cpuid_edx(LEAF_PERFMON) : 0;
}

static void intel_describe(struct detpmu_info *info)
{
	const struct intel_model *model = find_model();
	union cpuid10_eax eax;
	union cpuid10_edx edx;

	read_leaf(&eax, &edx);
	info->version = eax.split.version_id;
	info->counters = eax.split.num_counters;
	info->counter_bits = eax.split.bit_width;
	info->fixed_counters = edx.split.num_counters_fixed;
	if (model)
		strscpy(info->model, model->name, sizeof(info->model));

	if (!info->version || !info->counters || !boot_cpu_has(X86_FEATURE_APIC))
		info->obstacle = DETPMU_OBSTACLE_NO_PMU;
	else if (info->version > LAST_VERSION)
		info->obstacle = DETPMU_OBSTACLE_NOT_EXCLUSIVE;
	else if (!info->fixed_counters || edx.split.bit_width_fixed < 32 ||
		 info->counter_bits < 32 || (model && model->far_event == FAR_NONE))
		info->obstacle = DETPMU_OBSTACLE_TOO_OLD;
	else if (!model)
		info->obstacle = DETPMU_OBSTACLE_UNKNOWN_MODEL;
}

static u32 intel_core_type(void)
{
	if (boot_cpu_has(X86_FEATURE_HYBRID_CPU) && cpuid_eax(LEAF_HYBRID) >> 24 == HYBRID_ATOM)
		return CORE_TYPE_ATOM;
	return CORE_TYPE_MAIN;
}

/* The same answer on every CPU of a hybrid part, so that a release matches its claim. */
static unsigned int intel_counters(void)
{
	static unsigned int count;
	union cpuid10_eax eax;
	union cpuid10_edx edx;

	if (!count) {
		read_leaf(&eax, &edx);
		count = eax.split.num_counters;
	}
	return count;
}

static u32 intel_control_msr(unsigned int n)
{
	return MSR_ARCH_PERFMON_EVENTSEL0 + n;
}

static u32 intel_counter_msr(unsigned int n)
{
	return MSR_ARCH_PERFMON_PERFCTR0 + n;
}

static bool intel_setup(struct x86_cpu *cpu)
{
	struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);
	int counter = detpmu_x86_free_counter(&intel_vendor, 0);
	union cpuid10_eax eax;
	union cpuid10_edx edx;

	cpu->core_type = intel_core_type();
	if (counter < 0 || rdmsrq_safe(MSR_CORE_PERF_FIXED_CTR_CTRL, &intel->fixed_control) ||
	    rdmsrq_safe(MSR_CORE_PERF_GLOBAL_CTRL, &intel->global_control) ||
	    (intel->fixed_control & FIXED0_RINGS))
		return false;

	intel->fixed_control &= ~FIXED0_FIELD;
	intel->traps_counter = counter;
	intel->traps_control = X86_COUNT_USER;
	intel->traps_control |= cpu->core_type == CORE_TYPE_ATOM ? FAR_ATOM :
								   find_model()->far_event;

	read_leaf(&eax, &edx);
	cpu->events_msr = MSR_CORE_PERF_FIXED_CTR0;
	cpu->events_index = FIXED0_RDPMC;
	cpu->events_mask = GENMASK_ULL(edx.split.bit_width_fixed - 1, 0);
	cpu->traps_index = counter;
	cpu->traps_mask = GENMASK_ULL(eax.split.bit_width - 1, 0);
	return true;
}

static u64 global_bits(const struct intel_cpu *intel)
{
	return FIXED0_GLOBAL | BIT_ULL(intel->traps_counter);
}

static void intel_enable(void)
{
	const struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);

	wrmsrq(intel_control_msr(intel->traps_counter), intel->traps_control);
	wrmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, intel->fixed_control | FIXED0_USER_PMI);
	wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, intel->global_control | global_bits(intel));
}

static void intel_disable(void)
{
	const struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);

	wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, intel->global_control);
	wrmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, intel->fixed_control);
	wrmsrq(intel_control_msr(intel->traps_counter), 0);
}

static void intel_acknowledge(void)
{
	wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, global_bits(this_cpu_ptr(&intel_cpus)));
}

static bool intel_intact(void)
{
	const struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);
	u64 traps, fixed, global;

	rdmsrq(intel_control_msr(intel->traps_counter), traps);
	rdmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, fixed);
	rdmsrq(MSR_CORE_PERF_GLOBAL_CTRL, global);
	return traps == intel->traps_control && (fixed & FIXED0_FIELD) == FIXED0_USER_PMI &&
	       (global & global_bits(intel)) == global_bits(intel);
}

static const struct x86_vendor intel_vendor = {
	.counters = intel_counters,
	.control_msr = intel_control_msr,
	.counter_msr = intel_counter_msr,
	.setup = intel_setup,
	.enable = intel_enable,
	.disable = intel_disable,
	.acknowledge = intel_acknowledge,
	.intact = intel_intact,
};

static u32 intel_contended(void)
{
	return detpmu_x86_contended(&intel_vendor);
}

static int intel_reserve(detpmu_overflow_fn overflow)
{
	return detpmu_x86_reserve(&intel_vendor, overflow);
}

const struct detpmu_pmu detpmu_pmu_intel = {
	.name = "intel",
	.counts = true,
	.min_period = 32,	/* Haswell's; no other model needs more on a fixed counter */
	.describe = intel_describe,
	.contended = intel_contended,
	.core_type = intel_core_type,
	.reserve = intel_reserve,
	.release = detpmu_x86_release,
	.load = detpmu_x86_load,
	.save = detpmu_x86_save,
	.read = detpmu_x86_read,
	.arm = detpmu_x86_arm,
	.intact = detpmu_x86_intact,
};
