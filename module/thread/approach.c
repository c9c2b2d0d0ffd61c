// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a thread to its target: run on the counter until the margin, then step.
 *
 * An interrupt can neither park the thread nor tell whether it stands between
 * two instructions. So all that an interrupt ever does is re-arm or start
 * stepping, and stops are decided in a step trap or at a system call's exit.
 * That is why the interrupt is aimed one instruction before the margin.
 */
#include "trace.h"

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
	bool was_before = detpmu_before(clock->position, t->run.target.at);

	if (likely(!clock->on_branches)) {
		clock->position.count += progress->completed;
		clock->expected += progress->counted;
	} else if (progress->branches) {
		clock->position.count += progress->branches;
		clock->position.since = progress->since;
		clock->expected += progress->counted ? progress->branches : 0;
	} else {
		clock->position = detpmu_after(clock, progress->completed);
	}
	clock->doubts |= progress->doubts;
	if (unlikely(progress->stored))
		clock->group.inexact |= BIT(DETPMU_EVENT_STORES);
	if (unlikely(!detpmu_before(clock->position, t->run.target.at)) && was_before)
		t->run.crossed = true;
}

static bool logs_steps(const struct detpmu_thread *t)
{
	return t->run.target.flags & DETPMU_RUN_TRACE;
}

/* Aim at whichever comes first, the wanted stop or the next sample. */
void detpmu_retarget(struct detpmu_thread *t)
{
	t->run.target = t->run.wanted;
	if (t->sampler.count != DETPMU_FOREVER && t->sampler.count <= t->run.wanted.at.count) {
		t->run.target.at = (struct detpmu_point){ t->sampler.count };
		t->run.target.flags &= DETPMU_RUN_MARGIN;
		t->run.target.pc = 0;
		if (!t->run.target.flags || (t->run.wanted.flags & DETPMU_RUN_INEXACT))
			t->run.target.margin = atomic_read(&t->session->margin.ticks);
	}
	/* One step out of an indivisible sequence can cross both. */
	t->run.crossed &= !detpmu_before(t->clock.position, t->run.target.at);
	t->clock.overflow_at = 0;
}

void detpmu_set_target(struct detpmu_thread *t, const struct detpmu_target *target)
{
	lockdep_assert_irqs_disabled();
	t->run.wanted = *target;
	t->run.crossed = false;
	t->run.met_marker = false;
	t->sampler.logged = 0;
	detpmu_retarget(t);
}

/* Stop stepping, and bring the position up to date. Only detpmu_proceed() lets the thread go on. */
void detpmu_end_stepping(struct detpmu_thread *t)
{
	struct detpmu_progress progress = {};

	detpmu_arch_untrace(&t->arch, detpmu_regs_of(t), &progress);
	advance(t, &progress);
	detpmu_clock_hold(&t->clock);
	/*
	 * Stepping that began between a system call's entry and its tracepoint
	 * took no step, and began from a position that lacked the call's weight.
	 */
	if (t->run.stepped || progress.completed)
		detpmu_clock_compare(&t->clock);
	else
		detpmu_clock_follow(&t->clock);
	t->run.stepping = false;
	t->run.stepped = false;
	t->run.for_marker = false;
	t->run.inside = false;
}

/* How many events the thread may run before it must be seen again; zero to step. */
static u32 free_period(const struct detpmu_thread *t)
{
	const struct detpmu_clock *clock = &t->clock;
	u64 left = t->run.target.at.count - clock->position.count;

	if (t->park.awaits_exec)
		return test_bit(DETPMU_REQUEST_DETACH, &t->ctl.requests) ? 0 : DETPMU_MAX_PERIOD;
	if (t->run.stepping || !clock->pmu->counts || READ_ONCE(t->ctl.requests) || logs_steps(t))
		return 0;
	if (t->run.target.at.count == DETPMU_FOREVER)
		return DETPMU_MAX_PERIOD;
	if (detpmu_arch_has_hint(&t->arch) && clock->position.count <= t->run.target.at.count)
		return min_t(u64, left + BACKSTOP, DETPMU_MAX_PERIOD);
	if (clock->position.count >= t->run.target.at.count)
		return 0;
	return detpmu_period(left, t->run.target.margin,
			     !(t->run.target.flags & DETPMU_RUN_INEXACT), clock->pmu->min_period);
}

