// SPDX-License-Identifier: GPL-2.0
/*
 * Owning an x86 PMU. One counter counts user instructions and interrupts; a
 * second counts user far branches, of which each interrupt, fault and step adds
 * as many as it adds instructions.
 */
#include <linux/cpuhotplug.h>
#include <linux/jiffies.h>
#include <linux/smp.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/perf_event.h>

#include "x86.h"

/* How long an NMI may trail its overflow. Generous, since a virtual CPU may not be running. */
#define LATE_WINDOW	HZ

static DEFINE_PER_CPU(struct x86_cpu, cpus);

/* Constant while the PMU is reserved. */
static const struct x86_vendor *owner;
static detpmu_overflow_fn report_overflow;
static enum cpuhp_state hotplug_state;

const struct detpmu_pmu *detpmu_pmu_direct(void)
{
	switch (boot_cpu_data.x86_vendor) {
	case X86_VENDOR_INTEL:
		return &detpmu_pmu_intel;
	case X86_VENDOR_AMD:
	case X86_VENDOR_HYGON:
		return &detpmu_pmu_amd;
	default:
		return &detpmu_pmu_none;
	}
}

/* The counter is armed negative, so it has overflowed once its top bit is clear. */
static bool has_overflowed(const struct x86_cpu *cpu, u64 value)
{
	return value <= cpu->events_mask >> 1;
}

/* The counter is about to lose the evidence of an overflow whose NMI has not come. */
static void expect_late_nmi(struct x86_cpu *cpu)
{
	if (has_overflowed(cpu, cpu->events) && !READ_ONCE(cpu->signalled)) {
		WRITE_ONCE(cpu->late_until, jiffies + LATE_WINDOW);
		WRITE_ONCE(cpu->late, true);
	}
}

static void write_period(struct x86_cpu *cpu, u32 period)
{
	cpu->events = -(u64)period & cpu->events_mask;
	wrmsrq(cpu->events_msr, cpu->events);
	WRITE_ONCE(cpu->signalled, false);
}

/* Intel masks the entry at each interrupt. apic_write() is not exported everywhere. */
static void unmask_nmi(void)
{
	apic->write(APIC_LVTPC, APIC_DM_NMI);
}

void detpmu_x86_load(struct detpmu_counters *counters, u32 period)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	counters->core_type = cpu->core_type;
	if (!cpu->usable)
		return;

	/* Everything, every time: suspend and CPU hotplug reset the PMU. */
	write_period(cpu, period);
	cpu->traps = native_read_pmc(cpu->traps_index);
	unmask_nmi();
	WRITE_ONCE(cpu->loaded, true);
	owner->enable();
}

void detpmu_x86_read(struct detpmu_counters *counters)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);
	u64 events, traps;

	if (!cpu->loaded)
		return;
	events = native_read_pmc(cpu->events_index);
	traps = native_read_pmc(cpu->traps_index);
	counters->events += (events - cpu->events) & cpu->events_mask;
	counters->traps += (traps - cpu->traps) & cpu->traps_mask;
	cpu->events = events & cpu->events_mask;
	cpu->traps = traps;
}

bool detpmu_x86_arm(struct detpmu_counters *counters, u32 period)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	if (cpu->loaded) {
		expect_late_nmi(cpu);
		write_period(cpu, period);
	}
	return true;
}

void detpmu_x86_save(struct detpmu_counters *counters)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	if (!cpu->loaded)
		return;
	detpmu_x86_read(counters);
	expect_late_nmi(cpu);
	owner->disable();
	WRITE_ONCE(cpu->loaded, false);
}

bool detpmu_x86_intact(void)
{
	return __this_cpu_read(cpus.loaded) && owner->intact();
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);
	bool overflowed = cpu->loaded && has_overflowed(cpu, native_read_pmc(cpu->events_index) &
							     cpu->events_mask);

	if (cpu->late && time_after(jiffies, cpu->late_until))
		cpu->late = false;
	if (!overflowed && !cpu->late)
		return NMI_DONE;

	if (owner->acknowledge)
		owner->acknowledge();
	if (overflowed) {
		cpu->signalled = true;
		report_overflow(regs);
	}
	/* Last, or Haswell and later raise spurious NMIs. */
	unmask_nmi();
	return NMI_HANDLED;
}

