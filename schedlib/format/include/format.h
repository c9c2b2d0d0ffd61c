/* SPDX-License-Identifier: MIT */
/* What the scheduler needs to know of the format, and all that it does by a schedule's version. */
#ifndef SCHED_FORMAT_H
#define SCHED_FORMAT_H

#include <detpmu-schedule.h>
#include <stdbool.h>

#include "input-types.h"

/* What a withheld value is made of until the inputs are read. */
#define SCHEDULE_FILLER		"x"

/* The size of a setting that has only what version 1 does. */
#define SETTING_LEAST_SIZE	offsetof(struct detpmu_setting, version)

/* @setting at its full size, and with its version stated. */
struct detpmu_setting sched_whole_setting(const struct detpmu_setting *setting);

/*
 * The switch that comes @index after the next, if it can be had at once. The note of the last
 * switch that was given is then no longer good.
 */
bool sched_peek_switch(struct detpmu_schedule *schedule, uint32_t index,
		       struct detpmu_switch *change);

/* What is wrong with a caller's @setting, or NULL. */
const char *sched_setting_flaw(const struct detpmu_setting *setting);

/* Whether its header was sound, and whether no switch has been taken from it. */
bool sched_schedule_is_sound(const struct detpmu_schedule *schedule);
bool sched_schedule_is_unread(const struct detpmu_schedule *schedule);

int sched_writer_fd(const struct detpmu_writer *writer);

struct inputs_cursor;

/* Through these pointers, so that only a program that opens or creates inputs needs libzstd. */
struct detpmu_inputs {
	int fd;
	bool whole;

	/* Once created. What has been flushed can be read, whatever becomes of the rest. */
	int (*add)(struct detpmu_inputs *inputs, const struct detpmu_input *record);
	int (*flush)(struct detpmu_inputs *inputs);
	int (*end)(struct detpmu_inputs *inputs);
	void (*release)(struct detpmu_inputs *inputs);

	/* Once opened. Close a cursor even after a failure; the close takes NULL. */
	int (*open_cursor)(const struct detpmu_inputs *inputs, struct inputs_cursor **cursor);
	/* Returns 1 with a record that is good until the next, or 0 after the last. */
	int (*next)(struct inputs_cursor *cursor, struct detpmu_input *record);
	void (*close_cursor)(struct inputs_cursor *cursor);
};

/* As detpmu_inputs_scan(). */
static inline int inputs_scan(const struct detpmu_inputs *inputs, uint32_t type,
			      int (*visit)(void *data, const struct detpmu_input *record),
			      void *data)
{
	struct inputs_cursor *cursor;
	struct detpmu_input record;
	int ret = inputs->open_cursor(inputs, &cursor);

	while (!ret && (ret = inputs->next(cursor, &record)) > 0)
		ret = !type || record.type == type ? visit(data, &record) : 0;
	inputs->close_cursor(cursor);
	return ret;
}

/* In version 1, an address, a named pipe or a terminal always leads outside. */
static inline bool sched_follows_sockets(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, recvmmsg(2) and sendmmsg(2) end with the first message that would block. */
static inline bool sched_splits_batches(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, a file's ctime moves only with its contents. */
static inline bool sched_moves_ctime(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, a file system shows in block sizes, attributes, and the calls that it has. */
static inline bool sched_hides_file_systems(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/*
 * In version 1, the scratch page is mapped at its first use, and moves all later mappings. A replay
 * that has inputs does not use it where its recording did.
 */
static inline bool sched_maps_scratch_first(const struct detpmu_setting *setting)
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

/* In version 1, a waitid(2) that finds nothing, or a call that is made over and over, runs on. */
static inline bool sched_yields_in_polls(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, a process's signal goes to its first thread, or the next to make a caught call. */
static inline bool sched_targets_signals(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, rdrand, mftb and their kin run as they are. */
static inline bool sched_traps_sites(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, a call that has no handler is left to Linux, and ends a turn if it sleeps long. */
static inline bool sched_closes_table(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

/* In version 1, all the threads that wait to take from one pipe, socket or epoll are woken. */
static inline bool sched_wakes_few(const struct detpmu_setting *setting)
{
	return setting->version > 1;
}

#endif /* SCHED_FORMAT_H */
