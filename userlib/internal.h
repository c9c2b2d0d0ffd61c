/* SPDX-License-Identifier: MIT */
#ifndef DETPMU_INTERNAL_H
#define DETPMU_INTERNAL_H

#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/ioctl.h>

#include "detpmu.h"
#include "errors.h"

#define MAX_CORE_TYPES	32
#define NR_CLOCKS	2
#define MAX_CPUS	8192

struct cpu_mask {
	cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

struct detpmu_session {
	int fd;
	uint32_t backend;
	uint32_t clock;
	uint32_t flags;		/* DETPMU_CONFIG_* */
	struct detpmu_group group;
	struct detpmu_ring *ring;
	uint32_t ring_size;
	uint32_t ring_flags;
	uint32_t ring_capacity;
	pid_t ring_owner;
	pid_t lessee;		/* the process in which a run has it, or zero */
	bool closed;		/* during that run */
	int fallback;
	uint32_t state_size;
	/* Set if some core type is not calibrated: threads are then kept on @cpus. */
	bool restricted;
	struct cpu_mask cpus;
	unsigned int calibrated;
	struct detpmu_calibration calibrations[NR_CLOCKS * MAX_CORE_TYPES + 1];
};

struct detpmu_thread {
	int fd;
	int child_fd;		/* of a CLONED stop, until it is taken */
	bool at_clone;		/* that stop is collected, and the thread has not run since */
	uint32_t state_size;
	uint32_t clock;
	const struct detpmu_state *state;

	uint64_t queue;		/* the serial number of the one that it has registered with */
	uint32_t queue_id;

	/* For attaching. */
	const struct detpmu_session *session;
	uint32_t id;
	uint32_t flags;
	pid_t creator;
};

#pragma GCC visibility push(hidden)

/* Leave the cause of @error, and return it. The last two can only tell more than the first. */
int detpmu_explain(int fd, unsigned long request, const void *argument, int error);
int detpmu_explain_run(const struct detpmu_thread *thread, const struct detpmu_run *run, int error);
int detpmu_explain_arm(const struct detpmu_thread *thread, const struct detpmu_arm *arm, int error);

/* Calibrate the core type that the caller is on, and add it to the session's profile. */
int detpmu_calibrate_core(struct detpmu_session *session, struct detpmu_calibration *result);

/* The same for each of @core_types. Returns -EDOM if none passes. */
int detpmu_calibrate(struct detpmu_session *session, uint32_t core_types);

/* The same for the step back end, which is alike on every core. */
int detpmu_calibrate_steps(struct detpmu_session *session);

/* Returns -EDOM if the processor speculates past locked instructions, and counts that. */
int detpmu_check_locks(struct detpmu_session *session, const struct detpmu_info *info);

/* Returns a descriptor. */
int detpmu_open_device(void);

/* Keep the caller on calibrated CPUs. Async-signal-safe. */
int detpmu_confine(const struct detpmu_session *session);

#pragma GCC visibility pop

static inline int call(int fd, unsigned long request, const void *argument)
{
	int ret = ioctl(fd, request, argument);

	return ret < 0 ? detpmu_explain(fd, request, argument, -errno) : ret;
}

#endif /* DETPMU_INTERNAL_H */
