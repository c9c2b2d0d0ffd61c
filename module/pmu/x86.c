// SPDX-License-Identifier: GPL-2.0
/*
 * Owning an x86 PMU: keeping perf out, loading and extending the counters, and
 * taking the NMI. The vendor's file knows the registers.
 *
 * The counters run on between threads, since to stop and start them takes more
 * accesses than to read where they have got to.
 */
#include <linux/cpuhotplug.h>
#include <linux/jiffies.h>
#include <linux/smp.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/tlbflush.h>

#include "x86.h"

/* How long an NMI may trail its overflow. Generous, since a virtual CPU may not be running. */
#define LATE_WINDOW	HZ

/* In bits. */
#define NARROWEST_COUNTER 40

/* Where counters start that are not armed: a wrap is then no rare event. */
#define SIDE_START	1024

/**
 * struct x86_cpu - one CPU's counters
 * @layout: what they are running, if its count is not zero
 * @slots: the counter of each of its slots
 * @last: its value when it was last read or written
 * @foreign: the set of counters that were running when the PMU was reserved
 * @used: the set of those that were started last
 * @stale: the set of others that may hold the counts of an earlier thread, or of perf
 * @core_type: of this CPU
 * @late_until: unexplained NMIs are ours until this jiffy, if @late is set
 * @late: the clock's counter was rewritten or stopped with an interrupt on its way
 * @loaded: a thread is counting
 * @inherited: they went on from the counts of others when it was loaded
 * @suspect: they are to be started afresh for the next
 * @signalled: the present overflow's interrupt has come
 * @exposed: CR4.PCE was set for that thread
 */
struct x86_cpu {
	struct detpmu_layout layout;
	struct x86_counter slots[DETPMU_MAX_SLOTS];
	u64 last[DETPMU_MAX_SLOTS];
	u32 foreign;
	u32 used;
	unsigned long stale;
	u32 core_type;
	unsigned long late_until;
	bool late;
	bool loaded;
	bool inherited;
	bool suspect;
	bool signalled;
	bool exposed;
};

static DEFINE_PER_CPU(struct x86_cpu, cpus);

/* Constant while the PMU is reserved. */
static const struct x86_vendor *owner;
static detpmu_overflow_fn report_overflow;
static enum cpuhp_state hotplug_state;

/* Whether each back end is in use, for the NMI handlers. */
static bool is_reserved, is_shared;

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

/* The clock's counter is armed negative, so it has overflowed once its top bit is clear. */
static bool has_overflowed(const struct x86_cpu *cpu, u64 value)
{
	return value <= cpu->slots[DETPMU_CLOCK_SLOT].mask >> 1;
}

void detpmu_x86_overdue(void)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	WRITE_ONCE(cpu->late_until, jiffies + LATE_WINDOW);
	WRITE_ONCE(cpu->late, true);
}

/* The counter is about to lose the evidence of an overflow whose NMI has not come. */
static void expect_late_nmi(struct x86_cpu *cpu)
{
	if (has_overflowed(cpu, cpu->last[DETPMU_CLOCK_SLOT]) && !READ_ONCE(cpu->signalled))
		detpmu_x86_overdue();
}

static bool awaits_late_nmi(struct x86_cpu *cpu)
{
	if (cpu->late && time_after(jiffies, cpu->late_until))
		cpu->late = false;
	return cpu->late;
}

static u64 read_slot(const struct x86_cpu *cpu, unsigned int slot)
{
	return native_read_pmc(cpu->slots[slot].index) & cpu->slots[slot].mask;
}

/* Intel's general counters take the low half and extend its sign, which comes to the same. */
static void write_slot(struct x86_cpu *cpu, unsigned int slot, u32 period)
{
	cpu->last[slot] = -(u64)period & cpu->slots[slot].mask;
	wrmsrq(cpu->slots[slot].msr, cpu->last[slot]);
}

static void write_period(struct x86_cpu *cpu, u32 period)
{
	write_slot(cpu, DETPMU_CLOCK_SLOT, period);
	WRITE_ONCE(cpu->signalled, false);
}

/* Intel masks the entry at each interrupt. apic_write() is not exported everywhere. */
static void unmask_nmi(void)
{
	apic->write(APIC_LVTPC, APIC_DM_NMI);
}

static void write_side_slots(struct x86_cpu *cpu, unsigned int count)
{
	unsigned int i;

	for (i = DETPMU_CLOCK_SLOT + 1; i < count; i++)
		write_slot(cpu, i, SIDE_START);
	cpu->inherited = false;
}

static void stop_counters(struct x86_cpu *cpu)
{
	if (!cpu->layout.count)
		return;
	cpu->last[DETPMU_CLOCK_SLOT] = read_slot(cpu, DETPMU_CLOCK_SLOT);
	expect_late_nmi(cpu);
	owner->disable(&cpu->layout);
	WRITE_ONCE(cpu->layout.count, 0);
	/* The others wrap too, and perf must not find their status bits set. */
	owner->acknowledge();
}

