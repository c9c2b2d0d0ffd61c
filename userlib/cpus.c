// SPDX-License-Identifier: MIT
/* Calibrating each core type, and keeping threads on those that passed. */
#include <signal.h>
#include <unistd.h>

#include "internal.h"

static int get_affinity(struct cpu_mask *mask)
{
	return sched_getaffinity(0, sizeof(*mask), mask->sets) ? -errno : 0;
}

static int set_affinity(const struct cpu_mask *mask)
{
	return sched_setaffinity(0, sizeof(*mask), mask->sets) ? -errno : 0;
}

static void find_cpus(const struct detpmu_session *session, uint32_t type, struct cpu_mask *mask)
{
	long count = sysconf(_SC_NPROCESSORS_CONF);
	struct detpmu_cpu cpu = { .size = sizeof(cpu) };

	CPU_ZERO_S(sizeof(*mask), mask->sets);
	for (long n = 0; n < count && n < MAX_CPUS; n++) {
		cpu.cpu = (uint32_t)n;
		if (!call(session->fd, DETPMU_GET_CPU, &cpu) && cpu.core_type == type)
			CPU_SET_S(cpu.cpu, sizeof(*mask), mask->sets);
	}
}

/* Returns 1 if the type passed, 0 if it failed or the caller may not run on it. */
static int calibrate_type(struct detpmu_session *session, uint32_t type, bool only_type)
{
	struct detpmu_calibration *result = &session->calibrations[session->calibrated];
	struct cpu_mask mask;
	int err;

	if (!only_type) {
		find_cpus(session, type, &mask);
		if (set_affinity(&mask))
			return 0;
	}
	*result = (struct detpmu_calibration){ .core_type = type, .clock = session->clock };
	err = detpmu_calibrate_core(session, result);
	if (err)
		return err;
	session->calibrated++;
	if (result->failed)
		return 0;
	if (!only_type)
		CPU_OR_S(sizeof(mask), session->cpus.sets, session->cpus.sets, mask.sets);
	return 1;
}

static int calibrate_types(struct detpmu_session *session, uint32_t core_types)
{
	bool any = false;

	CPU_ZERO_S(sizeof(session->cpus), session->cpus.sets);
	for (uint32_t type = 0; type < MAX_CORE_TYPES; type++) {
		int passed;

		if (!(core_types & (1U << type)))
			continue;
		passed = calibrate_type(session, type, core_types == 1U << type);
		if (passed < 0)
			return passed;
		any |= passed;
		session->restricted |= !passed;
	}
	return any ? 0 : -EDOM;
}

/* A handler's instructions would be counted with the known code. */
static void block_signals(sigset_t *old)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, old);
}

int detpmu_calibrate(struct detpmu_session *session, uint32_t core_types)
{
	bool moves = core_types & (core_types - 1);
	struct cpu_mask affinity;
	sigset_t old;
	int err;

	err = moves ? get_affinity(&affinity) : 0;
	if (err)
		return err;
	block_signals(&old);
	err = calibrate_types(session, core_types);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (moves)
		set_affinity(&affinity);
	return err;
}

int detpmu_calibrate_steps(struct detpmu_session *session)
{
	struct detpmu_calibration result = { .clock = session->clock };
	sigset_t old;
	int err;

	block_signals(&old);
	err = detpmu_calibrate_core(session, &result);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	/* A thread that is under control cannot count itself, but may step others. */
	if (err || !result.failed)
		return err == -EEXIST ? 0 : err;
	session->calibrations[session->calibrated++] = result;
	return -EDOM;
}

int detpmu_confine(const struct detpmu_session *session)
{
	struct cpu_mask mask;
	int err;

	if (!session->restricted)
		return 0;
	err = get_affinity(&mask);
	if (err)
		return err;
	CPU_AND_S(sizeof(mask), mask.sets, mask.sets, session->cpus.sets);
	return set_affinity(CPU_COUNT_S(sizeof(mask), mask.sets) ? &mask : &session->cpus);
}
