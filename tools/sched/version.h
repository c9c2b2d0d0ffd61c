/* SPDX-License-Identifier: MIT */
/* All that the scheduler does in one way or another by the version of a schedule. */
#ifndef SCHED_VERSION_H
#define SCHED_VERSION_H

#include <detpmu-schedule.h>
#include <stdbool.h>

/* In version 1, an address, a named pipe or a terminal always leads outside. */
static inline bool sched_follows_sockets(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, a directory that the run has changed is listed in the file system's order. */
static inline bool sched_sorts_directories(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

#endif /* SCHED_VERSION_H */