static bool start_counters(struct x86_cpu *cpu, const struct detpmu_layout *layout, u32 period)
{
	unsigned int i;
	u32 used = 0;

	stop_counters(cpu);
	cpu->stale |= cpu->used;
	for (i = 0; i < layout->count; i++) {
		if (cpu->foreign & BIT(layout->slots[i].counter))
			return false;
		cpu->layout.slots[i] = layout->slots[i];
		cpu->slots[i] = owner->counter(layout->slots[i].counter);
		used |= BIT(layout->slots[i].counter);
	}
	cpu->stale &= ~used;
	cpu->used = used;
	cpu->suspect = false;

	write_period(cpu, period);
	write_side_slots(cpu, layout->count);
	unmask_nmi();
	/* From here on, an NMI reads the clock's counter. */
	barrier();
	WRITE_ONCE(cpu->layout.count, layout->count);
	owner->enable(layout);
	return true;
}

static bool take_over_counters(struct x86_cpu *cpu, const struct detpmu_layout *layout, u32 period)
{
	unsigned int i;

	if (cpu->suspect || cpu->layout.count != layout->count ||
	    memcmp(cpu->layout.slots, layout->slots, layout->count * sizeof(*layout->slots)))
		return false;
	for (i = 0; i < layout->count; i++) {
		cpu->last[i] = read_slot(cpu, i);
		/* Suspend resets the PMU. */
		if (!cpu->last[i])
			return false;
	}
	expect_late_nmi(cpu);
	write_period(cpu, period);
	cpu->inherited = true;
	return true;
}

void detpmu_x86_load(struct detpmu_counters *counters, u32 period)
{
	const struct detpmu_layout *layout = counters->layout;
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	counters->core_type = cpu->core_type;
	if (owner->enter)
		owner->enter(layout);
	WRITE_ONCE(cpu->loaded, take_over_counters(cpu, layout, period) ||
				start_counters(cpu, layout, period));
}

void detpmu_x86_read(struct detpmu_counters *counters)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);
	unsigned int i;
	u64 value;

	if (!cpu->loaded)
		return;
	for (i = 0; i < counters->layout->count; i++) {
		value = read_slot(cpu, i);
		counters->totals[i] += (value - cpu->last[i]) & cpu->slots[i].mask;
		cpu->last[i] = value;
	}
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

/*
 * RDPMC is allowed to the one thread, while it runs. The kernel works CR4.PCE out
 * anew at each switch of address space, so it must be set after that: which needs
 * preempt notifiers. If it were ever clear in mid-read, the thread would fault.
 */
#if defined(HAVE_CR4_UPDATE) && defined(CONFIG_PREEMPT_NOTIFIERS)
static bool allow_rdpmc(struct x86_cpu *cpu)
{
	unsigned int n;

	/* It can then read every counter, and not only its own. */
	for_each_set_bit(n, &cpu->stale, BITS_PER_TYPE(u32))
		wrmsrq(owner->counter(n).msr, 0);
	cpu->stale = 0;
	if (cpu->inherited)
		write_side_slots(cpu, cpu->layout.count);

	if (!(cr4_read_shadow() & X86_CR4_PCE)) {
		cr4_set_bits_irqsoff(X86_CR4_PCE);
		cpu->exposed = true;
	}
	return true;
}

static void forbid_rdpmc(struct x86_cpu *cpu)
{
	if (cpu->exposed)
		cr4_clear_bits_irqsoff(X86_CR4_PCE);
	cpu->exposed = false;
}
#else
static bool allow_rdpmc(struct x86_cpu *cpu)
{
	return false;
}

static void forbid_rdpmc(struct x86_cpu *cpu)
{
}
#endif

bool detpmu_x86_expose(unsigned int slot, struct detpmu_window *window)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	if (!allow_rdpmc(cpu) || !cpu->loaded)
		return false;
	window->index = cpu->slots[slot].index;
	window->base = cpu->last[slot];
	window->mask = cpu->slots[slot].mask;
	return true;
}

void detpmu_x86_save(struct detpmu_counters *counters)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	forbid_rdpmc(cpu);
	cpu->suspect |= counters->drifted;
	WRITE_ONCE(cpu->loaded, false);
}

bool detpmu_x86_intact(struct detpmu_counters *counters)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);

	if (!cpu->loaded || (owner->tend && !owner->tend(false)))
		return false;
	cpu->suspect |= !counters->cross_checked && !owner->intact(counters->layout);
	return !cpu->suspect;
}

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct x86_cpu *cpu = this_cpu_ptr(&cpus);
	bool overflowed;

	if (!READ_ONCE(is_reserved))
		return NMI_DONE;
	/* Between threads nobody arms the counter again, so it interrupts once. */
	overflowed = cpu->layout.count && (cpu->loaded || !cpu->signalled) &&
		     has_overflowed(cpu, read_slot(cpu, DETPMU_CLOCK_SLOT));
	if (!overflowed && !awaits_late_nmi(cpu))
		return NMI_DONE;

	owner->acknowledge();
	cpu->signalled |= overflowed;
	if (overflowed && cpu->loaded)
		report_overflow(regs);
	/* Last, or Haswell and later raise spurious NMIs. */
	unmask_nmi();
	return NMI_HANDLED;
}

