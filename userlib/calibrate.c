// SPDX-License-Identifier: MIT
/*
 * Finding out how one core type miscounts, and proving that the correction works.
 *
 * The caller attaches itself and runs known code. Each figure is the difference
 * between a long run and a run of one round, so the code around the loop cancels.
 */
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"
#include "probes.h"

#define ROUNDS		48UL
#define STEPPED_ROUNDS	4UL
/* Enough interrupts to see the skid's range, far enough apart to see all of each. */
#define SKID_SAMPLES	96UL
#define SKID_INTERVAL	16384UL
/* Prime, so that interrupts land on each instruction of a round in turn. */
#define BUSY_INTERVAL	67UL
/* A stop that is surely inside the loop, and how many rounds later the one to compare is. */
#define NEAR_STOP	128UL
#define FAR_ROUNDS	50000UL
#define STOP_TRIES	4

enum mode { FREE, STEPPED, INTERRUPTED, SAMPLED };

struct bench {
	struct detpmu_session *session;
	struct detpmu_thread *thread;
	uint32_t tick;		/* the DETPMU_EVENT_* of the session's clock */
	uint32_t exact_events;	/* of its group: those that have not miscounted */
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

static void note(struct bench *bench, int err)
{
	if (!bench->err && err < 0)
		bench->err = err;
}

static void arm(struct bench *bench, uint32_t flags, uint64_t count, uint64_t interval)
{
	struct detpmu_arm request = {
		.size = sizeof(request),
		.flags = flags | DETPMU_RUN_RELATIVE,
		.target = { .clock = bench->session->clock, .count = count },
		.margin = flags & DETPMU_RUN_MARGIN ? DETPMU_MAX_COUNT : 0,
		.interval = interval,
	};

	note(bench, detpmu_thread_arm(bench->thread, &request));
}

static void enter(struct bench *bench, enum mode mode)
{
	uint64_t interval = mode == SAMPLED ? SKID_INTERVAL : BUSY_INTERVAL;

	if (mode == FREE)
		arm(bench, 0, DETPMU_FOREVER, 0);
	else if (mode == STEPPED)
		arm(bench, DETPMU_RUN_MARGIN, DETPMU_MAX_COUNT / 2, 0);
	else
		arm(bench, DETPMU_RUN_INEXACT, interval, interval);
}

static void bracket(struct bench *bench, const struct probe *probe, unsigned long rounds,
		    struct detpmu_counts counts[2])
{
	int before = detpmu_thread_counts(bench->thread, &counts[0]);

	probe->run(rounds, bench->area, bench->page_size);
	note(bench, detpmu_thread_counts(bench->thread, &counts[1]));
	note(bench, before);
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

static struct reading measure(struct bench *bench, const struct probe *probe, enum mode mode,
			      unsigned long rounds)
{
	struct reading reading = { 0 };

	if (probe->run) {
		add_run(bench, probe, mode, 1, -1, &reading);
		add_run(bench, probe, mode, rounds + 1, 1, &reading);
	}
	return reading;
}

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

/* Long enough for half of the interrupts that show the skid. */
static unsigned long skid_rounds(const struct bench *bench)
{
	return SKID_SAMPLES / 2 * SKID_INTERVAL / detpmu_probes[PROBE_LOOP].events[bench->tick];
}

static void weigh(struct bench *bench, struct detpmu_calibration *result,
		  struct detpmu_profile *profile)
{
	const struct probe *loop = &detpmu_probes[PROBE_LOOP];
	const struct probe *breakpoint = &detpmu_probes[PROBE_BREAKPOINT];
	struct reading reading;

	reading = measure(bench, loop, STEPPED, ROUNDS / 2);
	result->step = addend(&reading, reading.steps);
	profile->trap_weight = bounded(each(reading.excess, reading.traps));

	reading = measure(bench, loop, SAMPLED, skid_rounds(bench));
	reading.excess -= reading.steps * result->step.events;
	reading.traps -= reading.steps * result->step.traps;
	result->interrupt = addend(&reading, reading.interrupts);

	reading = measure(bench, &detpmu_probes[PROBE_FAULT], FREE, ROUNDS);
	result->fault = addend(&reading, ROUNDS);

	reading = measure(bench, &detpmu_probes[PROBE_SYSCALL], FREE, ROUNDS);
	result->syscall = addend(&reading, ROUNDS);
	result->syscall.events += own_tick(bench);
	profile->syscall_weight = weight_of(bench, &reading, profile->trap_weight);

