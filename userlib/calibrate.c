// SPDX-License-Identifier: MIT
/* Finding out how one core type miscounts, and proving that the correction works. */
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

#define ROUNDS		BENCH_ROUNDS
#define FEW_ROUNDS	4UL
#define INTERRUPTS	16UL
/* A conditional store may fail by itself, but hardly in each of these. */
#define MOST_TRIES	8

/* Rounded to the nearest, since a timer interrupt may have added to @total. */
static int32_t each(int64_t total, int64_t count)
{
	if (count <= 0)
		return 0;
	return (int32_t)((total + (total < 0 ? -count : count) / 2) / count);
}

static struct detpmu_addend addend(const struct reading *reading, int64_t count)
{
	return (struct detpmu_addend){ each(reading->excess, count), each(reading->traps, count) };
}

static int32_t bounded(int32_t weight)
{
	return weight < -DETPMU_MAX_WEIGHT || weight > DETPMU_MAX_WEIGHT ? 0 : weight;
}

/* What the one special instruction in each round should add to the clock. */
static int32_t own_tick(const struct bench *bench)
{
	return bench->tick == DETPMU_EVENT_INSTRUCTIONS;
}

/* And what the compensated count does gain for it. */
static int32_t weight_of(const struct bench *bench, const struct reading *reading,
			 int32_t trap_weight)
{
	return bounded(own_tick(bench) +
		       each(reading->excess - trap_weight * reading->traps, ROUNDS));
}

static unsigned long sampled_rounds(const struct bench *bench)
{
	return INTERRUPTS * SAMPLE_INTERVAL / detpmu_probes[PROBE_LOOP].events[bench->tick];
}

static void weigh(struct bench *bench, struct detpmu_calibration *result)
{
	const struct probe *loop = &detpmu_probes[PROBE_LOOP];
	const struct probe *breakpoint = &detpmu_probes[PROBE_BREAKPOINT];
	const struct probe *scv = &detpmu_probes[PROBE_SCV];
	struct detpmu_profile *profile = &bench->profile;
	struct reading reading;

	reading = detpmu_bench_measure(bench, loop, STEPPED, ROUNDS / 2);
	result->step = addend(&reading, reading.steps);
	profile->trap_weight = bounded(each(reading.excess, reading.traps));

	reading = detpmu_bench_measure(bench, loop, SAMPLED, sampled_rounds(bench));
	reading.excess -= reading.steps * result->step.events;
	reading.traps -= reading.steps * result->step.traps;
	result->interrupt = addend(&reading, reading.interrupts);

	reading = detpmu_bench_measure(bench, &detpmu_probes[PROBE_FAULT], FREE, ROUNDS);
	result->fault = addend(&reading, ROUNDS);

	reading = detpmu_bench_measure(bench, &detpmu_probes[PROBE_SYSCALL], FREE, ROUNDS);
	result->syscall = addend(&reading, ROUNDS);
	result->syscall.events += own_tick(bench);
	profile->syscall_weight = weight_of(bench, &reading, profile->trap_weight);

	reading = detpmu_bench_measure(bench, breakpoint, FREE, ROUNDS);
	if (probe_runs(breakpoint))
		profile->breakpoint_weight = weight_of(bench, &reading, profile->trap_weight);

	reading = detpmu_bench_measure(bench, scv, FREE, ROUNDS);
	if (probe_runs(scv))
		profile->scv_weight = bounded(weight_of(bench, &reading, profile->trap_weight) -
					      profile->syscall_weight);
}

/*
 * Returns the doubts that speak against the counters. A cross-check that complains of a right
 * count is of no use on this machine, and is switched off: a hypervisor's exits can do that.
 */
static uint32_t judge_doubts(struct bench *bench, const struct probe *probe,
			     const struct reading *reading)
{
	uint32_t doubts = reading->doubts;

	if (probe->flags & PROBE_X87)
		doubts &= ~DETPMU_DOUBT_ERRATUM;
	if (probe->flags & PROBE_FAILS && bench->session->backend != DETPMU_BACKEND_STEP)
		doubts ^= DETPMU_DOUBT_RETRY;
	if (reading->error)
		return doubts;
	bench->profile.checks &= ~(doubts & (DETPMU_DOUBT_FAR | DETPMU_DOUBT_DRIFT));
	return doubts & ~(DETPMU_DOUBT_FAR | DETPMU_DOUBT_DRIFT);
}

