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

/* How far a thread is stepped in search of a branch to count from. */
#define BLIND_STEPS	65536
/* The most instructions that are done in software in one trap, with IRQs off. */
#define MAX_SHORTCUTS	256
/* Fewer while each access is logged, and while a hint may yet prove cheaper. */
#define MAX_LOGGED	64
#define TRIAL_SHORTCUTS	16
/* How far past the target the interrupt is aimed that ends the wait for a wrong hint. */
#define BACKSTOP	256

static struct detpmu_thread *thread_of(struct detpmu_arch *arch)
{
	return container_of(arch, struct detpmu_thread, arch);
}

static __always_inline void advance(struct detpmu_thread *t,
				    const struct detpmu_progress *progress)
{
	struct detpmu_clock *clock = &t->clock;
	bool was_before = detpmu_before(clock->position, t->target.at);

	if (likely(!detpmu_ticks_on_branches(t))) {
		clock->position.count += progress->completed;
		clock->expected += progress->counted;
	} else if (progress->branches) {
		clock->position.count += progress->branches;
		clock->position.since = progress->since;
		clock->expected += progress->counted ? progress->branches : 0;
	} else {
		clock->position = detpmu_after(t, clock->position, progress->completed);
	}
	clock->doubts |= progress->doubts;
	if (unlikely(progress->stored))
		t->tally.blurred |= BIT(DETPMU_EVENT_STORES);
	if (unlikely(!detpmu_before(clock->position, t->target.at)) && was_before)
		t->crossed = true;
}

static bool is_traced(const struct detpmu_thread *t)
{
	return t->target.flags & DETPMU_RUN_TRACE;
}

/* An instruction has completed that is no part of the compensated count. */
void detpmu_count_one(struct detpmu_thread *t)
{
	t->clock.position = detpmu_after(t, t->clock.position, 1);
}

/* Aim at whichever comes first, the wanted stop or the next sample. */
void detpmu_retarget(struct detpmu_thread *t)
{
	t->target = t->wanted;
	if (t->sampler.count != DETPMU_FOREVER && t->sampler.count <= t->wanted.at.count) {
		t->target.at = (struct detpmu_point){ t->sampler.count };
		t->target.flags &= DETPMU_RUN_MARGIN;
		t->target.pc = 0;
		if (!t->target.flags || (t->wanted.flags & DETPMU_RUN_INEXACT))
			t->target.margin = atomic_read(&t->session->margin);
	}
	/* One step out of an indivisible sequence can cross both. */
	t->crossed &= !detpmu_before(t->clock.position, t->target.at);
	t->clock.alarm = 0;
}

void detpmu_set_target(struct detpmu_thread *t, const struct detpmu_target *target)
{
	t->wanted = *target;
	t->crossed = false;
	t->sampler.logged = 0;
	detpmu_retarget(t);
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
	u64 left = t->target.at.count - clock->position.count;

	if (t->dormant)
		return test_bit(DETPMU_REQUEST_DETACH, &t->requests) ? 0 : DETPMU_MAX_PERIOD;
	if (t->stepping || !clock->pmu->counts || READ_ONCE(t->requests) || is_traced(t))
		return 0;
	if (t->target.at.count == DETPMU_FOREVER)
		return DETPMU_MAX_PERIOD;
	if (detpmu_arch_has_hint(&t->arch) && clock->position.count <= t->target.at.count)
		return min_t(u64, left + BACKSTOP, DETPMU_MAX_PERIOD);
	if (clock->position.count >= t->target.at.count)
		return 0;
	if (!(t->target.flags & DETPMU_RUN_INEXACT))
		left = left > t->target.margin ? left - t->target.margin - 1 : 0;
	return left < clock->pmu->min_period ? 0 : min_t(u64, left, DETPMU_MAX_PERIOD);
}

static void start_stepping(struct detpmu_thread *t)
{
	if (!t->stepping)
		detpmu_arch_trace(&t->arch, detpmu_regs_of(t));
	t->stepping = true;
}

/*
 * The position is up to date, and the thread is to go on from it. Returns false
 * if it must park first, for the PMU driver's sake.
 */