int detpmu_x86_free_counter(const struct x86_vendor *vendor, unsigned int first)
{
	unsigned int n;
	u64 control;

	for (n = first; n < vendor->counters(); n++) {
		if (!rdmsrq_safe(vendor->control_msr(n), &control) &&
		    !(control & ARCH_PERFMON_EVENTSEL_ENABLE))
			return n;
	}
	return -1;
}

/* Whether the register keeps what is written: a hypervisor may only pretend to have it. */
static bool counter_works(u32 msr)
{
	u64 old, new;

	if (rdmsrq_safe(msr, &old) || wrmsrq_safe(msr, (old ^ 0xffff) & 0xffff) ||
	    rdmsrq_safe(msr, &new))
		return false;
	return new == ((old ^ 0xffff) & 0xffff);
}

static void unclaim(const struct x86_vendor *vendor, unsigned int count)
{
	while (count--) {
		release_evntsel_nmi(vendor->control_msr(count));
		release_perfctr_nmi(vendor->counter_msr(count));
	}
}

/* perf claims every general counter or none, so this keeps it out, and it us. */
static bool claim(const struct x86_vendor *vendor)
{
	unsigned int n;

	for (n = 0; n < vendor->counters(); n++) {
		if (!reserve_perfctr_nmi(vendor->counter_msr(n)))
			goto taken;
		if (!reserve_evntsel_nmi(vendor->control_msr(n))) {
			release_perfctr_nmi(vendor->counter_msr(n));
			goto taken;
		}
	}
	return true;

taken:
	unclaim(vendor, n);
	return false;
}

/* Claim the counters, and see on this CPU whether they can be used. */
static u32 claim_usable(const struct x86_vendor *vendor)
{
	struct x86_cpu cpu = {};
	u32 obstacle;

	if (!claim(vendor))
		return DETPMU_OBSTACLE_BUSY;

	local_irq_disable();
	if (!vendor->setup(&cpu))
		obstacle = DETPMU_OBSTACLE_FIRMWARE;
	else if (!counter_works(cpu.events_msr))
		obstacle = DETPMU_OBSTACLE_NO_PMU;
	else
		obstacle = DETPMU_OBSTACLE_NONE;
	local_irq_enable();

	if (obstacle)
		unclaim(vendor, vendor->counters());
	return obstacle;
}

u32 detpmu_x86_contended(const struct x86_vendor *vendor)
{
	u32 obstacle = claim_usable(vendor);

	if (!obstacle)
		unclaim(vendor, vendor->counters());
	return obstacle;
}

/* A CPU whose counters are taken stays online; a thread that runs there loses its count. */
static int cpu_arrives(unsigned int number)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	local_irq_disable();
	cpu->usable = owner->setup(cpu);
	local_irq_enable();
	return 0;
}

int detpmu_x86_reserve(const struct x86_vendor *vendor, detpmu_overflow_fn overflow)
{
	u32 obstacle = claim_usable(vendor);
	int ret;

	if (obstacle)
		return obstacle == DETPMU_OBSTACLE_NO_PMU ? -ENODEV : -EBUSY;

	owner = vendor;
	report_overflow = overflow;
	ret = register_nmi_handler(NMI_LOCAL, on_nmi, 0, "detpmu");
	if (ret)
		goto unclaim;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "detpmu:online", cpu_arrives, NULL);
	if (ret < 0)
		goto unregister;
	hotplug_state = ret;
	return 0;

unregister:
	unregister_nmi_handler(NMI_LOCAL, "detpmu");
unclaim:
	unclaim(vendor, vendor->counters());
	return ret;
}

void detpmu_x86_release(void)
{
	cpuhp_remove_state(hotplug_state);
	/* Any NMI that trails its overflow is taken before its CPU answers this. */
	kick_all_cpus_sync();
	unregister_nmi_handler(NMI_LOCAL, "detpmu");
	unclaim(owner, owner->counters());
}