static bool passes(struct bench *bench, const struct probe *probe, enum mode mode,
		   unsigned long rounds, struct detpmu_calibration *result)
{
	struct reading reading;
	uint32_t doubts;
	int tries = 0;

	do {
		reading = detpmu_bench_measure(bench, probe, mode, rounds);
		doubts = probe_runs(probe) ? judge_doubts(bench, probe, &reading) : 0;
		if ((reading.doubts || reading.blurred & bench->exact_events) &&
		    !detpmu_bench_attach(bench))
			return false;
	} while (doubts == DETPMU_DOUBT_RETRY && ++tries < MOST_TRIES);

	for (uint32_t n = 0; n < DETPMU_MAX_EVENTS; n++) {
		if (reading.errors[n] && !(reading.blurred & (1U << n)))
			bench->exact_events &= ~(1U << n);
	}
	/* The module has told of this miscount, and will tell any program that meets it. */
	if (reading.error && reading.doubts & DETPMU_DOUBT_ERRATUM && !doubts) {
		bench->has_erratum = true;
		return true;
	}
	if (doubts & DETPMU_DOUBT_LOST)
		result->failed = "keeping the counters";
	else if (mode == SAMPLED && !reading.interrupts)
		result->failed = "overflow interrupt";
	else if (reading.error || doubts)
		result->failed = probe->name;
	result->error = reading.error;
	return !result->failed;
}

static void verify_steps(struct bench *bench, struct detpmu_calibration *result)
{
	for (const struct probe *probe = detpmu_probes; probe->name; probe++) {
		if (!(probe->flags & PROBE_LONG) && !passes(bench, probe, FREE, 1, result))
			return;
	}
}

static void verify(struct bench *bench, struct detpmu_calibration *result)
{
	const struct probe *probe = &detpmu_probes[PROBE_LOOP];

	if (!passes(bench, probe, SAMPLED, sampled_rounds(bench), result))
		return;
	for (; probe->name; probe++) {
		unsigned long rounds = probe->flags & PROBE_SLOW ? FEW_ROUNDS : ROUNDS;

		if (!passes(bench, probe, FREE, rounds, result) ||
		    !passes(bench, probe, INTERRUPTED, rounds, result) ||
		    (!(probe->flags & PROBE_LONG) && !passes(bench, probe, STEPPED, 1, result)))
			return;
	}
	detpmu_bench_check_stop(bench, result);
}

static void calibrate_pmu(struct bench *bench, struct detpmu_calibration *result)
{
	struct detpmu_profile *profile = &bench->profile, old = *profile;
	uint32_t margin = 0;

	if (detpmu_bench_attach(bench))
		weigh(bench, result);

	/* A session has one set of weights: those of the first core type that passes. */
	if (old.core_types) {
		*profile = old;
	} else {
		profile->exact_events = bench->session->group.exact;
		profile->checks = DETPMU_DOUBT_OPTIONAL;
	}
	bench->exact_events = profile->exact_events;
	profile->core_types |= 1U << result->core_type;

	if (detpmu_bench_attach(bench))
		verify(bench, result);
	if (!bench->err && (!result->failed || bench->session->flags & DETPMU_CONFIG_UNCHECKED))
		margin = detpmu_bench_margin(bench);

	profile->exact_events = bench->exact_events;
	if (!bench->has_erratum)
		profile->checks &= ~DETPMU_DOUBT_ERRATUM;
	/* If nothing has passed, an unchecked session does best with these weights. */
	if (result->failed) {
		profile->core_types = old.core_types;
		profile->exact_events = old.exact_events;
		profile->checks = old.checks;
	}
	detpmu_bench_store(bench);
	detpmu_bench_note(bench, detpmu_session_widen(bench->session, margin));
}

int detpmu_calibrate_core(struct detpmu_session *session, struct detpmu_calibration *result)
{
	struct bench bench = {
		.session = session,
		.tick = session->clock == DETPMU_CLOCK_BRANCHES ? (uint32_t)detpmu_probe_tick :
								   DETPMU_EVENT_INSTRUCTIONS,
		.profile.size = sizeof(bench.profile),
		.page_size = (unsigned long)sysconf(_SC_PAGESIZE),
	};

	bench.area_size = (ROUNDS + 2) * bench.page_size;
	bench.area = mmap(NULL, bench.area_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bench.area == MAP_FAILED)
		return -errno;
	detpmu_bench_note(&bench, detpmu_session_profile(session, &bench.profile));

	if (session->backend != DETPMU_BACKEND_STEP)
		calibrate_pmu(&bench, result);
	else if (detpmu_bench_attach(&bench))
		verify_steps(&bench, result);
	detpmu_bench_detach(&bench);

	munmap(bench.area, bench.area_size);
	return bench.err;
}