	reading = measure(bench, breakpoint, FREE, ROUNDS);
	if (breakpoint->run)
		profile->breakpoint_weight = weight_of(bench, &reading, profile->trap_weight);
}

static bool passes(struct bench *bench, const struct probe *probe, enum mode mode,
		   unsigned long rounds, struct detpmu_calibration *result)
{
	struct reading reading = measure(bench, probe, mode, rounds);

	for (uint32_t n = 0; n < DETPMU_MAX_EVENTS; n++) {
		if (reading.errors[n] && !(reading.blurred & (1U << n)))
			bench->exact_events &= ~(1U << n);
	}
	if (reading.doubts & DETPMU_DOUBT_LOST)
		result->failed = "keeping the counters";
	else if (mode == SAMPLED && !reading.interrupts)
		result->failed = "overflow interrupt";
	else if (reading.error || reading.doubts)
		result->failed = probe->name;
	result->error = reading.error;
	return !result->failed;
}

/* Run the loop with a target inside it, and return that stop. */
static struct detpmu_state stop_in_loop(struct bench *bench, uint32_t flags, uint64_t count)
{
	arm(bench, flags, count, 0);
	detpmu_probes[PROBE_LOOP].run(FAR_ROUNDS + 2 * NEAR_STOP, NULL, 0);
	return *detpmu_thread_state(bench->thread);
}

/* Sums hide an error that is the same throughout. Stepping and an interrupt must agree. */
static void check_stop(struct bench *bench, struct detpmu_calibration *result)
{
	__typeof__(&stop_in_loop) volatile stop = stop_in_loop;
	uint64_t length = detpmu_probes[PROBE_LOOP].events[bench->tick];
	struct detpmu_state near, far;
	int64_t rounds;

	near = stop(bench, DETPMU_RUN_MARGIN, NEAR_STOP);
	/* Each overshoot makes the margin grow. */
	for (int tries = 0; tries < STOP_TRIES; tries++) {
		far = stop(bench, 0, NEAR_STOP + FAR_ROUNDS * length);
		if (far.reason == DETPMU_EXIT_REACHED && far.position.count != near.position.count)
			break;
	}

	rounds = (int64_t)(near.regs.r[detpmu_probe_counter] - far.regs.r[detpmu_probe_counter]);
	if (far.doubts || far.regs.pc != near.regs.pc || rounds != FAR_ROUNDS) {
		result->failed = "exact stop";
		result->error = ((int64_t)FAR_ROUNDS - rounds) * (int64_t)length;
	}
}

static void verify(struct bench *bench, struct detpmu_calibration *result)
{
	const struct probe *probe = &detpmu_probes[PROBE_LOOP];

	if (!passes(bench, probe, SAMPLED, skid_rounds(bench), result))
		return;
	for (probe = detpmu_probes; probe->name; probe++) {
		if (!passes(bench, probe, FREE, ROUNDS, result) ||
		    !passes(bench, probe, INTERRUPTED, ROUNDS, result) ||
		    !passes(bench, probe, STEPPED, STEPPED_ROUNDS, result))
			return;
	}
	check_stop(bench, result);
}

/* A thread takes the weights that stand when it is made. */
static bool attach(struct bench *bench)
{
	struct detpmu_session *session = bench->session;
	struct detpmu_attach request = { .size = sizeof(request) };

	if (!bench->err)
		note(bench, detpmu_thread_create(session, DETPMU_THREAD_SELF | DETPMU_THREAD_PROBE,
						 &bench->thread));
	if (!bench->err) {
		request.id = bench->thread->id;
		note(bench, call(session->fd, DETPMU_ATTACH, &request));
	}
	return !bench->err;
}

static void detach(struct bench *bench)
{
	detpmu_thread_close(bench->thread);
	bench->thread = NULL;
}

/*
 * The skid was seen in a loop where not every instruction is a branch. In code that is
 * all branches, an interrupt just as late is more ticks late. Allow for that, and a quarter.
 */
static uint32_t densest_margin(const struct bench *bench, uint32_t skid)
{
	const struct probe *loop = &detpmu_probes[PROBE_LOOP];
	uint64_t ticks = (uint64_t)skid * loop->events[DETPMU_EVENT_INSTRUCTIONS] /
			 loop->events[bench->tick];

	return (uint32_t)MIN(ticks + ticks / 4, DETPMU_MAX_LEARNED_MARGIN);
}

/* Change the weights and the core types, and keep the margin that has been learnt. */
static void store(struct bench *bench, struct detpmu_profile profile)
{
	struct detpmu_session *session = bench->session;
	struct detpmu_profile learnt = { .size = sizeof(learnt) };

	note(bench, detpmu_session_profile(session, &learnt));
	profile.margin = MAX(learnt.margin, densest_margin(bench, learnt.max_skid));
	profile.max_skid = learnt.max_skid;
	note(bench, call(session->fd, DETPMU_SET_PROFILE, &profile));
}

int detpmu_calibrate_core(struct detpmu_session *session, struct detpmu_calibration *result)
{
	struct bench bench = {
		.session = session,
		.tick = session->clock == DETPMU_CLOCK_BRANCHES ? (uint32_t)detpmu_probe_tick :
								   DETPMU_EVENT_INSTRUCTIONS,
		.page_size = (unsigned long)sysconf(_SC_PAGESIZE),
	};
	struct detpmu_profile old = { .size = sizeof(old) };
	struct detpmu_profile trial = { .size = sizeof(trial) };

	bench.area_size = (ROUNDS + 2) * bench.page_size;
	bench.area = mmap(NULL, bench.area_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bench.area == MAP_FAILED)
		return -errno;
	note(&bench, detpmu_session_profile(session, &old));

	if (attach(&bench))
		weigh(&bench, result, &trial);
	detach(&bench);

	/* A session has one set of weights: those of the first core type that passes. */
	if (old.core_types)
		trial = old;
	else
		trial.exact_events = session->group.exact;
	bench.exact_events = trial.exact_events;
	trial.core_types |= 1U << result->core_type;
	store(&bench, trial);

	if (attach(&bench))
		verify(&bench, result);
	detach(&bench);

	trial.exact_events = bench.exact_events;
	/* If nothing has passed, an unchecked session does best with these weights. */
	if (result->failed) {
		trial.core_types = old.core_types;
		trial.exact_events = old.exact_events;
	}
	store(&bench, trial);

	munmap(bench.area, bench.area_size);
	return bench.err;
}
