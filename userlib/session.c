// SPDX-License-Identifier: MIT
/* Sessions: opening the device and choosing a back end. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"
#include "lease.h"

int detpmu_open_device(void)
{
	int fd = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	/* A node that was made by hand outlives the module. */
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return fail_because(-ENOENT, "the module is not loaded; run \"sudo modprobe detpmu\", or run the program on an emulated machine, with detpmu-lab");
	if (errno == EACCES)
		return fail_because(-EACCES, "no access to /dev/detpmu; join the group detpmu, and log in again");
	return system_result(-errno);
}

int detpmu_get_info(struct detpmu_info *info)
{
	int fd, err;

	if (is_null(info))
		return -EINVAL;
	fd = detpmu_open_device();
	if (fd < 0)
		return fd;
	err = call(fd, DETPMU_GET_INFO, info);
	close(fd);
	return err;
}

static int set_group(struct detpmu_session *session, struct detpmu_group *group)
{
	int err = group ? call(session->fd, DETPMU_SET_GROUP, group) : 0;

	if (group && !err)
		session->group = *group;
	return err;
}

static int calibrate(struct detpmu_session *session, const struct detpmu_info *info,
		     struct detpmu_group *group)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	int err = detpmu_check_locks(session, info);

	if (!err)
		err = detpmu_calibrate(session, info->core_types);
	if (err == -EDOM && (session->flags & DETPMU_CONFIG_UNCHECKED)) {
		session->restricted = false;
		err = 0;
	}
	if (!err)
		err = detpmu_session_profile(session, &profile);
	if (!err && group)
		group->exact &= profile.exact_events;
	return err;
}

static int set_up(struct detpmu_session *session, uint32_t backend, uint32_t clock,
		  struct detpmu_group *group)
{
	struct detpmu_setup setup = { .size = sizeof(setup), .backend = backend, .clock = clock };
	struct detpmu_info info = { .size = sizeof(info) };
	int err;

	session->fd = detpmu_open_device();
	if (session->fd < 0)
		return session->fd;
	session->backend = backend;
	session->clock = clock;
	session->restricted = false;
	if (session->flags & DETPMU_CONFIG_NO_WORKAROUNDS)
		setup.flags = DETPMU_SETUP_NO_WORKAROUNDS;

	err = call(session->fd, DETPMU_SETUP, &setup);
	if (!err)
		err = set_group(session, group);
	if (!err)
		err = call(session->fd, DETPMU_GET_INFO, &info);
	session->state_size = info.state_size;
	if (!err && backend == DETPMU_BACKEND_STEP)
		err = detpmu_calibrate_steps(session);
	else if (!err)
		err = calibrate(session, &info, group);
	if (err)
		close(session->fd);
	return err;
}

static bool has_erratum(const struct detpmu_session *session)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	return !detpmu_session_profile(session, &profile) && profile.checks & DETPMU_DOUBT_ERRATUM;
}

static int set_up_clock(struct detpmu_session *session, uint32_t backend,
			const struct detpmu_config *config)
{
	int err;

	if (config->clock != DETPMU_CLOCK_AUTO)
		return set_up(session, backend, config->clock, config->group);
	err = set_up(session, backend, DETPMU_CLOCK_INSTRUCTIONS, config->group);
	if (!err && has_erratum(session)) {
		close(session->fd);
		err = -EDOM;
	}
	/* The branch clock may need fewer counters. */
	if (err != -EDOM && (err != -EBUSY || backend != DETPMU_BACKEND_SHARED))
		return err;
	err = set_up(session, backend, DETPMU_CLOCK_BRANCHES, config->group);
	return err == -EOPNOTSUPP ? -EDOM : err;
}

static bool only_instructions(const struct detpmu_config *config)
{
	const struct detpmu_group *group = config->group;

	for (uint32_t n = 0; group && n < group->count && n < DETPMU_MAX_EVENTS; n++) {
		if (group->events[n].type != DETPMU_EVENT_INSTRUCTIONS ||
		    config->clock == DETPMU_CLOCK_BRANCHES)
			return false;
	}
	return true;
}

