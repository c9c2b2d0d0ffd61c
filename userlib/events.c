// SPDX-License-Identifier: MIT
/* The names of events. */
#include <string.h>

#include "internal.h"

#define RAW_DIGITS	16

static const char *const names[DETPMU_NR_EVENTS] = {
	[DETPMU_EVENT_INSTRUCTIONS] = "instructions",
	[DETPMU_EVENT_CYCLES] = "cycles",
	[DETPMU_EVENT_BRANCHES] = "branches",
	[DETPMU_EVENT_BRANCHES_TAKEN] = "branches-taken",
	[DETPMU_EVENT_BRANCHES_CONDITIONAL] = "branches-conditional",
	[DETPMU_EVENT_BRANCH_MISSES] = "branch-misses",
	[DETPMU_EVENT_LOADS] = "loads",
	[DETPMU_EVENT_STORES] = "stores",
	[DETPMU_EVENT_CACHE_MISSES] = "cache-misses",
};

const char *detpmu_event_name(uint32_t type)
{
	return type < DETPMU_NR_EVENTS ? names[type] : NULL;
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if (c >= 'a' && c <= 'f')
		return c - 'a' + 10;
	return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

static int unknown_event(void)
{
	return fail_because(-ENOENT, "no such event; \"detpmu info\" lists the names that there are, and a raw code is written as r01c4");
}

int detpmu_event_parse(const char *name, size_t length, struct detpmu_event *event)
{
	uint64_t code = 0;

	if (is_null(name) || is_null(event))
		return -EINVAL;
	for (uint32_t type = 0; type < DETPMU_NR_EVENTS; type++) {
		if (strlen(names[type]) == length && !memcmp(names[type], name, length)) {
			*event = (struct detpmu_event){ .type = type };
			return 0;
		}
	}

	if (length < 2 || length > 1 + RAW_DIGITS || name[0] != 'r')
		return unknown_event();
	for (size_t i = 1; i < length; i++) {
		int digit = hex_digit(name[i]);

		if (digit < 0)
			return unknown_event();
		code = code << 4 | (uint64_t)digit;
	}
	*event = (struct detpmu_event){ .type = DETPMU_EVENT_RAW, .code = code };
	return 0;
}
