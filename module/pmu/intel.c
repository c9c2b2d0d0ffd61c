// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's architectural PMU, versions 2 to 5 (SDM volume 3, "Performance
 * Monitoring"). Instructions go on fixed counter 0, which lacks several errata
 * of the general event. Each interrupt, fault and step adds one to them, and one
 * to far branches, which a general counter counts.
 */
#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "intel_models.h"
#include "x86.h"

#define LEAF_PERFMON		0x0a
#define LEAF_HYBRID		0x1a
#define HYBRID_ATOM		0x20

/* From version 6 perf uses alias MSRs, and the kernel's reservation does not cover them. */
#define LAST_VERSION		5

#define FIXED_INSTRUCTIONS	(DETPMU_FIRST_FIXED + 0)
#define FIXED_CYCLES		(DETPMU_FIRST_FIXED + 1)
#define FIXED_REF_CYCLES	(DETPMU_FIRST_FIXED + 2)
#define FIXED_RDPMC		BIT(30)
#define FIXED_GLOBAL_SHIFT	32

/* A fixed counter's four bits in their control register. */
#define FIXED_SHIFT(counter)	(4 * ((counter) - DETPMU_FIRST_FIXED))
#define FIXED_FIELD		0xfULL
#define FIXED_RINGS		0x3ULL
#define FIXED_USER		0x2ULL
#define FIXED_PMI		0x8ULL
#define FIXED_ALL_USER		(FIXED_USER * 0x11111111)	/* that bit of all eight */

#define CYCLES			0x003c

/* Bits of CPUID leaf 0xa's EBX, set where an architectural event is missing. */
#define NO_CACHE_MISSES		BIT(4)
#define NO_BRANCHES		BIT(5)
#define NO_BRANCH_MISSES	BIT(6)

/* Many events count only on the first four counters, those of memory among them. */
#define FIRST_FOUR		GENMASK(3, 0)
#define FIRST_MEMORY_EVENT	0xd0
#define LAST_MEMORY_EVENT	0xd3

/* Some microcode for Skylake takes this counter for itself inside a transaction. */
#define TSX_COUNTER		3

enum { CORE_TYPE_MAIN, CORE_TYPE_ATOM };

/**
 * struct intel_cpu - the two control registers that all counters share
 * @fixed_control: firmware's bits, as they were at setup
 * @global_control: likewise
 * @fixed_bits: ours, for the thread that was last loaded
 * @global_bits: likewise
 * @efficient: its events, if this is an efficient core of a hybrid part
 */
struct intel_cpu {
	u64 fixed_control;
	u64 global_control;
	u64 fixed_bits;
	u64 global_bits;
	const struct intel_events *efficient;
};

static DEFINE_PER_CPU(struct intel_cpu, intel_cpus);
static const struct x86_vendor intel_vendor;

/* CPUID's answer on one CPU, which for a hybrid part is what all its cores have. */
static struct {
	union cpuid10_eax eax;
	union cpuid10_edx edx;
	u32 missing;
} leaf;

static const struct intel_model *find_model(void)
{
	return detpmu_intel_model(boot_cpu_data.x86, boot_cpu_data.x86_model);
}

static void read_leaf(void)
{
	u32 unused;

	if (leaf.eax.full || boot_cpu_data.cpuid_level < LEAF_PERFMON)
		return;
	cpuid(LEAF_PERFMON, &leaf.eax.full, &leaf.missing, &unused, &leaf.edx.full);
	if (leaf.eax.split.version_id < 2)
		leaf.edx.full = 0;
}

static unsigned int intel_counters(void)
{
	return min_t(unsigned int, leaf.eax.split.num_counters, DETPMU_FIRST_FIXED);
}

static u32 find_obstacle(const struct intel_model *model)
{
	if (!leaf.eax.split.version_id || !intel_counters() || !boot_cpu_has(X86_FEATURE_APIC))
		return DETPMU_OBSTACLE_NO_PMU;
	if (leaf.edx.split.num_counters_fixed < 2 || leaf.edx.split.bit_width_fixed < 32 ||
	    leaf.eax.split.bit_width < 32 || (model && !model->events))
		return DETPMU_OBSTACLE_TOO_OLD;
	return model ? DETPMU_OBSTACLE_NONE : DETPMU_OBSTACLE_UNKNOWN_MODEL;
}

static void intel_describe(struct detpmu_info *info)
{
	const struct intel_model *model = find_model();

	read_leaf();
	info->version = leaf.eax.split.version_id;
	info->counters = intel_counters();
	info->counter_bits = leaf.eax.split.bit_width;
	info->fixed_counters = leaf.edx.split.num_counters_fixed;
	if (model)
		strscpy(info->model, model->name, sizeof(info->model));

	info->shared_obstacle = find_obstacle(model);
	info->obstacle = info->version > LAST_VERSION ? DETPMU_OBSTACLE_NOT_EXCLUSIVE :
							info->shared_obstacle;
}