static int set_up_best(struct detpmu_session *session, const struct detpmu_config *config)
{
	int err = set_up_clock(session, DETPMU_BACKEND_DIRECT, config);

	if (err == -EBUSY || err == -ENODEV) {
		int shared = set_up_clock(session, DETPMU_BACKEND_SHARED, config);

		/* Where shared is impossible, what keeps direct out is the thing to tell. */
		err = shared == -ENODEV || shared == -EOPNOTSUPP ? err : shared;
	}
	if ((err != -EBUSY && err != -ENODEV && err != -EDOM && err != -EOPNOTSUPP) ||
	    !only_instructions(config))
		return err;
	session->fallback = err;
	return set_up_clock(session, DETPMU_BACKEND_STEP, config);
}

int detpmu_session_open_config(const struct detpmu_config *config, struct detpmu_session **session)
{
	struct detpmu_session *made;
	int err;

	if (is_null(config) || is_null(session))
		return -EINVAL;
	if (config->size < sizeof(*config))
		return misuse("config->size is too small; give it the structure's sizeof");
	if (config->flags & ~(DETPMU_CONFIG_UNCHECKED | DETPMU_CONFIG_NO_WORKAROUNDS))
		return misuse("config->flags has a bit that is no DETPMU_CONFIG_*");
	made = calloc(1, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->flags = config->flags;

	if (config->backend == DETPMU_BACKEND_AUTO)
		err = set_up_best(made, config);
	else
		err = set_up_clock(made, config->backend, config);
	if (err) {
		free(made);
		if (err == -EDOM)
			detpmu_set_cause(err, "the counters failed calibration; \"detpmu check\" says how they miscount, and the step back end does without them");
		return err;
	}
	*session = made;
	return 0;
}

int detpmu_session_open(uint32_t backend, struct detpmu_session **session)
{
	struct detpmu_config config = { .size = sizeof(config), .backend = backend };

	return detpmu_session_open_config(&config, session);
}

void detpmu_session_close(struct detpmu_session *session)
{
	if (!session)
		return;
	session->closed = true;
	if (session->lessee && session->lessee == getpid())
		return;
	/* A forked child has no such mapping, and may have put another there. */
	if (session->ring && getpid() == session->ring_owner)
		munmap(session->ring, session->ring_size);
	close(session->fd);
	free(session);
}

bool detpmu_lease_begin(struct detpmu_session *session)
{
	pid_t pid = getpid();

	return __atomic_exchange_n(&session->lessee, pid, __ATOMIC_ACQ_REL) != pid;
}

void detpmu_lease_end(struct detpmu_session *session)
{
	__atomic_store_n(&session->lessee, 0, __ATOMIC_RELEASE);
	if (session->closed)
		detpmu_session_close(session);
}

uint32_t detpmu_lease_steps(const struct detpmu_session *session)
{
	return session->ring_flags & DETPMU_SAMPLING_STEPS ? session->ring_capacity : 0;
}

int detpmu_session_fd(const struct detpmu_session *session)
{
	return is_null(session) ? -EINVAL : session->fd;
}

uint32_t detpmu_session_backend(const struct detpmu_session *session)
{
	return is_null(session) ? DETPMU_BACKEND_AUTO : session->backend;
}

uint32_t detpmu_session_clock(const struct detpmu_session *session)
{
	return is_null(session) ? DETPMU_CLOCK_AUTO : session->clock;
}

int detpmu_session_fallback(const struct detpmu_session *session)
{
	return is_null(session) ? -EINVAL : session->fallback;
}

int detpmu_session_profile(const struct detpmu_session *session, struct detpmu_profile *profile)
{
	if (is_null(session) || is_null(profile))
		return -EINVAL;
	return call(session->fd, DETPMU_GET_PROFILE, profile);
}

int detpmu_session_widen(struct detpmu_session *session, uint32_t margin)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	int err = detpmu_session_profile(session, &profile);

	if (err || profile.margin >= margin)
		return err;
	profile.margin = MIN(margin, DETPMU_MAX_LEARNED_MARGIN);
	return call(session->fd, DETPMU_SET_PROFILE, &profile);
}

const struct detpmu_calibration *
detpmu_session_calibration(const struct detpmu_session *session, unsigned int index)
{
	if (is_null(session))
		return NULL;
	return index < session->calibrated ? &session->calibrations[index] : NULL;
}

int detpmu_session_set_exits(struct detpmu_session *session, const struct detpmu_exits *exits)
{
	if (is_null(session) || is_null(exits))
		return -EINVAL;
	return call(session->fd, DETPMU_SET_EXITS, exits);
}

int detpmu_session_settle(struct detpmu_session *session)
{
	return is_null(session) ? -EINVAL : call(session->fd, DETPMU_SETTLE, NULL);
}
