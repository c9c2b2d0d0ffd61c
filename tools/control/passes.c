// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "control.h"
#include "util.h"

/*
 * Stepping counts instructions exactly where the PMU does not, but nothing else.
 * For other events any clock that passes will do.
 */
static uint32_t clock_for(const struct events *events, const struct pass *pass)
{
	for (size_t i = 0; i < pass->count; i++) {
		if (events->at[pass->event[i]].spec.type != DETPMU_EVENT_INSTRUCTIONS)
			return DETPMU_CLOCK_AUTO;
	}
	return DETPMU_CLOCK_INSTRUCTIONS;
}

static bool lacks_only_room(uint32_t status)
{
	return status == DETPMU_REFUSED_FULL || status == DETPMU_REFUSED_HELD;
}

/* Open a session for as many of the pass's events as fit, and drop the others from it. */
static void open_pass(struct pass *pass, const struct events *events, uint32_t backend)
{
	for (;;) {
		struct detpmu_group group = { .size = sizeof(group), .count = pass->count };
		bool hopeless = false;
		size_t kept = 0;

		for (size_t i = 0; i < group.count; i++)
			group.events[i] = events->at[pass->event[i]].spec;
		pass->session = session_try(backend, clock_for(events, pass), &group);
		if (pass->session)
			return;

		for (size_t i = 0; i < group.count; i++) {
			uint32_t status = group.events[i].status;

			if (status == DETPMU_FITS) {
				pass->event[kept++] = pass->event[i];
			} else if (!i || !lacks_only_room(status)) {
				/* The first had the PMU to itself, so no pass can hold it. */
				refusal_explain(&events->at[pass->event[i]], status, backend,
						"leave it out");
				hopeless = true;
			}
		}
		if (hopeless)
			exit(STATUS_FAILED);
		if (kept == pass->count)
			die("the module refused a group without saying which event");
		pass->count = kept;
	}
}

static void plan_one(struct pass *pass, const struct events *events, uint32_t backend)
{
	for (; pass->count < events->count && pass->count < DETPMU_MAX_EVENTS; pass->count++)
		pass->event[pass->count] = pass->count;
	pass->session = session_open(backend, clock_for(events, pass), events,
				     "add --passes to run the program once per group");
}

size_t passes_plan(struct pass *passes, const struct events *events, uint32_t backend,
		   bool several)
{
	size_t count = 0;
	bool *placed;

	if (!several) {
		plan_one(passes, events, backend);
		return 1;
	}

	placed = allocated(calloc(events->count, sizeof(*placed)));
	for (size_t left = events->count; left; left -= passes[count++].count) {
		struct pass *pass = &passes[count];

		for (size_t i = 0; i < events->count && pass->count < DETPMU_MAX_EVENTS; i++) {
			if (!placed[i])
				pass->event[pass->count++] = i;
		}
		open_pass(pass, events, backend);
		for (size_t i = 0; i < pass->count; i++)
			placed[pass->event[i]] = true;
	}
	free(placed);
	return count;
}
