// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD in detpmu: a calibration that has seen no skid at all. The session's margin is
 * held at zero, and hints are dropped, until an interrupt has really come too late.
 */
#include <detpmu.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#define NEXT(function)	((typeof(&(function)))dlsym(RTLD_NEXT, #function))

static int session_fd;
static bool overshot;

static void forget_skid(void)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	if (ioctl(session_fd, DETPMU_GET_PROFILE, &profile))
		abort();
	profile.margin = 0;
	profile.max_skid = 0;
	if (ioctl(session_fd, DETPMU_SET_PROFILE, &profile))
		abort();
}

int detpmu_session_open_config(const struct detpmu_config *config, struct detpmu_session **session)
{
	int err = NEXT(detpmu_session_open_config)(config, session);

	if (err)
		return err;
	session_fd = detpmu_session_fd(*session);
	forget_skid();
	return 0;
}

int detpmu_thread_run(struct detpmu_thread *thread, const struct detpmu_run *run)
{
	const struct detpmu_state *state = detpmu_thread_state(thread);
	struct detpmu_run unhinted = *run;
	int reason;

	if (overshot || (run->flags & DETPMU_RUN_INEXACT))
		return NEXT(detpmu_thread_run)(thread, run);
	unhinted.pc = 0;
	forget_skid();
	reason = NEXT(detpmu_thread_run)(thread, &unhinted);
	overshot = reason > 0 && reason != DETPMU_EXIT_REACHED &&
		   state->position.count > run->target.count;
	return reason;
}
