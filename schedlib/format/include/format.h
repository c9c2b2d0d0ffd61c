/* SPDX-License-Identifier: MIT */
/* What the scheduler needs to know of the format, and all that it does by a schedule's version. */
#ifndef SCHED_FORMAT_H
#define SCHED_FORMAT_H

#include <detpmu-schedule.h>
#include <stdbool.h>

/* What a withheld value is made of until the inputs are read. */
#define SCHEDULE_FILLER		"x"

/* The size of a setting that has only what version 1 does. */
#define SETTING_LEAST_SIZE	offsetof(struct detpmu_setting, version)

/* @setting at its full size, and with its version stated. */
struct detpmu_setting sched_whole_setting(const struct detpmu_setting *setting);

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

/* In version 1, a process's maps and mounts are read as the kernel has them. */
static inline bool sched_pins_proc(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

#endif /* SCHED_FORMAT_H */
