/* SPDX-License-Identifier: MIT */
/* Known code for calibration. Each architecture has its table in ARCH.S. */
#ifndef DETPMU_PROBES_H
#define DETPMU_PROBES_H

/* Flags. */
#define PROBE_TOUCHES	0x01	/* uses its area */
#define PROBE_SLOW	0x02	/* a round may leave the virtual machine */
#define PROBE_LONG	0x04	/* a round is too long to step, and has nothing new for that */
#define PROBE_X87	0x08	/* may meet DETPMU_DOUBT_ERRATUM */
#define PROBE_FAILS	0x10	/* must meet DETPMU_DOUBT_RETRY */

#ifndef __ASSEMBLER__

#include <linux/detpmu.h>
#include <stdbool.h>
#include <sys/auxv.h>

/**
 * struct probe - a loop whose counts are known
 * @name: what it tries; NULL ends the table
 * @run: go round @rounds times, at least once. @area has @rounds + 1 pages that
 *	are not faulted in. NULL if the architecture has no such instruction.
 * @flags: PROBE_*
 * @hwcap: the bits that it needs in AT_HWCAP
 * @hwcap2: and in AT_HWCAP2
 * @events: what one more round adds to each DETPMU_EVENT_* that can be exact
 */
struct probe {
	const char *name;
	void (*run)(unsigned long rounds, void *area, unsigned long page_size);
	unsigned long flags;
	unsigned long hwcap;
	unsigned long hwcap2;
	unsigned long events[DETPMU_NR_EVENTS];
};

/*
 * The table starts with these. The first five do their thing once a round, and the others are the
 * fastest code on each clock.
 */
enum {
	PROBE_LOOP, PROBE_SYSCALL, PROBE_FAULT, PROBE_BREAKPOINT, PROBE_SCV,
	PROBE_STRAIGHT, PROBE_UNTAKEN,
};

static inline bool probe_runs(const struct probe *probe)
{
	return probe->run && (getauxval(AT_HWCAP) & probe->hwcap) == probe->hwcap &&
	       (getauxval(AT_HWCAP2) & probe->hwcap2) == probe->hwcap2;
}

#pragma GCC visibility push(hidden)
extern const struct probe detpmu_probes[];
/* The index in detpmu_regs.r of the rounds that PROBE_LOOP has left. */
extern const unsigned long detpmu_probe_counter;
/* The DETPMU_EVENT_* that the branch clock ticks on. */
extern const unsigned long detpmu_probe_tick;
#pragma GCC visibility pop

#endif /* __ASSEMBLER__ */
#endif /* DETPMU_PROBES_H */
