// SPDX-License-Identifier: MIT
/* The names of exit reasons and doubts. */
#include "internal.h"

const char *detpmu_exit_name(uint32_t reason)
{
	static const char *const names[] = {
		[DETPMU_EXIT_NONE] = "none",
		[DETPMU_EXIT_STARTED] = "started",
		[DETPMU_EXIT_REACHED] = "reached",
		[DETPMU_EXIT_OVERSHOOT] = "overshoot",
		[DETPMU_EXIT_INTERRUPTED] = "interrupted",
		[DETPMU_EXIT_CLONED] = "cloned",
		[DETPMU_EXIT_EXEC] = "exec",
		[DETPMU_EXIT_EXITED] = "exited",
		[DETPMU_EXIT_DETACHED] = "detached",
		[DETPMU_EXIT_SYSCALL] = "syscall",
		[DETPMU_EXIT_RETURNED] = "returned",
		[DETPMU_EXIT_BLOCKED] = "blocked",
		[DETPMU_EXIT_WOKEN] = "woken",
		[DETPMU_EXIT_FAULT] = "fault",
		[DETPMU_EXIT_SIGNAL] = "signal",
		[DETPMU_EXIT_KERNEL] = "kernel",
		[DETPMU_EXIT_WATCH] = "watch",
	};

	return reason < sizeof(names) / sizeof(*names) ? names[reason] : NULL;
}

const char *detpmu_doubt_name(uint32_t doubts)
{
	switch (doubts & -doubts) {
	case DETPMU_DOUBT_UNCALIBRATED:
		return "uncalibrated";
	case DETPMU_DOUBT_MISMATCH:
		return "mismatch";
	case DETPMU_DOUBT_LOST:
		return "lost";
	case DETPMU_DOUBT_UNREADABLE:
		return "unreadable";
	case DETPMU_DOUBT_RETRY:
		return "retry";
	case DETPMU_DOUBT_FAR:
		return "far";
	case DETPMU_DOUBT_ERRATUM:
		return "erratum";
	case DETPMU_DOUBT_DRIFT:
		return "drift";
	default:
		return NULL;
	}
}