static void start_stepping(struct detpmu_thread *t)
{
	if (!t->run.stepping)
		detpmu_arch_trace(&t->arch, detpmu_regs_of(t));
	t->run.stepping = true;
}

static bool arm(struct detpmu_thread *t, u32 period)
{
	trace_detpmu_arm(t, period);
	return detpmu_clock_arm(&t->clock, period);
}

/* The counter misses a marked sequence. With time to spare, not each needs a new arming. */
static u32 with_slack(const struct detpmu_thread *t, u32 period)
{
	return t->run.met_marker ? max(period - period / 8, t->clock.pmu->min_period) : period;
}

/*
 * The position is up to date, and the thread is to go on from it. Returns false
 * if it must park first, for the PMU driver's sake.
 */
bool detpmu_proceed(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;
	u64 due = clock->overflow_at - clock->counters.totals[DETPMU_CLOCK_SLOT];
	u32 period = free_period(t);

	if (!period) {
		/* Steps need no interrupt, so this is not worth a park. */
		if ((!clock->overflow_at || due < DETPMU_MAX_PERIOD / 2) &&
		    !arm(t, DETPMU_MAX_PERIOD))
			clock->overflow_at = 0;
		start_stepping(t);
	} else if ((clock->overflow_at && due <= period) || arm(t, with_slack(t, period))) {
		/* An early interrupt does no harm, so one that is set stands unless it is late. */
		if (clock->on_branches)
			clock->position.since = DETPMU_SINCE_UNKNOWN;
	} else {
		t->run.unprepared = true;
	}
	if (t->run.unprepared && !t->run.stepping)
		return false;
	detpmu_clock_resume(clock);
	detpmu_values_expose(clock);
	return true;
}

static bool can_stop_here(const struct detpmu_thread *t)
{
	bool known = t->clock.position.since != DETPMU_SINCE_UNKNOWN || t->run.watch_hits;

	return !t->run.inside && !t->call.restarting && !t->park.awaits_exec &&
	       t->call.phase == DETPMU_CALL_NONE && (known || t->run.cost.steps >= BLIND_STEPS);
}

/* Complete the next instruction if its trap would come late. A signal's handler goes first. */
static bool emulate(struct detpmu_thread *t)
{
	if (detpmu_signal_is_due() || !detpmu_arch_emulate(&t->arch, detpmu_regs_of(t)))
		return false;
	detpmu_count_one(&t->clock);
	t->run.cost.steps++;
	return true;
}

/* The stop that is due where the thread stands, if any. */
u32 detpmu_stop_reason(struct detpmu_thread *t)
{
	bool inexact = t->run.target.flags & DETPMU_RUN_INEXACT;
	struct detpmu_point target = t->run.target.at;

	lockdep_assert(!in_interrupt());
	if (!can_stop_here(t))
		return DETPMU_EXIT_NONE;
	/* An exact run to this position would end before the handler's frame was made. */
	if (detpmu_same(t->clock.position, t->run.handler_at) &&
	    (detpmu_before(t->clock.position, target) || inexact))
		return DETPMU_EXIT_NONE;

	if (detpmu_same(detpmu_after(&t->clock, 1), target) && !t->run.watch_hits)
		emulate(t);
	if (!detpmu_before(t->clock.position, target)) {
		if (detpmu_same(t->clock.position, target) || t->run.crossed || inexact)
			return DETPMU_EXIT_REACHED;
		return DETPMU_EXIT_OVERSHOOT;
	}
	if (test_bit(DETPMU_REQUEST_INTERRUPT, &t->ctl.requests))
		return DETPMU_EXIT_INTERRUPTED;
	return t->run.watch_hits ? DETPMU_EXIT_WATCH : DETPMU_EXIT_NONE;
}

static __always_inline bool must_park(struct detpmu_thread *t)
{
	/* Most steps end here. */
	if (likely(t->clock.position.count + 1 < t->run.target.at.count &&
		   !READ_ONCE(t->ctl.requests) && !t->park.awaits_run && !t->run.unprepared))
		return false;
	return test_bit(DETPMU_REQUEST_DETACH, &t->ctl.requests) || t->park.awaits_run ||
	       (t->run.unprepared && !t->run.inside) || detpmu_stop_reason(t);
}

