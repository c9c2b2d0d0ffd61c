// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's core PMU in its three generations (APM volume 2, "Performance Monitoring
 * Counters"): four legacy counters, six core counters, and PerfMonV2, which adds
 * a global enable and status.
 */
#include <linux/cpuhotplug.h>
#include <linux/nospec.h>
#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "x86.h"

#define RAW_BITS		(X86_RAW_BITS | AMD64_EVENTSEL_EVENT)
#define COUNTER_BITS		48

/* Zen speculates past locked instructions, and keeps their counts when it rolls back. */
#define LS_CFG_NO_SPEC_LOCK_MAP	BIT_ULL(54)

/* The numbers in detpmu_info.version. */
enum { AMD_LEGACY, AMD_CORE, AMD_PERFMON_V2 };

/*
 * The x87 instructions that wait for all before them, and changes of the control word. Those
 * that Zen counts twice are among them. Calibration sees to it that they are.
 */
#define X87_SERIALIZING_ZEN1	0x0c05
#define X87_SERIALIZING		0x0305

/* The first row that matches holds. */
static const struct amd_model {
	const char *name;
	u8 family;
	u8 first_model;
	u8 last_model;
	u16 errata;	/* the code of DETPMU_EVENT_ERRATA, which every Zen has */
} amd_models[] = {
	{ "K8",		0x0f, 0x00, 0xff },
	{ "K10",	0x10, 0x00, 0xff },
	{ "Llano",	0x12, 0x00, 0xff },
	{ "Bobcat",	0x14, 0x00, 0xff },
	{ "Bulldozer",	0x15, 0x00, 0xff },
	{ "Jaguar",	0x16, 0x00, 0xff },
	{ "Zen",	0x17, 0x00, 0x2f, X87_SERIALIZING_ZEN1 },
	{ "Zen",	0x17, 0x50, 0x5f, X87_SERIALIZING_ZEN1 },
	{ "Zen 2",	0x17, 0x30, 0xff, X87_SERIALIZING },
	{ "Dhyana",	0x18, 0x00, 0xff, X87_SERIALIZING_ZEN1 },
	{ "Zen 3",	0x19, 0x00, 0x0f, X87_SERIALIZING },
	{ "Zen 3",	0x19, 0x20, 0x5f, X87_SERIALIZING },
	{ "Zen 4",	0x19, 0x10, 0xff, X87_SERIALIZING },
	{ "Zen 6",	0x1a, 0x50, 0x5f, X87_SERIALIZING },
	{ "Zen 6",	0x1a, 0x80, 0xaf, X87_SERIALIZING },
	{ "Zen 6",	0x1a, 0xc0, 0xcf, X87_SERIALIZING },
	{ "Zen 6",	0x1a, 0xd8, 0xef, X87_SERIALIZING },
	{ "Zen 5",	0x1a, 0x00, 0xff, X87_SERIALIZING },
};

/* Each interrupt, fault and step adds one to some, and one to far transfers. */
static const struct detpmu_event_code amd_codes[DETPMU_NR_EVENT_CODES] = {
	[DETPMU_EVENT_INSTRUCTIONS]	    = { .code = 0xc0, .exact = true, .less_traps = true },
	[DETPMU_EVENT_CYCLES]		    = { .code = 0x76 },
	[DETPMU_EVENT_BRANCHES]		    = { .code = 0xc2, .exact = true, .less_traps = true },
	[DETPMU_EVENT_BRANCHES_TAKEN]	    = { .code = 0xc4, .exact = true, .less_traps = true },
	[DETPMU_EVENT_BRANCHES_CONDITIONAL] = { .code = 0xd1, .exact = true },	/* Zen only */
	[DETPMU_EVENT_BRANCH_MISSES]	    = { .code = 0xc3 },
	[DETPMU_EVENT_TRAPS]		    = { .code = 0xc6 },
};

struct amd_cpu {
	u64 global_control;	/* as it was at setup */
	u64 global_bits;	/* ours, for the thread that was last loaded */
	bool no_ls_cfg;		/* it cannot be read or written */
	bool set_ls_cfg;	/* by us */
	bool needs_ls_cfg;	/* the thread that was last loaded began with the bit set */
};

static DEFINE_PER_CPU(struct amd_cpu, amd_cpus);
static const struct x86_vendor amd_vendor;

