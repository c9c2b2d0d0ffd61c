// SPDX-License-Identifier: MIT
/*
 * Counting known code. Each figure is the difference between a long run and a
 * run of one round, so the code around the loop cancels.
 */
#include <sys/mman.h>

#include "bench.h"

/* Prime, so that interrupts land on each instruction of a round in turn. */
#define BUSY_INTERVAL	67UL
/* A period as short as that is stepped there. */
#define SHARED_INTERVAL	263UL

void detpmu_bench_note(struct bench *bench, int err)
{
	if (!bench->err && err < 0)
		bench->err = err;
}

void detpmu_bench_arm(struct bench *bench, uint32_t flags, uint64_t count, uint64_t interval)
{
	struct detpmu_arm request = {
		.size = sizeof(request),
		.flags = flags | DETPMU_RUN_RELATIVE,
		.target = { .clock = bench->session->clock, .count = count },
		.margin = flags & DETPMU_RUN_MARGIN ? DETPMU_MAX_COUNT : 0,
		.interval = interval,
	};

	detpmu_bench_note(bench, detpmu_thread_arm(bench->thread, &request));
}

static void enter(struct bench *bench, enum mode mode)
{
	uint64_t interval = BUSY_INTERVAL;

	if (mode == SAMPLED)
		interval = SAMPLE_INTERVAL;
	else if (bench->session->backend == DETPMU_BACKEND_SHARED)
		interval = SHARED_INTERVAL;

	if (mode == FREE)
		detpmu_bench_arm(bench, 0, DETPMU_FOREVER, 0);
	else if (mode == STEPPED)
		detpmu_bench_arm(bench, DETPMU_RUN_MARGIN, DETPMU_MAX_COUNT / 2, 0);
	else
		detpmu_bench_arm(bench, DETPMU_RUN_INEXACT, interval, interval);
}

static void bracket(struct bench *bench, const struct probe *probe, unsigned long rounds,
		    struct detpmu_counts counts[2])
{
	int before = detpmu_thread_counts(bench->thread, &counts[0]);

	probe->run(rounds, bench->area, bench->page_size);
	detpmu_bench_note(bench, detpmu_thread_counts(bench->thread, &counts[1]));
	detpmu_bench_note(bench, before);
}

static void add_run(struct bench *bench, const struct probe *probe, enum mode mode,
		    unsigned long rounds, int sign, struct reading *sum)
{
	/* Volatile, so that both runs go through the very same instructions. */
	__typeof__(&bracket) volatile run = bracket;
	struct detpmu_counts counts[2] = {
		{ .size = sizeof(*counts) }, { .size = sizeof(*counts) },
	};
	int64_t known = (int64_t)rounds * (int64_t)probe->events[bench->tick];
	const struct detpmu_group *group = &bench->session->group;

	if (probe->flags & PROBE_TOUCHES)
		madvise(bench->area, bench->area_size, MADV_DONTNEED);
	if (mode != FREE)
		enter(bench, mode);
	run(bench, probe, rounds, counts);
	if (mode != FREE)
		enter(bench, FREE);

	sum->error +=
		sign * ((int64_t)(counts[1].position.count - counts[0].position.count) - known);
	sum->excess += sign * ((int64_t)(counts[1].events - counts[0].events) - known);
	sum->traps += sign * (int64_t)(counts[1].traps - counts[0].traps);
	sum->interrupts += sign * (int64_t)(counts[1].interrupts - counts[0].interrupts);
	sum->steps += sign * (int64_t)(counts[1].steps - counts[0].steps);
	sum->doubts |= counts[1].doubts;
	sum->blurred |= ~counts[1].values.exact;

	for (uint32_t n = 0; n < group->count; n++) {
		uint64_t value = counts[1].values.value[n] - counts[0].values.value[n];
		uint32_t type = group->events[n].type;

		if (group->exact & (1U << n))
			sum->errors[n] += sign * (int64_t)(value - rounds * probe->events[type]);
	}
}

struct reading detpmu_bench_measure(struct bench *bench, const struct probe *probe, enum mode mode,
				    unsigned long rounds)
{
	struct reading reading = { 0 };

	if (probe_runs(probe)) {
		add_run(bench, probe, mode, 1, -1, &reading);
		add_run(bench, probe, mode, rounds + 1, 1, &reading);
	}
	return reading;
}

/* Give the session the weights and the checks, and keep the margin that it has learnt. */
void detpmu_bench_store(struct bench *bench)
{
	struct detpmu_profile learnt = { .size = sizeof(learnt) };

	detpmu_bench_note(bench, detpmu_session_profile(bench->session, &learnt));
	bench->profile.margin = learnt.margin;
	bench->profile.max_skid = learnt.max_skid;
	detpmu_bench_note(bench, call(bench->session->fd, DETPMU_SET_PROFILE, &bench->profile));
}

/* Each time as a new thread, with no doubts, and with the profile as it stands. */
bool detpmu_bench_attach(struct bench *bench)
{
	const uint32_t flags = DETPMU_THREAD_SELF | DETPMU_THREAD_PROBE;
	struct detpmu_attach request = { .size = sizeof(request) };
	struct detpmu_session *session = bench->session;

	detpmu_bench_detach(bench);
	detpmu_bench_store(bench);
	if (!bench->err)
		detpmu_bench_note(bench, detpmu_thread_create(session, flags, &bench->thread));
	if (!bench->err) {
		request.id = bench->thread->id;
		detpmu_bench_note(bench, call(session->fd, DETPMU_ATTACH, &request));
	}
	return !bench->err;
}

void detpmu_bench_detach(struct bench *bench)
{
	detpmu_thread_close(bench->thread);
	bench->thread = NULL;
}