/* No instruction ticks twice, so these can reach the target's count but never pass it. */
static bool take_shortcuts(struct detpmu_thread *t, u32 budget, bool accesses)
{
	s64 left = t->run.target.at.count - t->clock.position.count;
	struct detpmu_progress progress;

	if (t->run.target.at.count == DETPMU_FOREVER || left > budget)
		left = budget;
	if (left <= 0 ||
	    !detpmu_arch_shortcuts(&t->arch, detpmu_regs_of(t), left, accesses, &progress))
		return false;
	advance(t, &progress);
	t->run.cost.steps += progress.completed;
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
	return emulate(t);
}

static void log_next(struct detpmu_thread *t, bool shortcuts)
{
	u64 steps = t->run.cost.steps;

	/* A call that is restarted has been logged. */
	if (t->call.restarting || !t->park.token)
		return;
	while (!t->run.inside && t->run.cost.steps - steps < MAX_LOGGED) {
		detpmu_sampler_log(t, t->clock.position, 0, false);
		if (!pass_logged(t, shortcuts))
			return;
		if (must_park(t)) {
			detpmu_park_soon(t);
			return;
		}
	}
	detpmu_sampler_log(t, t->clock.position, 0, t->run.inside);
}

/* In its own context, the thread is about to run an instruction. It may park instead. */
void detpmu_log_next(struct detpmu_thread *t)
{
	if (unlikely(logs_steps(t)))
		log_next(t, false);
}

/* In the thread's own context, with the position up to date. */
void detpmu_proceed_or_park(struct detpmu_thread *t)
{
	if (t->park.token && (must_park(t) || !detpmu_proceed(t)))
		detpmu_park_soon(t);
	else
		detpmu_log_next(t);
}

/* Look again at a thread that was interrupted anywhere, or is being switched in. */
void detpmu_kick(struct detpmu_thread *t)
{
	/* The call's exit, or the park, will do it. */
	if (t->call.in_syscall || !t->park.token)
		return;

	detpmu_clock_read(&t->clock);
	if (t->run.stepping)
		detpmu_arch_retrace(&t->arch, detpmu_regs_of(t));
	else
		detpmu_clock_follow(&t->clock);
	/* One step brings the thread to where it can park. */
	if (!detpmu_proceed(t)) {
		start_stepping(t);
		detpmu_clock_resume(&t->clock);
		detpmu_values_expose(&t->clock);
	}
}

static struct detpmu_arch *on_lookup(void)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);

	return t ? &t->arch : NULL;
}

static u32 budget_of(const struct detpmu_thread *t)
{
	bool is_far = t->run.target.at.count - t->clock.position.count > MAX_SHORTCUTS;

	return t->run.target.pc && is_far ? TRIAL_SHORTCUTS : MAX_SHORTCUTS;
}

/* Asking reads the PMU's registers, so the answer stands until a switch or the end of stepping. */
static bool perf_counts(struct detpmu_thread *t)
{
	struct detpmu_clock *clock = &t->clock;

	if (clock->pmu->watched && !(t->run.perf_asked && t->run.stepped))
		t->run.perf_counts = clock->pmu->watched(&clock->counters);
	t->run.perf_asked = true;
	return t->run.perf_counts;
}

static void run_free(struct detpmu_thread *t)
{
	detpmu_end_stepping(t);
	detpmu_proceed_or_park(t);
}

static void on_step(struct detpmu_arch *arch, const struct detpmu_progress *progress)
{
	struct detpmu_thread *t = thread_of(arch);
	bool shortcuts = t->run.shortcuts && !t->run.for_marker && !perf_counts(t) &&
			 !progress->inside && !progress->prepare && !READ_ONCE(t->ctl.requests);

	advance(t, progress);
	t->run.cost.traps++;
	if (!t->run.for_marker)
		t->run.cost.steps += progress->completed;
	t->run.stepped = true;
	t->call.restarting = false;
	t->run.inside = progress->inside;
	if (shortcuts)
		take_shortcuts(t, budget_of(t), !logs_steps(t));
	trace_detpmu_step(t);
	if (progress->prepare || must_park(t) ||
	    (unlikely(t->run.target.pc) && detpmu_hint_consider(t)))
		detpmu_park_soon(t);
	else if (unlikely(logs_steps(t)))
		log_next(t, shortcuts);
	else if (unlikely(t->run.for_marker) && !progress->inside)
		run_free(t);
}

