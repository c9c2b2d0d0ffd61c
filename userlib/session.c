// SPDX-License-Identifier: MIT
/* Sessions: opening the device and choosing a back end. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

static int open_device(void)
{
	int fd = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	/* A node that was made by hand outlives the module. */
	return errno == ENODEV || errno == ENXIO ? -ENOENT : -errno;
}

int detpmu_get_info(struct detpmu_info *info)
{
	int fd = open_device();
	int err;

	if (fd < 0)
		return fd;
	err = call(fd, DETPMU_GET_INFO, info);
	close(fd);
	return err;
}

static int set_up(struct detpmu_session *session, uint32_t backend)
{
	struct detpmu_setup setup = { .size = sizeof(setup), .backend = backend };
	struct detpmu_info info = { .size = sizeof(info) };
	int err;

	session->fd = open_device();
	if (session->fd < 0)
		return session->fd;
	session->backend = backend;
	session->restricted = false;

	err = call(session->fd, DETPMU_SETUP, &setup);
	if (!err)
		err = call(session->fd, DETPMU_GET_INFO, &info);
	session->state_size = info.state_size;
	if (!err && backend != DETPMU_BACKEND_STEP)
		err = detpmu_calibrate(session, info.core_types);
	if (err)
		close(session->fd);
	return err;
}

static int set_up_best(struct detpmu_session *session)
{
	int err = set_up(session, DETPMU_BACKEND_DIRECT);

	if (err != -EBUSY && err != -ENODEV && err != -EDOM)
		return err;
	session->fallback = err;
	return set_up(session, DETPMU_BACKEND_STEP);
}

int detpmu_session_open(uint32_t backend, struct detpmu_session **session)
{
	struct detpmu_session *made = calloc(1, sizeof(*made));
	int err;

	if (!made)
		return -ENOMEM;
	err = backend == DETPMU_BACKEND_AUTO ? set_up_best(made) : set_up(made, backend);
	if (err) {
		free(made);
		return err;
	}
	*session = made;
	return 0;
}

void detpmu_session_close(struct detpmu_session *session)
{
	if (!session)
		return;
	close(session->fd);
	free(session);
}

int detpmu_session_fd(const struct detpmu_session *session)
{
	return session->fd;
}

uint32_t detpmu_session_backend(const struct detpmu_session *session)
{
	return session->backend;
}

int detpmu_session_fallback(const struct detpmu_session *session)
{
	return session->fallback;
}

int detpmu_session_profile(const struct detpmu_session *session, struct detpmu_profile *profile)
{
	return call(session->fd, DETPMU_GET_PROFILE, profile);
}

const struct detpmu_calibration *
detpmu_session_calibration(const struct detpmu_session *session, unsigned int index)
{
	return index < session->calibrated ? &session->calibrations[index] : NULL;
}