/* perf disowns an NMI whose event it has since switched out, or given a new period. */
static int on_unknown_nmi(unsigned int type, struct pt_regs *regs)
{
	return READ_ONCE(is_shared) && awaits_late_nmi(this_cpu_ptr(&cpus)) ? NMI_HANDLED :
									      NMI_DONE;
}

int detpmu_pmu_hook(void)
{
	int err = register_nmi_handler(NMI_LOCAL, on_nmi, 0, "detpmu");

	if (err)
		return err;
	err = register_nmi_handler(NMI_UNKNOWN, on_unknown_nmi, 0, "detpmu");
	if (err)
		unregister_nmi_handler(NMI_LOCAL, "detpmu");
	return err;
}

void detpmu_pmu_unhook(void)
{
	unregister_nmi_handler(NMI_UNKNOWN, "detpmu");
	unregister_nmi_handler(NMI_LOCAL, "detpmu");
}

/* A CPU answers an IPI only after any NMI that trails its overflow, and outside any handler. */
static void end_nmis(bool *expected)
{
	kick_all_cpus_sync();
	WRITE_ONCE(*expected, false);
	kick_all_cpus_sync();
}

int detpmu_x86_start_sharing(void (*tend_running)(bool in_handler))
{
	WRITE_ONCE(is_shared, true);
	return 0;
}

void detpmu_x86_stop_sharing(void)
{
	end_nmis(&is_shared);
}

u32 detpmu_x86_enabled_general(const struct x86_vendor *vendor)
{
	unsigned int n;
	u32 enabled = 0;
	u64 control;

	for (n = 0; n < vendor->counters(); n++) {
		if (rdmsrq_safe(vendor->control_msr(n), &control) ||
		    (control & ARCH_PERFMON_EVENTSEL_ENABLE))
			enabled |= BIT(n);
	}
	return enabled;
}

/* How many general counters count in user mode, leaving out those with the code @cycles. */
unsigned int detpmu_x86_watchers(const struct x86_vendor *vendor, u64 cycles)
{
	const u64 on = ARCH_PERFMON_EVENTSEL_ENABLE | ARCH_PERFMON_EVENTSEL_USR;
	unsigned int n = vendor->counters(), watchers = 0;
	u64 control;

	while (n--) {
		if (rdmsrq_safe(vendor->control_msr(n), &control) ||
		    ((control & on) == on && (control & AMD64_RAW_EVENT_MASK) != cycles))
			watchers++;
	}
	return watchers;
}

/*
 * The kernel allows RDPMC to a process that has mapped an event of its own, and then wipes the
 * counters that others have left. So this shows the thread nothing that it could not see anyway.
 */
bool detpmu_x86_window(int index, struct detpmu_window *window)
{
	window->index = index - 1;
	window->mask = GENMASK_ULL(NARROWEST_COUNTER - 1, 0);
	/* Without the notifier, nothing would tell that perf has moved the counter. */
	return IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER) && current->mm &&
	       atomic_read(&current->mm->context.perf_rdpmc_allowed);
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
		release_perfctr_nmi(vendor->counter(count).msr);
	}
}

/* perf claims every general counter or none, so this keeps it out, and it us. */
static bool claim(const struct x86_vendor *vendor)
{
	unsigned int n;

	for (n = 0; n < vendor->counters(); n++) {
		if (!reserve_perfctr_nmi(vendor->counter(n).msr))
			goto taken;
		if (!reserve_evntsel_nmi(vendor->control_msr(n))) {
			release_perfctr_nmi(vendor->counter(n).msr);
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
	unsigned int n;
	u32 obstacle;

	if (!claim(vendor))
		return DETPMU_OBSTACLE_BUSY;

	local_irq_disable();
	n = ffz(detpmu_x86_enabled_general(vendor));
	if (n >= vendor->counters())
		obstacle = DETPMU_OBSTACLE_FIRMWARE;
	else if (!counter_works(vendor->counter(n).msr))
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
	cpu->foreign = owner->enabled();
	cpu->used = 0;
	cpu->stale = (GENMASK(owner->counters() - 1, 0) | owner->fixed) & ~cpu->foreign;
	cpu->core_type = owner->setup();
	local_irq_enable();
	return 0;
}

static int cpu_leaves(unsigned int number)
{
	local_irq_disable();
	stop_counters(this_cpu_ptr(&cpus));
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
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "detpmu:online", cpu_arrives, cpu_leaves);
	if (ret < 0) {
		unclaim(vendor, vendor->counters());
		return ret;
	}
	hotplug_state = ret;
	WRITE_ONCE(is_reserved, true);
	return 0;
}

void detpmu_x86_release(void)
{
	cpuhp_remove_state(hotplug_state);
	end_nmis(&is_reserved);
	unclaim(owner, owner->counters());
}