static bool on_marker(struct detpmu_arch *arch, bool *shortcuts)
{
	struct detpmu_thread *t = thread_of(arch);

	if (!(t->config.exits & DETPMU_EXITS_MARKERS) && !(t->flags & DETPMU_THREAD_PROBE))
		return false;
	t->clock.expected += t->config.profile.breakpoint_weight;
	t->clock.group.inexact |= BIT(DETPMU_EVENT_LOADS);
	if (!t->run.stepping) {
		detpmu_clock_read(&t->clock);
		detpmu_clock_follow(&t->clock);
		start_stepping(t);
		t->run.for_marker = true;
		t->run.met_marker = true;
	}
	*shortcuts = t->run.shortcuts && !logs_steps(t) && !perf_counts(t);
	return true;
}

static void on_hint(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->run.cost.traps++;
	t->call.restarting = false;
	if (!t->run.stepping) {
		detpmu_clock_read(&t->clock);
		detpmu_clock_follow(&t->clock);
	}
	trace_detpmu_step(t);
	if (must_park(t) || !detpmu_hint_pays(t)) {
		detpmu_hint_drop(t);
		detpmu_park_soon(t);
	}
}

static void on_watch(struct detpmu_arch *arch, unsigned int index, bool inside)
{
	struct detpmu_thread *t = thread_of(arch);

	t->run.watch_hits |= DETPMU_STATE_WATCH(index);
	set_bit(DETPMU_REQUEST_WATCH, &t->ctl.requests);
	/* A step's trap comes along with this one. */
	if (t->run.stepping || !t->park.token)
		return;
	t->run.cost.traps++;
	detpmu_clock_read(&t->clock);
	detpmu_clock_follow(&t->clock);
	t->run.inside = inside;
	detpmu_proceed_or_park(t);
}

static void on_storing(struct detpmu_arch *arch, const struct detpmu_progress *progress)
{
	struct detpmu_thread *t = thread_of(arch);
	struct detpmu_point here = t->clock.position;
	unsigned long flags;

	if (!logs_steps(t))
		return;
	if (t->clock.on_branches && progress->branches)
		here = (struct detpmu_point){ here.count + progress->branches, progress->since };
	else
		here = detpmu_after(&t->clock, progress->completed);
	local_irq_save(flags);
	detpmu_sampler_log(t, here, progress->completed, true);
	local_irq_restore(flags);
}

static void count_uncounted(struct detpmu_thread *t)
{
	detpmu_end_stepping(t);
	detpmu_count_one(&t->clock);
	detpmu_proceed_or_park(t);
}

static void on_emulated(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->clock.group.inexact |= BIT(DETPMU_EVENT_LOADS) | BIT(DETPMU_EVENT_STORES);
	count_uncounted(t);
}

static void on_undone(struct detpmu_arch *arch, u32 count, u32 branches)
{
	struct detpmu_thread *t = thread_of(arch);

	if (t->clock.on_branches) {
		t->clock.position.count -= branches;
		t->clock.position.since = DETPMU_SINCE_UNKNOWN;
	} else {
		t->clock.position.count -= count;
	}
	t->clock.group.undone_branches += branches;
	t->clock.group.inexact |= BIT(DETPMU_EVENT_LOADS);
	/* A thread that reads its own counters must see the change. */
	if (t->flags & DETPMU_THREAD_READABLE)
		detpmu_kick(t);
}

static bool on_breakpoint(struct detpmu_arch *arch)
{
	struct detpmu_thread *t = thread_of(arch);

	t->clock.expected += t->config.profile.breakpoint_weight;
	count_uncounted(t);
	return t->flags & DETPMU_THREAD_PROBE;
}

static void on_returning(struct detpmu_arch *arch)
{
	struct detpmu_clock *clock = &thread_of(arch)->clock;

	clock->returns.ordinary++;
	if (unlikely(clock->counters.readers) && clock->pmu->review)
		clock->pmu->review(&clock->counters);
}

static void on_nmi(struct detpmu_arch *arch, bool from_user)
{
	struct detpmu_clock *clock = &thread_of(arch)->clock;

	clock->returns.nmis += from_user;
	/* Nothing runs after the other handlers that could review what they did. */
	if (clock->pmu->review)
		detpmu_counters_hide(&clock->counters);
}

const struct detpmu_arch_hooks detpmu_arch_hooks = {
	.returning = on_returning,
	.nmi = on_nmi,
	.thread = on_lookup,
	.stepped = on_step,
	.storing = on_storing,
	.hinted = on_hint,
	.watched = on_watch,
	.emulated = on_emulated,
	.undone = on_undone,
	.breakpoint = on_breakpoint,
	.marker = on_marker,
};
