/* SPDX-License-Identifier: GPL-2.0 */
/* What "detpmu check --no-module" asks perf for, on each architecture. */
#ifndef CHECK_EVENTS_H
#define CHECK_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* The lists are of candidates, the likeliest first, and end with zero. */
struct check_events {
	uint32_t core_type;	/* as the module numbers them */
	uint32_t type;		/* of perf_event_attr */
	const uint64_t *ticks;
	const uint64_t *traps;
	bool freezes;		/* perf stops the counters from an overflow to its interrupt */
};

/* For the CPU that the caller is on. */
struct check_events check_events(uint32_t clock);

/* The probes whose counts are known only under the module. NULL ends the list. */
extern const char *const check_module_only_probes[];

#endif /* CHECK_EVENTS_H */