/* Zero for an event that is the same on every core. */
static u64 specific_code(const struct intel_events *events, u32 event)
{
	switch (event) {
	case DETPMU_EVENT_TRAPS:
		return events->far;
	case DETPMU_EVENT_BRANCHES_CONDITIONAL:
		return events->conditional;
	case DETPMU_EVENT_BRANCHES_TAKEN:
		return events->taken;
	case DETPMU_EVENT_LOADS:
		return events->loads;
	case DETPMU_EVENT_STORES:
		return events->stores;
	default:
		return 0;
	}
}

static u32 usable_counters(void)
{
	u32 general = GENMASK(intel_counters() - 1, 0);

	if (boot_cpu_has(X86_FEATURE_TSX_FORCE_ABORT) &&
	    !boot_cpu_has(X86_FEATURE_RTM_ALWAYS_ABORT))
		general &= ~BIT(TSX_COUNTER);
	return general;
}

/* For a code that may be choosy. A core whose siblings are off in firmware has eight counters. */
static u32 counters_for(u64 code)
{
	u64 event = code & ARCH_PERFMON_EVENTSEL_EVENT;

	if (find_model()->events->leaks && intel_counters() <= hweight32(FIRST_FOUR) &&
	    event >= FIRST_MEMORY_EVENT && event <= LAST_MEMORY_EVENT)
		return 0;
	return usable_counters() & FIRST_FOUR;
}

/* A guest may have an older PMU than its model, and perf before Linux 6.11 drops the field. */
static bool has_umask2(void)
{
#ifdef ARCH_PERFMON_EVENTSEL_UMASK2
	return leaf.eax.split.version_id > LAST_VERSION;
#else
	return false;
#endif
}

static bool intel_map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	u32 general = usable_counters();
	u32 missing = 0;

	*out = (struct detpmu_event_code){ .code = code, .counters = general };
	switch (event) {
	case DETPMU_EVENT_RAW:
		out->counters = counters_for(code);
		return !(code & ~X86_RAW_BITS);
	case DETPMU_EVENT_INSTRUCTIONS:
		*out = (struct detpmu_event_code){ 0x00c0, BIT(FIXED_INSTRUCTIONS), true, true };
		break;
	case DETPMU_EVENT_CYCLES:
		*out = (struct detpmu_event_code){ CYCLES, general | BIT(FIXED_CYCLES) };
		break;
	case DETPMU_EVENT_BRANCHES:
		*out = (struct detpmu_event_code){ 0x00c4, general, true, true };
		missing = NO_BRANCHES;
		break;
	case DETPMU_EVENT_BRANCH_MISSES:
		out->code = 0x00c5;
		missing = NO_BRANCH_MISSES;
		break;
	case DETPMU_EVENT_CACHE_MISSES:
		out->code = 0x412e;
		missing = NO_CACHE_MISSES;
		break;
	case DETPMU_EVENT_LOADS:
	case DETPMU_EVENT_STORES:
		out->code = specific_code(find_model()->events, event);
		out->counters = counters_for(out->code);
		break;
	case DETPMU_EVENT_BRANCHES_CONDITIONAL:
	case DETPMU_EVENT_BRANCHES_TAKEN:
		out->exact = true;
		fallthrough;
	default:
		out->code = specific_code(find_model()->events, event);
	}
	if (!out->code || (leaf.missing & missing) || (out->code & INTEL_UMASK2 && !has_umask2()))
		out->counters = 0;
	return true;
}

static u32 intel_core_type(void)
{
	if (boot_cpu_has(X86_FEATURE_HYBRID_CPU) && cpuid_eax(LEAF_HYBRID) >> 24 == HYBRID_ATOM)
		return CORE_TYPE_ATOM;
	return CORE_TYPE_MAIN;
}

static u32 intel_control_msr(unsigned int n)
{
	return MSR_ARCH_PERFMON_EVENTSEL0 + n;
}

static struct x86_counter intel_counter(unsigned int n)
{
	unsigned int fixed = n - DETPMU_FIRST_FIXED;

	if (n < DETPMU_FIRST_FIXED)
		return (struct x86_counter){ MSR_ARCH_PERFMON_PERFCTR0 + n, n,
					     GENMASK_ULL(leaf.eax.split.bit_width - 1, 0) };
	return (struct x86_counter){ MSR_CORE_PERF_FIXED_CTR0 + fixed, FIXED_RDPMC | fixed,
				     GENMASK_ULL(leaf.edx.split.bit_width_fixed - 1, 0) };
}

static u32 intel_enabled(void)
{
	u32 enabled = detpmu_x86_enabled_general(&intel_vendor);
	unsigned int n;
	u64 control;

	if (rdmsrq_safe(MSR_CORE_PERF_FIXED_CTR_CTRL, &control))
		control = ~0ULL;
	for (n = FIXED_INSTRUCTIONS; n <= FIXED_CYCLES; n++) {
		if (control >> FIXED_SHIFT(n) & FIXED_RINGS)
			enabled |= BIT(n);
	}
	return enabled;
}

