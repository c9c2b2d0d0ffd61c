// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>

#include "raw-events.h"

#ifdef __x86_64__

#include <cpuid.h>

#define LEAF_HYBRID	0x1a
#define HYBRID_ATOM	0x20

const char *const check_module_only_probes[] = { "breakpoint", NULL };

static const uint64_t instructions[] = { 0x00c0, 0 };
static const uint64_t amd_conditional[] = { 0x00d1, 0 };
static const uint64_t amd_far[] = { 0x00c6, 0 };
/*
 * Ice Lake to Arrow Lake, Sandy Bridge to Comet Lake, the Atoms, and from Panther Lake on.
 * Bit 40 is in the second unit mask, which perf drops where there is none.
 */
static const uint64_t intel_conditional[] = { 0x100000011c4, 0x01c4, 0x7ec4, 0x07c4, 0 };
static const uint64_t intel_far[] = { 0x40c4, 0xbfc4, 0x100000000c4, 0 };

/* A hybrid part's E-cores have a PMU of their own. */
static void find_atom(struct check_events *events)
{
	unsigned int eax, ebx, ecx, edx;
	char text[16];
	FILE *file;

	if (!__get_cpuid_count(LEAF_HYBRID, 0, &eax, &ebx, &ecx, &edx) || eax >> 24 != HYBRID_ATOM)
		return;
	file = fopen("/sys/bus/event_source/devices/cpu_atom/type", "re");
	if (!file)
		return;
	if (fgets(text, sizeof(text), file)) {
		events->type = strtoul(text, NULL, 10);
		events->core_type = 1;
	}
	fclose(file);
}

struct check_events check_events(uint32_t clock)
{
	struct check_events events = {
		.type = PERF_TYPE_RAW,
		.ticks = amd_conditional,
		.traps = amd_far,
	};

	if (__builtin_cpu_is("intel")) {
		events.ticks = intel_conditional;
		events.traps = intel_far;
		find_atom(&events);
	}
	if (clock == DETPMU_CLOCK_INSTRUCTIONS)
		events.ticks = instructions;
	return events;
}

#else /* PowerPC */

/* The kernel runs the first in the thread's place, and any interrupt makes the second retry. */
const char *const check_module_only_probes[] = { "marker", "emulated instruction", "atomic", NULL };

static const uint64_t instructions[] = { PERF_COUNT_HW_INSTRUCTIONS, 0 };
static const uint64_t branches[] = { PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0 };
static const uint64_t none[] = { 0 };

struct check_events check_events(uint32_t clock)
{
	return (struct check_events){
		.type = PERF_TYPE_HARDWARE,
		.ticks = clock == DETPMU_CLOCK_INSTRUCTIONS ? instructions : branches,
		.traps = none,
		.freezes = true,
	};
}

#endif
