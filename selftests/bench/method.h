/* SPDX-License-Identifier: GPL-2.0 */
/* A way of stopping a workload at exact positions. Any failure ends the process. */
#ifndef BENCH_METHOD_H
#define BENCH_METHOD_H

#include "../lib/workload.h"

#define STOPS		100
#define DISTANCE	100003ULL

struct method {
	const char *name;
	/* Start the workload, and leave it at loop->first. "loop" comes before any other. */
	void (*start)(const char *workload, const struct loop *loop);
	/* Run it to @target and fetch its registers. Returns the traps and interrupts taken. */
	uint64_t (*stop)(uint64_t target, uint64_t margin, struct detpmu_regs *regs);
	void (*end)(void);
};

extern const struct method with_detpmu;
/* Repeats the stops of the last run with_detpmu, whose addresses are its hints. */
extern const struct method with_hints;
/* After its first stop, plans so many at a time. */
extern const struct method with_plans;
extern int stops_in_a_plan;
extern const struct method with_perf_and_ptrace;

/* "direct" or "shared", for the runs that follow. Returns the margin that calibration chooses. */
uint64_t use_backend(const char *name);

#endif /* BENCH_METHOD_H */
