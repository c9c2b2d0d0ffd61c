// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a thread to its target: run on the counter until the margin, then step.
 *
 * An interrupt can neither park the thread nor tell whether it stands between
 * two instructions. So all that an interrupt ever does is re-arm or start
 * stepping, and stops are decided in a step trap or at a system call's exit.
 * That is why the interrupt is aimed one instruction before the margin.
 */
#include <linux/minmax.h>
#include <linux/ptrace.h>

#include "core.h"

static struct detpmu_thread *thread_of(struct detpmu_arch *arch)
{
	return container_of(arch, struct detpmu_thread, arch);
}

static void advance(struct detpmu_thread *t, const struct detpmu_progress *progress)
{
	u64 before = t->clock.position;

	detpmu_clock_advance(&t->clock, progress);
	if (unlikely(t->clock.position >= t->target.count) && before < t->target.count)
		t->crossed = true;
}

/* An instruction has completed that is no part of the compensated count. */
void detpmu_count_one(struct detpmu_thread *t)
{
	t->clock.position++;
}

void detpmu_set_target(struct detpmu_thread *t, const struct detpmu_target *target)
{
	t->target = *target;
	t->crossed = false;
	t->clock.alarm = 0;
}

/* Stop stepping, and bring the position up to date. */
void detpmu_settle(struct detpmu_thread *t)
{
	struct detpmu_progress progress = {};

	detpmu_arch_untrace(&t->arch, detpmu_regs_of(t), &progress);
	advance(t, &progress);
	detpmu_clock_read(t);
	/*
	 * Stepping that began between a system call's entry and its tracepoint
	 * took no step, and began from a position that lacked the call's weight.
	 */
	if (t->stepped || progress.completed)
		detpmu_clock_check(&t->clock);
	else
		detpmu_clock_follow(&t->clock);
	t->stepping = false;
	t->stepped = false;
	t->inside = false;
}

/* How many events the thread may run before it must be seen again; zero to step. */
static u32 free_run(const struct detpmu_thread *t)
{
	const struct detpmu_clock *clock = &t->clock;
	u64 left = t->target.count - clock->position;

	if (t->dormant)
		return test_bit(DETPMU_REQUEST_DETACH, &t->requests) ? 0 : DETPMU_MAX_PERIOD;
	if (t->stepping || !clock->pmu->counts || READ_ONCE(t->requests))
		return 0;
	if (t->target.count == DETPMU_FOREVER)
		return DETPMU_MAX_PERIOD;
	if (clock->position >= t->target.count)
		return 0;
	if (!(t->target.flags & DETPMU_RUN_INEXACT))
		left = left > t->target.margin ? left - t->target.margin - 1 : 0;
	return left < clock->pmu->min_period ? 0 : min_t(u64, left, DETPMU_MAX_PERIOD);
}

/* The position is up to date, and the thread is to go on from it. */
void detpmu_proceed(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;
	u64 due = clock->alarm - clock->counters.events;
	u32 period = free_run(t);

	if (period) {
		/* An early interrupt does no harm, so an alarm stands unless it is late. */
		if ((clock->alarm && due <= period) || detpmu_clock_arm(clock, period))
			return;
		/* One step brings the thread to where it can park. */
		t->unprepared = true;
	} else if (!clock->alarm || due < DETPMU_MAX_PERIOD / 2) {
		detpmu_clock_arm(clock, DETPMU_MAX_PERIOD);
	}
	if (!t->stepping) {
		t->stepping = true;
		detpmu_arch_trace(&t->arch, detpmu_regs_of(t));
	}
}

/* The stop that is due where the thread stands, if any. Not for interrupt context. */
u32 detpmu_decide(struct detpmu_thread *t)
{
	u64 count = t->target.count;

	if (t->inside || t->restarting || t->dormant)
		return DETPMU_EXIT_NONE;
	if (unlikely(t->clock.position + 1 == count) &&
	    detpmu_arch_emulate(&t->arch, detpmu_regs_of(t))) {
		detpmu_count_one(t);
		t->cost.steps++;
	}
	if (unlikely(t->clock.position >= count)) {
		if (t->clock.position == count || t->crossed ||
		    (t->target.flags & DETPMU_RUN_INEXACT))
			return DETPMU_EXIT_REACHED;
		return DETPMU_EXIT_OVERSHOOT;
	}
	if (test_bit(DETPMU_REQUEST_INTERRUPT, &t->requests))
		return DETPMU_EXIT_INTERRUPTED;
	return DETPMU_EXIT_NONE;
}

static bool must_park(struct detpmu_thread *t)
{
	return test_bit(DETPMU_REQUEST_DETACH, &t->requests) || t->held || t->unprepared ||
	       detpmu_decide(t);
}

/* In the thread's own context, with the position up to date. */
void detpmu_proceed_or_park(struct detpmu_thread *t)
{
	if (must_park(t))
		detpmu_park_soon(t);
	else if (t->token)
		detpmu_proceed(t);
}

/* Look again at a thread that was interrupted anywhere, or is being switched in. */
void detpmu_poke(struct detpmu_thread *t)
{
	/* The call's exit, or the park, will do it. */
	if (t->in_syscall || !t->token)
		return;

	detpmu_clock_read(t);
	if (t->stepping)
		detpmu_arch_retrace(&t->arch, detpmu_regs_of(t));
	else
		detpmu_clock_follow(&t->clock);
	detpmu_proceed(t);
}

void detpmu_poke_running(void *unused)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (t)
		detpmu_poke(t);
}

static DEFINE_PER_CPU(struct irq_work, poke_work);

static void run_poke_work(struct irq_work *work)
{
	detpmu_poke_running(NULL);
}

/* The loader does not relocate pointers in a module's per-CPU data. */
void detpmu_overflow_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(poke_work, cpu) = IRQ_WORK_INIT_HARD(run_poke_work);
}

void detpmu_overflow(struct pt_regs *regs)
{
	struct detpmu_thread *t = __this_cpu_read(detpmu_running);

	if (!t)
		return;
	t->cost.interrupts++;
	if (!user_mode(regs)) {
		/* This may be an NMI in the middle of any function here. */
		irq_work_queue(this_cpu_ptr(&poke_work));
		return;
	}
	detpmu_arch_interrupted(&t->arch, regs);
	detpmu_poke(t);
}

/* Wait until what the last interrupts queued has run. */
void detpmu_overflow_sync(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&poke_work, cpu));
}

static struct detpmu_arch *on_lookup(void)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);

	return t ? &t->arch : NULL;
}

static void on_step(struct detpmu_arch *arch, const struct detpmu_progress *progress)
{
	struct detpmu_thread *t = thread_of(arch);

	advance(t, progress);
	t->cost.traps++;
	t->cost.steps += progress->completed;
	t->stepped = true;
	t->restarting = false;
	t->inside = progress->inside;
	if (progress->prepare || must_park(t))
		detpmu_park_soon(t);
}

static void on_emulated(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	detpmu_settle(t);
	detpmu_count_one(t);
	detpmu_proceed_or_park(t);
}

static void on_undone(struct detpmu_arch *arch, u32 count)
{
	thread_of(arch)->clock.position -= count;
}

static bool on_breakpoint(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->clock.expected += t->clock.profile.breakpoint_weight;
	on_emulated(arch);
	return t->flags & DETPMU_THREAD_PROBE;
}

const struct detpmu_arch_hooks detpmu_arch_hooks = {
	.thread = on_lookup,
	.stepped = on_step,
	.emulated = on_emulated,
	.undone = on_undone,
	.breakpoint = on_breakpoint,
};
