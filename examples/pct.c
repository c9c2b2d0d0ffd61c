// SPDX-License-Identifier: MIT
/*
 * A search strategy of one's own: probabilistic concurrency testing. Threads run by random
 * priorities, and at DEPTH - 1 points the one that is running drops to the lowest. The points are
 * drawn from the accesses that conflict in the first run, which is traced.
 *
 *	cc -shared -fPIC -o pct.so pct.c
 *	detpmu explore --policy ./pct.so[:DEPTH] -- PROGRAM [ARGUMENT...]
 */
#include <detpmu-strategy.h>
#include <err.h>
#include <stdlib.h>

#define MAX_ACCESSES	8192
#define MAX_DEPTH	16
#define MAX_THREADS	256	/* beyond that, some share a priority */

/* What the first run has shown. */
static struct detpmu_access accesses[MAX_ACCESSES];
static const struct detpmu_access *points[MAX_ACCESSES];
static size_t nr_accesses, nr_points;
static bool has_traced;

struct run {
	int64_t priorities[MAX_THREADS];
	int64_t lowest;
	const struct detpmu_access *changes[MAX_DEPTH];		/* up to a NULL */
};

static void *begin(const struct detpmu_trial *trial)
{
	static struct run run;
	uint64_t seed = trial->seed;
	char *end = "";
	unsigned long depth = *trial->argument ? strtoul(trial->argument, &end, 10) : 2;

	if (*end || !depth || depth > MAX_DEPTH)
		errx(125, "pct.so: the depth must be from 1 to %d", MAX_DEPTH);
	run = (struct run){ 0 };
	for (size_t i = 0; i < MAX_THREADS; i++)
		run.priorities[i] = (int64_t)detpmu_draw(&seed, INT64_MAX);
	for (size_t i = 0; nr_points && i < depth - 1; i++)
		run.changes[i] = points[detpmu_draw(&seed, nr_points)];
	return &run;
}

static int64_t *priority(struct run *run, uint32_t thread)
{
	return &run->priorities[thread % MAX_THREADS];
}

static uint32_t highest(struct run *run, struct detpmu_sched *sched, uint32_t best)
{
	for (uint32_t i = 0; i < detpmu_sched_nr_runnable(sched); i++) {
		uint32_t thread = detpmu_sched_runnable(sched, i);

		if (*priority(run, thread) > *priority(run, best))
			best = thread;
	}
	return best;
}

static void choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct run *run = data;

	turn->thread = highest(run, sched, turn->thread);
	turn->flags = has_traced ? 0 : DETPMU_TURN_TRACE;
	for (const struct detpmu_access **change = run->changes; *change; change++) {
		if ((*change)->thread == turn->thread && (*change)->count < turn->until &&
		    (*change)->count > detpmu_sched_thread(sched, turn->thread)->count)
			turn->until = (*change)->count;
	}
}

static void revise(void *data, struct detpmu_sched *sched, uint32_t incident,
		   struct detpmu_turn *turn)
{
	struct run *run = data;

	/* A turn that ends at a change has a count for its end; one that gives way has zero. */
	if (incident == DETPMU_REACHED && turn->until)
		*priority(run, turn->thread) = --run->lowest;
	else if (incident == DETPMU_COMPANY && highest(run, sched, turn->thread) != turn->thread)
		turn->until = 0;
}

static void note_access(void *data, const struct detpmu_access *access)
{
	(void)data;
	if (nr_accesses < MAX_ACCESSES)
		accesses[nr_accesses++] = *access;
}

static bool has_conflict(const struct detpmu_access *access)
{
	for (size_t i = 0; i < nr_accesses; i++) {
		const struct detpmu_access *other = &accesses[i];

		if (other->address == access->address && other->thread != access->thread &&
		    (other->writes || access->writes))
			return true;
	}
	return false;
}

static void end(void *data, uint32_t verdict)
{
	(void)data;
	if (has_traced)
		return;
	has_traced = verdict != DETPMU_TRIAL_VOID;
	for (size_t i = 0; has_traced && i < nr_accesses; i++) {
		if (has_conflict(&accesses[i]))
			points[nr_points++] = &accesses[i];
	}
	nr_accesses = 0;
}

const struct detpmu_strategy detpmu_strategy = {
	.size = sizeof(detpmu_strategy),
	.policy = { .choose = choose, .revise = revise },
	.begin = begin,
	.end = end,
	.access = note_access,
};