static u32 intel_setup(void)
{
	struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);
	unsigned int n;

	/* If these fail, intel_enabled() has ruled the CPU out. */
	rdmsrq_safe(MSR_CORE_PERF_FIXED_CTR_CTRL, &intel->fixed_control);
	rdmsrq_safe(MSR_CORE_PERF_GLOBAL_CTRL, &intel->global_control);
	for (n = FIXED_INSTRUCTIONS; n <= FIXED_CYCLES; n++) {
		if (!(intel->fixed_control >> FIXED_SHIFT(n) & FIXED_RINGS))
			intel->fixed_control &= ~(FIXED_FIELD << FIXED_SHIFT(n));
	}
	intel->efficient = intel_core_type() == CORE_TYPE_ATOM ? find_model()->efficient : NULL;
	return intel_core_type();
}

static u64 general_control(const struct intel_cpu *intel, const struct detpmu_layout *layout,
			   unsigned int i)
{
	const struct detpmu_slot *slot = &layout->slots[i];
	u64 code = intel->efficient ? specific_code(intel->efficient, slot->event) : 0;

	return x86_control(code ?: slot->code, i);
}

static void intel_enable(const struct detpmu_layout *layout)
{
	struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);
	u64 fixed = 0, global = 0;
	unsigned int i, n;

	for (i = 0; i < layout->count; i++) {
		n = layout->slots[i].counter;
		if (n < DETPMU_FIRST_FIXED) {
			wrmsrq(intel_control_msr(n), general_control(intel, layout, i));
			global |= BIT_ULL(n);
			continue;
		}
		fixed |= (FIXED_USER | (i == DETPMU_CLOCK_SLOT ? FIXED_PMI : 0)) << FIXED_SHIFT(n);
		global |= BIT_ULL(FIXED_GLOBAL_SHIFT + n - DETPMU_FIRST_FIXED);
	}
	intel->fixed_bits = fixed;
	WRITE_ONCE(intel->global_bits, global);
	wrmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, intel->fixed_control | fixed);
	wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, intel->global_control | global);
}

static void intel_disable(const struct detpmu_layout *layout)
{
	const struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);
	unsigned int i;

	wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL, intel->global_control);
	wrmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, intel->fixed_control);
	for (i = 0; i < layout->count; i++) {
		if (layout->slots[i].counter < DETPMU_FIRST_FIXED)
			wrmsrq(intel_control_msr(layout->slots[i].counter), 0);
	}
}

static void intel_acknowledge(void)
{
	wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, __this_cpu_read(intel_cpus.global_bits));
}

static bool intel_intact(const struct detpmu_layout *layout)
{
	const struct intel_cpu *intel = this_cpu_ptr(&intel_cpus);
	u64 control, fixed, global;
	unsigned int i;

	for (i = 0; i < layout->count; i++) {
		if (layout->slots[i].counter >= DETPMU_FIRST_FIXED)
			continue;
		rdmsrq(intel_control_msr(layout->slots[i].counter), control);
		if (control != general_control(intel, layout, i))
			return false;
	}
	rdmsrq(MSR_CORE_PERF_FIXED_CTR_CTRL, fixed);
	rdmsrq(MSR_CORE_PERF_GLOBAL_CTRL, global);
	return fixed == (intel->fixed_control | intel->fixed_bits) &&
	       (global & intel->global_bits) == intel->global_bits;
}

static const struct x86_vendor intel_vendor = {
	.counters = intel_counters,
	.fixed = BIT(FIXED_INSTRUCTIONS) | BIT(FIXED_CYCLES),
	.control_msr = intel_control_msr,
	.counter = intel_counter,
	.enabled = intel_enabled,
	.setup = intel_setup,
	.enable = intel_enable,
	.disable = intel_disable,
	.acknowledge = intel_acknowledge,
	.intact = intel_intact,
};

static unsigned int intel_watchers(void)
{
	unsigned int watchers = detpmu_x86_watchers(&intel_vendor, CYCLES);
	u64 control;

	if (rdmsrq_safe(MSR_CORE_PERF_FIXED_CTR_CTRL, &control))
		control = ~0ULL;
	control &= ~(FIXED_FIELD << FIXED_SHIFT(FIXED_CYCLES) |
		     FIXED_FIELD << FIXED_SHIFT(FIXED_REF_CYCLES));
	return watchers + hweight64(control & FIXED_ALL_USER);
}

/* perf's counters are exact as they are. */
static const struct detpmu_sharing intel_sharing = {
	.start = detpmu_x86_start_sharing,
	.stop = detpmu_x86_stop_sharing,
	.watchers = intel_watchers,
	.overdue = detpmu_x86_overdue,
	.window = detpmu_x86_window,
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
	.min_period = 32,	/* Haswell's; no model needs more for either clock */
	.sharing = &intel_sharing,
	.describe = intel_describe,
	.map_event = intel_map_event,
	.contended = intel_contended,
	.enabled = intel_enabled,
	.core_type = intel_core_type,
	.reserve = intel_reserve,
	.release = detpmu_x86_release,
	.load = detpmu_x86_load,
	.save = detpmu_x86_save,
	.read = detpmu_x86_read,
	.arm = detpmu_x86_arm,
	.intact = detpmu_x86_intact,
	.expose = detpmu_x86_expose,
};
