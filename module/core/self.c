// SPDX-License-Identifier: GPL-2.0
/* Threads that have no controller, and take a signal at their own targets. */
#include <linux/math64.h>
#include <linux/sched/signal.h>

#include "core.h"

static bool is_caller(const struct detpmu_thread *t)
{
	return t == this_cpu_read(detpmu_running);
}

int detpmu_self_arm(struct detpmu_thread *t, const void __user *argp)
{
	struct detpmu_target target;
	struct detpmu_arm arm;
	int err;

	if (!is_caller(t))
		return -EPERM;
	err = detpmu_copy_in(&arm, sizeof(arm), argp) ?:
	      detpmu_parse_target(t, &target, arm.flags, &arm.target, arm.margin);
	if (err)
		return err;
	if (arm.reserved || !valid_signal(arm.signal))
		return -EINVAL;
	if (arm.interval > DETPMU_MAX_COUNT)
		return -ERANGE;
	/* This very call is yet to be counted. */
	err = detpmu_place_target(&target, detpmu_after(t, t->clock.position, 1), false);
	if (err)
		return err;

	local_irq_disable();
	detpmu_set_target(t, &target);
	t->interval = arm.interval;
	t->signal = arm.signal;
	local_irq_enable();
	return 0;
}

int detpmu_self_counts(struct detpmu_thread *t, void __user *argp)
{
	struct detpmu_counts counts;
	int err;

	if (!is_caller(t))
		return -EPERM;
	err = detpmu_copy_in(&counts, sizeof(counts), argp);
	if (err)
		return err;

	local_irq_disable();
	detpmu_clock_audit(&t->clock);
	counts = (struct detpmu_counts) {
		.size = counts.size,
		.doubts = t->clock.doubts,
		.position = detpmu_export(t, detpmu_after(t, t->clock.position, 1)),
		.events = detpmu_total(&t->clock, DETPMU_CLOCK_SLOT),
		.traps = detpmu_total(&t->clock, t->clock.recipe.plan.traps),
		.interrupts = t->interrupts + t->cost.interrupts,
		.steps = t->traps + t->cost.traps,
	};
	detpmu_values_get(t, &counts.values, 1);
	local_irq_enable();
	return detpmu_copy_out(argp, &counts, sizeof(counts));
}

int detpmu_self_pause(struct detpmu_thread *t, unsigned long pause)
{
	if (!is_caller(t))
		return -EPERM;
	if (pause > 1)
		return -EINVAL;

	local_irq_disable();
	detpmu_values_pause(t, pause);
	local_irq_enable();
	return 0;
}

/* The first multiple of the interval past the last target that is still ahead. */
static u64 next_count(const struct detpmu_thread *t)
{
	u64 late = t->clock.position.count - t->wanted.at.count;
	u64 count;

	if (!t->interval)
		return DETPMU_FOREVER;
	count = t->wanted.at.count + (div64_u64(late, t->interval) + 1) * t->interval;
	return count > DETPMU_MAX_COUNT ? DETPMU_FOREVER : count;
}

/* In the park, with the stop in t->report. */
void detpmu_self_notify(struct detpmu_thread *t)
{
	struct detpmu_target target = t->wanted;
	struct kernel_siginfo info;

	spin_lock(&t->lock);
	*t->page = t->report;
	detpmu_name_thread(t, t->page);
	spin_unlock(&t->lock);

	if (t->signal) {
		clear_siginfo(&info);
		info.si_signo = t->signal;
		info.si_code = SI_QUEUE;
		info.si_int = t->report.reason;
		send_sig_info(t->signal, &info, current);
	}

	target.at = (struct detpmu_point){ next_count(t) };
	if (!(target.flags & (DETPMU_RUN_MARGIN | DETPMU_RUN_INEXACT)))
		target.margin = atomic_read(&t->session->margin);
	local_irq_disable();
	detpmu_set_target(t, &target);
	local_irq_enable();
}
