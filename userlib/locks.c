// SPDX-License-Identifier: MIT
/*
 * Zen speculates past locked instructions, and keeps their counts when it rolls back. The module
 * switches that off, but in a guest it cannot. The miscount is too rare for any probe to show, so
 * this counts the speculation itself.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define SPECULATED_LOCKS	0x0825
#define LOCKS			16

/* Returns 1 if the event moves. It has a session of its own, whose clock takes one counter. */
static int speculates(struct detpmu_session *probe, uint32_t backend)
{
	struct detpmu_setup setup = { sizeof(setup), 0, backend, DETPMU_CLOCK_BRANCHES };
	struct detpmu_group group = {
		.size = sizeof(group),
		.count = 1,
		.events = { { .type = DETPMU_EVENT_RAW, .code = SPECULATED_LOCKS } },
	};
	struct detpmu_counts counts = { .size = sizeof(counts) };
	struct detpmu_thread *thread = NULL;
	static int word;
	int err;

	err = call(probe->fd, DETPMU_SETUP, &setup) ?: call(probe->fd, DETPMU_SET_GROUP, &group) ?:
	      detpmu_thread_create(probe, DETPMU_THREAD_SELF, &thread) ?:
	      detpmu_thread_attach(thread);
	for (int n = 0; n < LOCKS; n++)
		__atomic_fetch_add(&word, 1, __ATOMIC_SEQ_CST);
	err = err ?: detpmu_thread_counts(thread, &counts);
	detpmu_thread_close(thread);
	return err == -ENOSPC ? -EBUSY : err ?: counts.values.value[0] != 0;
}

int detpmu_check_locks(struct detpmu_session *session, const struct detpmu_info *info)
{
	struct detpmu_session *probe;
	int ret;

	/* Of AMD's processors, Zen alone has the branch clock. */
	if (strcmp(info->pmu, "amd") != 0 || !(info->clocks & 1U << DETPMU_CLOCK_BRANCHES) ||
	    session->flags & DETPMU_CONFIG_NO_WORKAROUNDS)
		return 0;
	probe = calloc(1, sizeof(*probe));
	if (!probe)
		return -ENOMEM;
	probe->state_size = info->state_size;
	probe->fd = detpmu_open_device();
	ret = probe->fd < 0 ? probe->fd : speculates(probe, session->backend);
	detpmu_session_close(probe);
	if (ret <= 0)
		return ret;
	session->calibrations[session->calibrated++] = (struct detpmu_calibration){
		.clock = session->clock,
		.failed = "lock speculation",
	};
	return -EDOM;
}