bool detpmu_proceed(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;
	u64 due = clock->alarm - clock->counters.totals[DETPMU_CLOCK_SLOT];
	u32 period = free_run(t);

	if (!period) {
		if (!clock->alarm || due < DETPMU_MAX_PERIOD / 2)
			detpmu_clock_arm(clock, DETPMU_MAX_PERIOD);
		start_stepping(t);
	} else if ((clock->alarm && due <= period) || detpmu_clock_arm(clock, period)) {
		/* An early interrupt does no harm, so an alarm stands unless it is late. */
		if (detpmu_ticks_on_branches(t))
			clock->position.since = DETPMU_SINCE_UNKNOWN;
	} else {
		t->unprepared = true;
	}
	detpmu_values_expose(t);
	return !t->unprepared || t->stepping;
}

static bool is_nameable(const struct detpmu_thread *t)
{
	return !t->inside && !t->restarting && !t->dormant && t->call.phase == DETPMU_CALL_NONE &&
	       (t->clock.position.since != DETPMU_SINCE_UNKNOWN || t->cost.steps >= BLIND_STEPS);
}

static bool is_at(struct detpmu_point a, struct detpmu_point b)
{
	return a.count == b.count && a.since == b.since;
}

/* The stop that is due where the thread stands, if any. Not for interrupt context. */
u32 detpmu_decide(struct detpmu_thread *t)
{
	struct detpmu_point target = t->target.at;

	if (!is_nameable(t))
		return DETPMU_EXIT_NONE;
	/* An exact run to this position would end before the handler's frame was made. */
	if (is_at(t->clock.position, t->revisited) &&
	    (detpmu_before(t->clock.position, target) || (t->target.flags & DETPMU_RUN_INEXACT)))
		return DETPMU_EXIT_NONE;

	if (is_at(detpmu_after(t, t->clock.position, 1), target) &&
	    detpmu_arch_emulate(&t->arch, detpmu_regs_of(t))) {
		detpmu_count_one(t);
		t->cost.steps++;
	}
	if (!detpmu_before(t->clock.position, target)) {
		if (is_at(t->clock.position, target) || t->crossed ||
		    (t->target.flags & DETPMU_RUN_INEXACT))
			return DETPMU_EXIT_REACHED;
		return DETPMU_EXIT_OVERSHOOT;
	}
	if (test_bit(DETPMU_REQUEST_INTERRUPT, &t->requests))
		return DETPMU_EXIT_INTERRUPTED;
	return DETPMU_EXIT_NONE;
}

static __always_inline bool must_park(struct detpmu_thread *t)
{
	/* Most steps end here. */
	if (likely(t->clock.position.count + 1 < t->target.at.count && !READ_ONCE(t->requests) &&
		   !t->held && !t->unprepared))
		return false;
	return test_bit(DETPMU_REQUEST_DETACH, &t->requests) || t->held ||
	       (t->unprepared && !t->inside) || detpmu_decide(t);
}

/* No instruction ticks twice, so these can reach the target's count but never pass it. */
static bool take_shortcuts(struct detpmu_thread *t, u32 budget, bool accesses)
{
	s64 left = t->target.at.count - t->clock.position.count;
	struct detpmu_progress progress;

	if (t->target.at.count == DETPMU_FOREVER || left > budget)
		left = budget;
	if (left <= 0 ||
	    !detpmu_arch_shortcuts(&t->arch, detpmu_regs_of(t), left, accesses, &progress))
		return false;
	advance(t, &progress);
	t->cost.steps += progress.completed;
	return true;
}

/* Returns true if the instruction that was logged last could be done in software. */
static bool pass_logged(struct detpmu_thread *t, bool shortcuts)
{
	if (shortcuts && take_shortcuts(t, 1, true)) {
		take_shortcuts(t, MAX_SHORTCUTS, false);
		return true;
	}
	/* An instruction whose trap comes late would hide the next. */
	if (!detpmu_arch_emulate(&t->arch, detpmu_regs_of(t)))
		return false;
	detpmu_count_one(t);
	t->cost.steps++;
	return true;
}

static void log_next(struct detpmu_thread *t, bool shortcuts)
{
	u64 steps = t->cost.steps;

	/* A call that is restarted has been logged. */
	if (t->restarting || !t->token)
		return;
	while (!t->inside && t->cost.steps - steps < MAX_LOGGED) {
		detpmu_sampler_log(t, t->clock.position, 0, false);
		if (!pass_logged(t, shortcuts))
			return;
		if (must_park(t)) {
			detpmu_park_soon(t);
			return;
		}
	}
	detpmu_sampler_log(t, t->clock.position, 0, t->inside);
}

