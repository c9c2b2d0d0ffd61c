// SPDX-License-Identifier: GPL-2.0
/* From what user space asks of a thread to a command that it can follow. */
#include "internal.h"

int detpmu_parse_target(struct detpmu_thread *t, struct detpmu_target *target, u32 flags,
			const struct detpmu_position *position, u64 margin)
{
	u32 known = DETPMU_TARGET_FLAGS | (detpmu_is_self(t) ? 0 : DETPMU_RUN_TRACE);

	if ((flags & ~known) || position->clock != t->config.plan.clock ||
	    position->reserved || (position->since && !t->clock.on_branches) ||
	    (margin && !(flags & DETPMU_RUN_MARGIN)))
		return -EINVAL;
	if ((position->count > DETPMU_MAX_COUNT && position->count != DETPMU_FOREVER) ||
	    position->since > DETPMU_MAX_COUNT)
		return -ERANGE;
	if ((flags & DETPMU_RUN_TRACE) && !(t->config.sampling.flags & DETPMU_SAMPLING_STEPS))
		return -ENXIO;

	*target = (struct detpmu_target){ { position->count, position->since }, .flags = flags };
	if (flags & DETPMU_RUN_INEXACT)
		target->margin = 0;
	else if (flags & DETPMU_RUN_MARGIN)
		target->margin = margin;
	else
		target->margin = atomic_read(&t->session->margin.ticks);
	return 0;
}

/* A hit is placed by the counter alone, and only an instruction counter can do that. */
void detpmu_parse_hint(const struct detpmu_thread *t, struct detpmu_target *target, u64 pc)
{
	if (t->clock.pmu->counts && !t->clock.on_branches &&
	    !(target->flags & (DETPMU_RUN_INEXACT | DETPMU_RUN_TRACE)) &&
	    target->at.count != DETPMU_FOREVER && detpmu_arch_is_user_pc(pc))
		target->pc = pc;
}

/* Whether the thread waits for a command. */
int detpmu_check_stopped(const struct detpmu_thread *t)
{
	lockdep_assert_held(&t->ctl.lock);
	if (t->ctl.phase == DETPMU_FINISHED || t->ctl.detached)
		return -ESRCH;
	return t->ctl.phase == DETPMU_COLLECTED ? 0 : -EBUSY;
}

/* Whether @command suits the stop at which the thread stands. Completes it. */
int detpmu_place_command(const struct detpmu_thread *t, struct detpmu_command *command)
{
	const struct detpmu_state *stop = &t->ctl.report;
	struct detpmu_point here = { stop->position.count, stop->position.since };
	bool parked = stop->flags & DETPMU_STATE_PARKED;

	lockdep_assert_held(&t->ctl.lock);
	if (command->detour) {
		if (!parked || t->ctl.at_restart)
			return -EBUSY;
		if (!t->ctl.at_call && !command->call.address)
			return -EINVAL;
		command->call.address = command->call.address ?: stop->regs.pc;
		return stop->flags & DETPMU_STATE_FOREIGN ? -EOPNOTSUPP : 0;
	}
	if (command->skip && !(parked && (t->ctl.at_call || t->ctl.at_fault)))
		return -EINVAL;
	if (command->retry && (command->skip || !parked || !t->ctl.at_fault))
		return -EINVAL;
	if (command->target.flags & DETPMU_RUN_STEP) {
		if (here.since == DETPMU_SINCE_UNKNOWN)
			here.since = DETPMU_SINCE_STEPPED;
		command->target.at.count = here.count + !t->clock.on_branches;
		command->target.at.since = here.since + t->clock.on_branches;
		return 0;
	}
	/* A thread that is not parked has a system call to finish. */
	return detpmu_place(&command->target.at, command->target.flags & DETPMU_RUN_RELATIVE, here,
			    !parked || t->ctl.at_call || command->skip);
}
