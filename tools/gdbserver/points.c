// SPDX-License-Identifier: GPL-2.0
/* The lists of breakpoints and watchpoints. A hardware breakpoint is one like any other. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "internal.h"

/* With no watchpoint for reads alone, gdb tells those from writes by the value. */
enum { SOFTWARE, HARDWARE, WRITES, READS, ACCESSES };

struct point {
	uint64_t type, address, length;
};

static bool parse(const char *text, struct point *point)
{
	return scan_field(&text, &point->type, ',') && scan_field(&text, &point->address, ',') &&
	       scan_field(&text, &point->length, '\0');
}

static struct breakpoint *find_breakpoint(uint64_t address)
{
	for (size_t i = 0; i < shared->nr_breakpoints; i++) {
		if (shared->breakpoints[i].address == address)
			return &shared->breakpoints[i];
	}
	return NULL;
}

static struct watchpoint *find_watchpoint(const struct point *point)
{
	for (size_t i = 0; i < shared->nr_watchpoints; i++) {
		struct watchpoint *watch = &shared->watchpoints[i];

		if (watch->address == point->address && watch->length == point->length &&
		    watch->reads == (point->type == ACCESSES))
			return watch;
	}
	return NULL;
}

/* gdb sets all of them again at each resume, so the code is read only if a scan needs it. */
void points_read_code(void)
{
	static struct packet reply;

	for (size_t i = 0; i < shared->nr_breakpoints; i++) {
		struct breakpoint *breakpoint = &shared->breakpoints[i];
		const char *text = reply.text;
		char request[64];

		snprintf(request, sizeof(request), "m%" PRIx64 ",%zx", breakpoint->address,
			 sizeof(breakpoint->code));
		timeline_ask(0, request, &reply);
		breakpoint->code = 0;
		if (!(reply.length % 2))
			scan_bytes(&text, &breakpoint->code, reply.length / 2);
	}
}

int points_insert(const char *text, struct packet *reply)
{
	struct point point;

	if (!parse(text, &point))
		return -EINVAL;
	if (point.type == READS || point.type > ACCESSES)
		return 0;
	if (point.type <= HARDWARE && !find_breakpoint(point.address)) {
		if (shared->nr_breakpoints == MAX_BREAKPOINTS)
			return -ENOSPC;
		shared->breakpoints[shared->nr_breakpoints++].address = point.address;
	} else if (point.type > HARDWARE && !find_watchpoint(&point)) {
		if (!point.length || point.address > (uint64_t)LONG_MAX * 2 - MAX_WATCHED)
			return -EINVAL;
		if (shared->nr_watchpoints == MAX_WATCHPOINTS || point.length > MAX_WATCHED)
			return -ENOSPC;
		shared->watchpoints[shared->nr_watchpoints++] =
			(struct watchpoint){ point.address, point.length, point.type == ACCESSES };
	}
	packet_printf(reply, "OK");
	return 0;
}

int points_remove(const char *text, struct packet *reply)
{
	struct breakpoint *breakpoint;
	struct watchpoint *watch;
	struct point point;

	if (!parse(text, &point))
		return -EINVAL;
	if (point.type == READS || point.type > ACCESSES)
		return 0;
	breakpoint = point.type <= HARDWARE ? find_breakpoint(point.address) : NULL;
	watch = point.type > HARDWARE ? find_watchpoint(&point) : NULL;
	if (breakpoint)
		*breakpoint = shared->breakpoints[--shared->nr_breakpoints];
	if (watch)
		*watch = shared->watchpoints[--shared->nr_watchpoints];
	packet_printf(reply, "OK");
	return 0;
}
