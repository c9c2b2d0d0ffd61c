// SPDX-License-Identifier: MIT
/* Calibrating the overflow interrupt: how late it comes, and whether it stops where it says. */
#include <stdlib.h>

#include "bench.h"

#define SAMPLES		96
/* Longer than any shortest period, and than the way from the system call to the loop. */
#define DISTANCE	400UL
/* In ticks: how often a wait for the interrupt looks, and how long it lasts at most. */
#define CHUNK		8192UL
#define PATIENCE	DETPMU_MAX_LEARNED_MARGIN
/*
 * Skid is a time, and now and then several times the usual one. No calibration is long enough to
 * see that tail, so the margin is this multiple of the skid that three in four stay within.
 */
#define TAIL		7
#define LEAST_MARGIN	16

#define STOP_ROUNDS	20000UL
#define STOP_TRIES	8

static uint64_t sample_skid(struct bench *bench, const struct probe *probe)
{
	const volatile struct detpmu_state *state = detpmu_thread_state(bench->thread);
	uint64_t before = state->position.count;

	detpmu_bench_arm(bench, DETPMU_RUN_INEXACT, DISTANCE, 0);
	for (uint64_t ticks = 0; ticks < PATIENCE && state->position.count == before;
	     ticks += CHUNK)
		probe->run(CHUNK / probe->events[bench->tick], NULL, 0);
	return state->cost.skid;
}

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* In the code that ticks fastest, since there the same time is the most ticks. */
uint32_t detpmu_bench_margin(struct bench *bench)
{
	int fastest = bench->tick == DETPMU_EVENT_INSTRUCTIONS ? PROBE_STRAIGHT : PROBE_UNTAKEN;
	uint64_t skids[SAMPLES];

	for (int n = 0; n < SAMPLES; n++)
		skids[n] = sample_skid(bench, &detpmu_probes[fastest]);
	qsort(skids, SAMPLES, sizeof(*skids), compare);
	return (uint32_t)skids[SAMPLES * 3 / 4] * TAIL + LEAST_MARGIN;
}

/* Run the loop with a target inside it. Returns that stop, with its count from the start. */
static struct detpmu_state stop_in_loop(struct bench *bench, const struct detpmu_arm *request)
{
	struct detpmu_counts start = { .size = sizeof(start) };
	struct detpmu_state state;

	detpmu_bench_note(bench, detpmu_thread_counts(bench->thread, &start));
	detpmu_bench_note(bench, detpmu_thread_arm(bench->thread, request));
	detpmu_probes[PROBE_LOOP].run(STOP_ROUNDS, NULL, 0);
	state = *detpmu_thread_state(bench->thread);
	state.position.count -= start.position.count;
	detpmu_bench_arm(bench, 0, DETPMU_FOREVER, 0);
	return state;
}

/* Sums hide an error that is the same throughout. Stepping and an interrupt must agree. */
void detpmu_bench_check_stop(struct bench *bench, struct detpmu_calibration *result)
{
	/* Volatile, so that all runs go through the very same instructions. */
	__typeof__(&stop_in_loop) volatile stop = stop_in_loop;
	struct detpmu_arm request = {
		.size = sizeof(request),
		.flags = DETPMU_RUN_RELATIVE | DETPMU_RUN_INEXACT,
		.target = { .clock = bench->session->clock, .count = 4 * DISTANCE },
	};
	uint64_t length = detpmu_probes[PROBE_LOOP].events[bench->tick];
	struct detpmu_state near, far;
	uint64_t ticks, rounds;

	/* A very late interrupt comes after the loop. */
	for (int tries = 0; tries < STOP_TRIES; tries++) {
		far = stop(bench, &request);
		if (far.position.count < STOP_ROUNDS * length)
			break;
	}
	request.flags = DETPMU_RUN_RELATIVE | DETPMU_RUN_MARGIN;
	request.margin = DETPMU_MAX_COUNT;
	request.target.count = DISTANCE / 2;
	near = stop(bench, &request);
	request.target.count += (far.position.count - near.position.count) % length;
	if (request.target.count != DISTANCE / 2)
		near = stop(bench, &request);

	ticks = far.position.count - near.position.count;
	rounds = near.regs.r[detpmu_probe_counter] - far.regs.r[detpmu_probe_counter];
	if (far.doubts || near.doubts || far.regs.pc != near.regs.pc || rounds * length != ticks) {
		result->failed = "exact stop";
		result->error = (int64_t)(ticks - rounds * length);
	}
}
