/* SPDX-License-Identifier: MIT */
/* The calling thread, attached to itself to count known code. */
#ifndef DETPMU_BENCH_H
#define DETPMU_BENCH_H

#include "internal.h"
#include "probes.h"

/* The most rounds of a probe that touches its area. */
#define BENCH_ROUNDS	48UL
/* Far enough apart to see all of what each interrupt adds. */
#define SAMPLE_INTERVAL	16384UL

enum mode { FREE, STEPPED, INTERRUPTED, SAMPLED };

struct bench {
	struct detpmu_session *session;
	struct detpmu_thread *thread;
	uint32_t tick;		/* the DETPMU_EVENT_* of the session's clock */
	uint32_t exact_events;	/* of its group: those that have not miscounted */
	struct detpmu_profile profile;	/* for the next attach */
	bool has_erratum;	/* x87 code has miscounted */
	void *area;
	size_t area_size;
	unsigned long page_size;
	int err;		/* the first error; later calls do nothing of use */
};

struct reading {
	int64_t error;		/* of the position */
	int64_t excess;		/* of the uncorrected counter */
	int64_t errors[DETPMU_MAX_EVENTS];	/* of the group's values */
	int64_t traps;
	int64_t interrupts;
	int64_t steps;
	uint32_t doubts;
	uint32_t blurred;	/* the values that the module itself calls inexact */
};

#pragma GCC visibility push(hidden)

/* bench.c */
void detpmu_bench_note(struct bench *bench, int err);
bool detpmu_bench_attach(struct bench *bench);
void detpmu_bench_detach(struct bench *bench);
void detpmu_bench_store(struct bench *bench);
void detpmu_bench_arm(struct bench *bench, uint32_t flags, uint64_t count, uint64_t interval);
struct reading detpmu_bench_measure(struct bench *bench, const struct probe *probe, enum mode mode,
				    unsigned long rounds);

/* skid.c */
uint32_t detpmu_bench_margin(struct bench *bench);
void detpmu_bench_check_stop(struct bench *bench, struct detpmu_calibration *result);

#pragma GCC visibility pop

#endif /* DETPMU_BENCH_H */
