// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdbool.h>

#include "explain.h"
#include "message.h"
#include "session.h"

const char *session_backend_name(uint32_t backend)
{
	static const char *const names[] = {
		[DETPMU_BACKEND_AUTO] = "auto",
		[DETPMU_BACKEND_DIRECT] = "direct",
		[DETPMU_BACKEND_SHARED] = "shared",
		[DETPMU_BACKEND_STEP] = "step",
	};

	return backend < ARRAY_SIZE(names) ? names[backend] : NULL;
}

void session_get_info(struct detpmu_info *info)
{
	int error;

	*info = (struct detpmu_info){ .size = sizeof(*info) };
	error = detpmu_get_info(info);
	if (error) {
		struct explanation why = explain(error);

		die("cannot open " DETPMU_DEVICE ": %s; %s", why.cause, why.fix);
	}
}

struct detpmu_session *session_open(uint32_t backend)
{
	struct detpmu_session *session;
	struct explanation why;
	struct detpmu_info info;
	bool step_would_work;
	int error;

	error = detpmu_session_open(backend, &session);
	if (!error)
		return session;

	/* If the device itself is the trouble, this says so. */
	session_get_info(&info);
	why = explain(error);
	if (backend == DETPMU_BACKEND_AUTO)
		die("cannot count instructions: %s; %s", why.cause, why.fix);

	step_would_work = error == -EBUSY || error == -ENODEV || error == -EDOM;
	die("cannot use the %s back end: %s; %s%s", session_backend_name(backend), why.cause,
	    why.fix, step_would_work ? " (--backend step needs no PMU, but is slow)" : "");
}

void session_announce_fallback(const struct detpmu_session *session)
{
	int error = detpmu_session_fallback(session);
	struct explanation why;

	if (!error)
		return;
	why = explain(error);
	message("using the step back end, which is exact but very slow: %s; %s", why.cause,
		why.fix);
}