/* In its own context, the thread is about to run an instruction. It may park instead. */
void detpmu_trace(struct detpmu_thread *t)
{
	if (unlikely(is_traced(t)))
		log_next(t, false);
}

/* In the thread's own context, with the position up to date. */
void detpmu_proceed_or_park(struct detpmu_thread *t)
{
	if (t->token && (must_park(t) || !detpmu_proceed(t)))
		detpmu_park_soon(t);
	else
		detpmu_trace(t);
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
	/* One step brings the thread to where it can park. */
	if (!detpmu_proceed(t))
		start_stepping(t);
}

static struct detpmu_arch *on_lookup(void)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);

	return t ? &t->arch : NULL;
}

static u32 budget_of(const struct detpmu_thread *t)
{
	bool is_far = t->target.at.count - t->clock.position.count > MAX_SHORTCUTS;

	return t->target.pc && is_far ? TRIAL_SHORTCUTS : MAX_SHORTCUTS;
}

/* Asking reads the PMU's registers, so a yes stands until this stepping ends. */
static bool is_watched(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;

	if (clock->pmu->watched && !(t->watched && t->stepped))
		t->watched = clock->pmu->watched(&clock->counters);
	return t->watched;
}

static void on_step(struct detpmu_arch *arch, const struct detpmu_progress *progress)
{
	struct detpmu_thread *t = thread_of(arch);
	bool shortcuts = t->shortcuts && !is_watched(t) && !progress->inside &&
			 !progress->prepare && !READ_ONCE(t->requests);

	advance(t, progress);
	t->cost.traps++;
	t->cost.steps += progress->completed;
	t->stepped = true;
	t->restarting = false;
	t->inside = progress->inside;
	if (shortcuts)
		take_shortcuts(t, budget_of(t), !is_traced(t));
	if (progress->prepare || must_park(t) || (unlikely(t->target.pc) && detpmu_hint_weigh(t)))
		detpmu_park_soon(t);
	else if (unlikely(is_traced(t)))
		log_next(t, shortcuts);
}

static void on_hint(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->cost.traps++;
	t->restarting = false;
	if (!t->stepping) {
		detpmu_clock_read(t);
		detpmu_clock_follow(&t->clock);
	}
	if (must_park(t) || !detpmu_hint_pays(t)) {
		detpmu_hint_drop(t);
		detpmu_park_soon(t);
	}
}

static void on_storing(struct detpmu_arch *arch, const struct detpmu_progress *progress)
{
	struct detpmu_thread *t = thread_of(arch);
	struct detpmu_point here = t->clock.position;
	unsigned long flags;

	if (!is_traced(t))
		return;
	if (detpmu_ticks_on_branches(t) && progress->branches)
		here = (struct detpmu_point){ here.count + progress->branches, progress->since };
	else
		here = detpmu_after(t, here, progress->completed);
	local_irq_save(flags);
	detpmu_sampler_log(t, here, progress->completed, true);
	local_irq_restore(flags);
}

static void count_uncounted(struct detpmu_thread *t)
{
	detpmu_settle(t);
	detpmu_count_one(t);
	detpmu_proceed_or_park(t);
}

static void on_emulated(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->tally.blurred |= BIT(DETPMU_EVENT_LOADS) | BIT(DETPMU_EVENT_STORES);
	count_uncounted(t);
}

static void on_undone(struct detpmu_arch *arch, u32 count, u32 branches)
{
	struct detpmu_thread *t = thread_of(arch);

	if (detpmu_ticks_on_branches(t)) {
		t->clock.position.count -= branches;
		t->clock.position.since = DETPMU_SINCE_UNKNOWN;
	} else {
		t->clock.position.count -= count;
	}
	t->tally.undone_branches += branches;
	t->tally.blurred |= BIT(DETPMU_EVENT_LOADS);
	/* A thread that reads its own counters must see the change. */
	if (t->flags & DETPMU_THREAD_READABLE)
		detpmu_poke(t);
}

static bool on_breakpoint(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->clock.expected += t->clock.recipe.profile.breakpoint_weight;
	count_uncounted(t);
	return t->flags & DETPMU_THREAD_PROBE;
}

const struct detpmu_arch_hooks detpmu_arch_hooks = {
	.thread = on_lookup,
	.stepped = on_step,
	.storing = on_storing,
	.hinted = on_hint,
	.emulated = on_emulated,
	.undone = on_undone,
	.breakpoint = on_breakpoint,
};