/* Set by amd_describe(), which the core calls first. */
static bool is_zen;
static unsigned int nr_counters;
/* While a back end is reserved. The core never has both at once. */
static enum cpuhp_state hotplug_state;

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
	return nr_counters;
}

static unsigned int count_counters(void)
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

static struct x86_counter amd_counter(unsigned int n)
{
	u32 msr = generation() == AMD_LEGACY ? MSR_K7_PERFCTR0 + n : MSR_F15H_PERF_CTR + 2 * n;

	return (struct x86_counter){ msr, n, GENMASK_ULL(COUNTER_BITS - 1, 0) };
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
		info->shared_obstacle = info->obstacle;
		return;
	}
	info->version = generation();
	nr_counters = count_counters();
	info->counters = nr_counters;
	info->counter_bits = COUNTER_BITS;
	if (!model)
		info->obstacle = DETPMU_OBSTACLE_UNKNOWN_MODEL;
	info->shared_obstacle = info->obstacle;
	is_zen = model && model->errata;
}

/* On family 15h many events run only on some counters; perf knows which, and we do not. */
static bool amd_map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	if (event == DETPMU_EVENT_RAW)
		*out = (struct detpmu_event_code){ .code = code };
	else if (event == DETPMU_EVENT_ERRATA)
		*out = (struct detpmu_event_code){ .code = find_model()->errata };
	else
		*out = amd_codes[array_index_nospec(event, ARRAY_SIZE(amd_codes))];

	if (event == DETPMU_EVENT_RAW ? boot_cpu_data.x86 != 0x15 :
	    out->code && (event != DETPMU_EVENT_BRANCHES_CONDITIONAL || is_zen))
		out->counters = GENMASK(amd_counters() - 1, 0);
	if (event == DETPMU_EVENT_CYCLES && boot_cpu_data.x86 == 0x15)
		out->counters &= GENMASK(2, 0);
	return !(code & ~RAW_BITS);
}

static u32 amd_core_type(void)
{
	return 0;
}

static u32 amd_enabled(void)
{
	return detpmu_x86_enabled_general(&amd_vendor);
}

static u32 amd_setup(void)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);

	if (generation() == AMD_PERFMON_V2)
		rdmsrq_safe(MSR_AMD64_PERF_CNTR_GLOBAL_CTL, &amd->global_control);
	return 0;
}

static bool lock_speculation_is_on(void)
{
	u64 value;

	return rdmsrq_safe(MSR_AMD64_LS_CFG, &value) || !(value & LS_CFG_NO_SPEC_LOCK_MAP);
}

/*
 * At each switch-in, since suspend and the store-bypass mitigation both lose the
 * bit. A hypervisor may refuse it; calibration then tells whether that matters.
 * Sibling threads share the register, so the bit stays set until the release.
 */
static void stop_lock_speculation(const struct detpmu_layout *layout)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);
	u64 value;

	amd->needs_ls_cfg = false;
	if (!is_zen || !layout->workarounds || amd->no_ls_cfg)
		return;
	amd->no_ls_cfg = rdmsrq_safe(MSR_AMD64_LS_CFG, &value);
	if (!amd->no_ls_cfg && !(value & LS_CFG_NO_SPEC_LOCK_MAP)) {
		/* A hypervisor may also drop the write in silence. */
		amd->no_ls_cfg = wrmsrq_safe(MSR_AMD64_LS_CFG, value | LS_CFG_NO_SPEC_LOCK_MAP) ||
				 lock_speculation_is_on();
		amd->set_ls_cfg = !amd->no_ls_cfg;
	}
	amd->needs_ls_cfg = !amd->no_ls_cfg;
}

/* That mitigation can also clear the bit under a running thread, and so can its sibling. */
static bool lock_speculation_stayed_off(bool in_handler)
{
	return !__this_cpu_read(amd_cpus.needs_ls_cfg) || !lock_speculation_is_on();
}

/* At the release, or before if the CPU goes offline. Runs on it. */
static int restore_lock_speculation(unsigned int cpu)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);
	u64 value;

	local_irq_disable();
	if (amd->set_ls_cfg && !rdmsrq_safe(MSR_AMD64_LS_CFG, &value))
		wrmsrq_safe(MSR_AMD64_LS_CFG, value & ~LS_CFG_NO_SPEC_LOCK_MAP);
	amd->set_ls_cfg = false;
	local_irq_enable();
	return 0;
}

