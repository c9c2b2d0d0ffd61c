/* SPDX-License-Identifier: MIT */
/* The margin that every command suggests after an overshoot. */
#ifndef SCHED_MARGIN_H
#define SCHED_MARGIN_H

#include <detpmu.h>
#include <sys/param.h>

/* The tail of the skid is long, and a run that @needed so much may have seen little of it. */
static inline uint64_t safer_margin(const struct detpmu_session *session, uint64_t needed)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	if (detpmu_session_profile(session, &profile))
		return 2 * needed;
	return MAX(2 * needed, profile.margin);
}

#endif /* SCHED_MARGIN_H */
