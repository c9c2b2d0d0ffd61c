// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "control.h"
#include "output.h"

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

const char *session_clock_name(uint32_t clock)
{
	static const char *const names[] = {
		[DETPMU_CLOCK_INSTRUCTIONS] = "instructions",
		[DETPMU_CLOCK_BRANCHES] = "branches",
	};

	return clock < ARRAY_SIZE(names) ? names[clock] : NULL;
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

/* The first event that stepping cannot count, or NULL. */
static const char *needing_pmu(const struct detpmu_group *group)
{
	for (size_t i = 0; group && i < group->count; i++) {
		if (group->events[i].type != DETPMU_EVENT_INSTRUCTIONS)
			return detpmu_event_name(group->events[i].type) ?: "raw codes";
	}
	return NULL;
}

static _Noreturn void cannot_open(uint32_t backend, const struct detpmu_group *group, int error)
{
	bool lacks_pmu = error == -EBUSY || error == -ENODEV || error == -EDOM;
	const char *instead = "";
	struct explanation why;
	struct detpmu_info info;

	/* If the device itself is the trouble, this says so. */
	session_get_info(&info);
	why = backend == DETPMU_BACKEND_SHARED ? explain_shared(error) : explain(error);
	if (error == -EDOM && (backend == DETPMU_BACKEND_STEP ||
			       (backend == DETPMU_BACKEND_AUTO && !needing_pmu(group))))
		die("cannot count: even single steps miscount code of known length here; %s",
		    "please report this, with the output of \"detpmu check\"");
	if (backend == DETPMU_BACKEND_AUTO && lacks_pmu && needing_pmu(group))
		die("cannot count \"%s\", only \"instructions\": %s; %s", needing_pmu(group),
		    why.cause, why.fix);
	if (backend == DETPMU_BACKEND_AUTO)
		die("cannot count: %s; %s", why.cause, why.fix);

	if (error == -EBUSY && backend == DETPMU_BACKEND_DIRECT && !info.shared_obstacle)
		instead = " (--backend shared works beside it)";
	else if (lacks_pmu && !needing_pmu(group))
		instead = " (--backend step needs no PMU, but is slow)";
	die("cannot use the %s back end: %s; %s%s", session_backend_name(backend), why.cause,
	    why.fix, instead);
}

struct detpmu_session *session_try(uint32_t backend, uint32_t clock, struct detpmu_group *group)
{
	struct detpmu_config config = {
		.size = sizeof(config),
		.backend = backend,
		.clock = clock,
		.group = group,
	};
	struct detpmu_session *session;
	int error = detpmu_session_open_config(&config, &session);

	if (error == -ENOSPC && group)
		return NULL;
	if (error)
		cannot_open(backend, group, error);
	margins_recall(session);
	return session;
}

struct detpmu_session *session_open(uint32_t backend, uint32_t clock, const struct events *events,
				    const char *fewer)
{
	struct detpmu_group group = { .size = sizeof(group) };
	struct detpmu_session *session;

	if (!events || !events->count)
		return session_try(backend, clock, NULL);

	group.count = MIN(events->count, DETPMU_MAX_EVENTS);
	for (size_t i = 0; i < group.count; i++)
		group.events[i] = events->at[i].spec;
	session = session_try(backend, clock, &group);
	if (session && group.count == events->count)
		return session;

	detpmu_session_close(session);
	for (size_t i = 0; i < events->count; i++) {
		if (i >= group.count)
			message("cannot count \"%s\": a group holds at most %d events; %s",
				events->at[i].name, DETPMU_MAX_EVENTS, fewer);
		else if (group.events[i].status != DETPMU_FITS)
			refusal_explain(&events->at[i], group.events[i].status, backend, fewer);
	}
	exit(STATUS_FAILED);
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

void session_name_text(const struct detpmu_session *session)
{
	report_text("clock ");
	report_text(session_clock_name(detpmu_session_clock(session)));
	report_text(", back end ");
	report_text(session_backend_name(detpmu_session_backend(session)));
}

void session_name_json(const struct detpmu_session *session)
{
	json_string("clock", session_clock_name(detpmu_session_clock(session)));
	json_string("backend", session_backend_name(detpmu_session_backend(session)));
}

void session_since_json(const struct detpmu_session *session, uint64_t since)
{
	if (detpmu_session_clock(session) != DETPMU_CLOCK_INSTRUCTIONS)
		json_count("since", since);
}