static int ls_cfg_get(void)
{
	int ret = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "detpmu/amd:online", NULL,
					    restore_lock_speculation);

	if (ret < 0)
		return ret;
	hotplug_state = ret;
	return 0;
}

static void ls_cfg_put(void)
{
	cpuhp_remove_state(hotplug_state);
}

static void amd_enable(const struct detpmu_layout *layout)
{
	struct amd_cpu *amd = this_cpu_ptr(&amd_cpus);
	const struct detpmu_slot *slots = layout->slots;
	unsigned int i;
	u64 global = 0;

	for (i = 0; i < layout->count; i++) {
		wrmsrq(amd_control_msr(slots[i].counter), x86_control(slots[i].code, i));
		global |= BIT_ULL(slots[i].counter);
	}
	WRITE_ONCE(amd->global_bits, global);
	if (generation() == AMD_PERFMON_V2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_CTL, amd->global_control | global);
}

static void amd_disable(const struct detpmu_layout *layout)
{
	unsigned int i;

	if (generation() == AMD_PERFMON_V2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_CTL, __this_cpu_read(amd_cpus.global_control));
	for (i = 0; i < layout->count; i++)
		wrmsrq(amd_control_msr(layout->slots[i].counter), 0);
}

static void amd_acknowledge(void)
{
	if (generation() == AMD_PERFMON_V2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR,
		       __this_cpu_read(amd_cpus.global_bits));
}

static bool amd_intact(const struct detpmu_layout *layout)
{
	unsigned int i;
	u64 control;

	for (i = 0; i < layout->count; i++) {
		rdmsrq(amd_control_msr(layout->slots[i].counter), control);
		if (control != x86_control(layout->slots[i].code, i))
			return false;
	}
	return true;
}

static const struct x86_vendor amd_vendor = {
	.counters = amd_counters,
	.control_msr = amd_control_msr,
	.counter = amd_counter,
	.enabled = amd_enabled,
	.setup = amd_setup,
	.enable = amd_enable,
	.disable = amd_disable,
	.acknowledge = amd_acknowledge,
	.intact = amd_intact,
	.enter = stop_lock_speculation,
	.tend = lock_speculation_stayed_off,
};

static u32 amd_contended(void)
{
	return detpmu_x86_contended(&amd_vendor);
}

static int amd_reserve(detpmu_overflow_fn overflow)
{
	int err = detpmu_x86_reserve(&amd_vendor, overflow);

	if (err)
		return err;
	err = ls_cfg_get();
	if (err)
		detpmu_x86_release();
	return err;
}

static void amd_release(void)
{
	ls_cfg_put();
	detpmu_x86_release();
}

static int amd_start_sharing(void (*tend_running)(bool in_handler))
{
	int err = detpmu_x86_start_sharing(tend_running);

	if (err)
		return err;
	err = ls_cfg_get();
	if (err)
		detpmu_x86_stop_sharing();
	return err;
}

static void amd_stop_sharing(void)
{
	ls_cfg_put();
	detpmu_x86_stop_sharing();
}

static unsigned int amd_watchers(void)
{
	return detpmu_x86_watchers(&amd_vendor, amd_codes[DETPMU_EVENT_CYCLES].code);
}

static const struct detpmu_sharing amd_sharing = {
	.start = amd_start_sharing,
	.stop = amd_stop_sharing,
	.enter = stop_lock_speculation,
	.tend = lock_speculation_stayed_off,
	.watchers = amd_watchers,
	.overdue = detpmu_x86_overdue,
	.window = detpmu_x86_window,
};

const struct detpmu_pmu detpmu_pmu_amd = {
	.name = "amd",
	.counts = true,
	.min_period = 16,	/* 2 would do, but the return to user mode counts too */
	.sharing = &amd_sharing,
	.describe = amd_describe,
	.map_event = amd_map_event,
	.contended = amd_contended,
	.enabled = amd_enabled,
	.core_type = amd_core_type,
	.reserve = amd_reserve,
	.release = amd_release,
	.load = detpmu_x86_load,
	.save = detpmu_x86_save,
	.read = detpmu_x86_read,
	.arm = detpmu_x86_arm,
	.intact = detpmu_x86_intact,
	.expose = detpmu_x86_expose,
};
