/* SPDX-License-Identifier: MIT */
/* Known code for calibration. Each architecture has its table in probes-ARCH.S. */
#ifndef DETPMU_PROBES_H
#define DETPMU_PROBES_H

#include <linux/detpmu.h>

/**
 * struct probe - a loop whose counts are known
 * @name: what it tries; NULL ends the table
 * @run: go round @rounds times, at least once. @area has @rounds + 1 pages that
 *	are not faulted in. NULL if the architecture has no such instruction.
 * @events: what one more round adds to each DETPMU_EVENT_* that can be exact
 */
struct probe {
	const char *name;
	void (*run)(unsigned long rounds, void *area, unsigned long page_size);
	unsigned long events[DETPMU_NR_EVENTS];
};

/* The table starts with these, each of which does its thing once a round. */
enum { PROBE_LOOP, PROBE_SYSCALL, PROBE_FAULT, PROBE_BREAKPOINT };

#pragma GCC visibility push(hidden)
extern const struct probe detpmu_probes[];
/* The index in detpmu_regs.r of the rounds that PROBE_LOOP has left. */
extern const unsigned long detpmu_probe_counter;
/* The DETPMU_EVENT_* that the branch clock ticks on. */
extern const unsigned long detpmu_probe_tick;
#pragma GCC visibility pop

#endif /* DETPMU_PROBES_H */
