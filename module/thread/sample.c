// SPDX-License-Identifier: GPL-2.0
/*
 * Taking samples. By position, a sample is a stop that the controller never
 * sees. By time, it is taken in the timer's interrupt, wherever that lands.
 * A traced run logs its steps in the same ring.
 */
#include <linux/pid_namespace.h>

#include "internal.h"

#define TIMER_MODE	HRTIMER_MODE_REL_PINNED

static void record(struct detpmu_thread *t, u32 flags, u64 missed)
{
	struct detpmu_ring_buffer *ring = t->config.ring;
	struct detpmu_sample *place, sample = {
		.position = detpmu_export(&t->clock, t->clock.position),
		.pc = instruction_pointer(detpmu_regs_of(t)),
		.time_ns = ktime_get_ns(),
		.own_tid = t->sampler.own_tid,
		.own_pid = t->sampler.own_pid,
		.flags = flags,
	};

	detpmu_clock_audit(&t->clock);
	sample.doubts = t->clock.doubts;
	detpmu_values_get(&t->clock, &sample.values, 0);
	place = detpmu_ring_begin(ring);
	if (place)
		*place = sample;
	detpmu_ring_end(ring, place, missed);
}

/*
 * The thread is at @position, @ahead steps past those that it has counted, and
 * runs an instruction next. A REP or a park brings it here again for the same one.
 */
void detpmu_sampler_log(struct detpmu_thread *t, struct detpmu_point position, u32 ahead,
			bool inside)
{
	struct detpmu_ring_buffer *ring = t->config.ring;
	struct detpmu_sampler *sampler = &t->sampler;
	struct pt_regs *regs = detpmu_regs_of(t);
	u64 number = t->run.cost.steps + ahead + 1;
	struct detpmu_step *step;

	if (sampler->logged == number && sampler->logged_pc == instruction_pointer(regs))
		return;
	sampler->logged = number;
	sampler->logged_pc = instruction_pointer(regs);

	step = detpmu_ring_begin(ring);
	if (step) {
		step->position = detpmu_export(&t->clock, position);
		step->own_tid = sampler->own_tid;
		step->flags = inside ? DETPMU_SAMPLE_MOVED : 0;
		detpmu_arch_get_regs(regs, &step->regs);
		detpmu_arch_conceal(&t->arch, &step->regs);
	}
	detpmu_ring_end(ring, step, 0);
}

/* The thread stands where @reason is due. Returns false unless that is a sample. */
bool detpmu_sampler_take(struct detpmu_thread *t, u32 reason)
{
	struct detpmu_point due = { t->sampler.count };
	u64 every = t->config.sampling.every;
	u32 flags = 0;

	if (detpmu_before(t->clock.position, due))
		return false;

	if (reason == DETPMU_EXIT_OVERSHOOT)
		flags = DETPMU_SAMPLE_OVERSHOOT;
	else if (detpmu_before(due, t->clock.position))
		flags = DETPMU_SAMPLE_MOVED;
	record(t, flags, div64_u64(t->clock.position.count - due.count, every));

	t->sampler.count = detpmu_next_multiple(due.count, t->clock.position.count, every);
	detpmu_retarget(t);
	return true;
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct detpmu_thread *t = container_of(timer, struct detpmu_thread, sampler.timer);
	ktime_t now = ktime_get();
	ktime_t late = min_t(ktime_t, now - hrtimer_get_expires(timer), NSEC_PER_MSEC);
	/* Leave the thread at least as long as it took to get here. */
	u64 missed = hrtimer_forward(timer, now + late, t->config.sampling.interval_ns) - 1;

	if (!t->park.awaits_exec && !t->park.start_reason && !(current->flags & PF_EXITING)) {
		detpmu_kick(t);
		record(t, 0, missed);
	}
	return HRTIMER_RESTART;
}

void detpmu_sampler_init(struct detpmu_thread *t)
{
	t->sampler.count = DETPMU_FOREVER;
	t->sampler.remaining = t->config.sampling.interval_ns;
	hrtimer_setup(&t->sampler.timer, on_timer, CLOCK_MONOTONIC, TIMER_MODE);
}

/* The caller is the thread, at a position 0. */
void detpmu_sampler_start(struct detpmu_thread *t)
{
	t->sampler.count = t->config.sampling.every ?: DETPMU_FOREVER;
	t->sampler.own_tid = task_pid_vnr(current);
	t->sampler.own_pid = task_tgid_vnr(current);
}

void detpmu_sampler_load(struct detpmu_thread *t)
{
	if (t->config.sampling.interval_ns)
		hrtimer_start(&t->sampler.timer, t->sampler.remaining, TIMER_MODE);
}

/* The timer is this CPU's, so its function is not running. */
void detpmu_sampler_save(struct detpmu_thread *t)
{
	lockdep_assert_irqs_disabled();
	if (!t->config.sampling.interval_ns)
		return;
	t->sampler.remaining = max_t(ktime_t, hrtimer_get_remaining(&t->sampler.timer), 0);
	hrtimer_try_to_cancel(&t->sampler.timer);
}
