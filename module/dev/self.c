// SPDX-License-Identifier: GPL-2.0
/* The requests of a thread that has no controller, and takes a signal at its own targets. */
#include "dev.h"

static int self_arm(struct detpmu_thread *t, const struct detpmu_arm *arm)
{
	struct detpmu_target target;
	int err;

	err = detpmu_parse_target(t, &target, arm->flags, &arm->target, arm->margin);
	if (err)
		return err;
	if (arm->reserved || !valid_signal(arm->signal))
		return -EINVAL;
	/* This very call is yet to be counted. */
	if (arm->interval > DETPMU_MAX_COUNT ||
	    detpmu_place(&target.at, arm->flags & DETPMU_RUN_RELATIVE, detpmu_after(&t->clock, 1),
			 false))
		return -ERANGE;

	local_irq_disable();
	detpmu_set_target(t, &target);
	t->park.interval = arm->interval;
	t->park.signal = arm->signal;
	local_irq_enable();
	return 0;
}

static int self_counts(struct detpmu_thread *t, struct detpmu_counts *counts)
{
	struct detpmu_clock *clock = &t->clock;

	local_irq_disable();
	detpmu_clock_audit(clock);
	*counts = (struct detpmu_counts) {
		.size = counts->size,
		.doubts = clock->doubts,
		.position = detpmu_export(clock, detpmu_after(clock, 1)),
		.events = detpmu_total(clock, DETPMU_CLOCK_SLOT),
		.traps = detpmu_total(clock, clock->plan->traps),
		.interrupts = t->run.interrupts + t->run.cost.interrupts,
		.steps = t->run.traps + t->run.cost.traps,
	};
	detpmu_values_get(clock, &counts->values, 1);
	local_irq_enable();
	return 0;
}

static int self_pause(struct detpmu_thread *t, bool paused)
{
	local_irq_disable();
	detpmu_values_pause(&t->clock, paused);
	local_irq_enable();
	return 0;
}

long detpmu_self_ioctl(struct detpmu_thread *t, unsigned int cmd, unsigned long arg)
{
	void __user *argp = (void __user *)arg;
	struct detpmu_counts counts;
	struct detpmu_arm arm;

	if (t != this_cpu_read(detpmu_running))
		return -EPERM;
	if (cmd == DETPMU_ARM)
		return COPY_IN(&arm, argp) ?: self_arm(t, &arm);
	if (cmd == DETPMU_PAUSE)
		return arg > 1 ? -EINVAL : self_pause(t, arg);
	return COPY_IN(&counts, argp) ?: self_counts(t, &counts) ?: COPY_OUT(argp, &counts);
}
