// SPDX-License-Identifier: GPL-2.0
/* A strategy that does what its argument says, most of which is wrong. It logs its trials. */
#include <detpmu-strategy.h>
#include <stdio.h>
#include <string.h>

#define FIRST_TRIAL	5
#define FIRST_WORKER	(DETPMU_FIRST_THREAD + 1)
#define MAX_UPDATES	64

static struct detpmu_trial trial;
static unsigned int turns, switches;
/* For "updates": the writes of the first worker that come right after a read of the same word. */
static struct detpmu_access last;
static uint64_t updates[MAX_UPDATES];
static size_t nr_updates;

static bool is_to(const char *deed)
{
	return !strcmp(trial.argument, deed);
}

static void *begin(const struct detpmu_trial *given)
{
	trial = *given;
	turns = 0;
	switches = 0;
	return NULL;
}

static void note_access(void *data, const struct detpmu_access *access)
{
	if (access->writes && !access->reads && !last.writes && last.address == access->address &&
	    nr_updates < MAX_UPDATES)
		updates[nr_updates++] = access->count;
	last = *access;
}

/* The first trial finds them, and each later one preempts before one. */
static void split_update(struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	if (turn->thread != FIRST_WORKER || detpmu_sched_thread(sched, FIRST_WORKER)->count)
		return;
	if (trial.number == FIRST_TRIAL)
		turn->flags = DETPMU_TURN_TRACE;
	else if (nr_updates)
		turn->until = updates[trial.number % nr_updates];
}

/* By default the newest thread runs, which starves the others if it spins. */
static void choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	turns++;
	if (is_to("updates")) {
		split_update(sched, turn);
		return;
	}
	for (uint32_t i = 0; i < detpmu_sched_nr_runnable(sched); i++) {
		uint32_t thread = detpmu_sched_runnable(sched, i);

		if (is_to("oldest") ? thread < turn->thread : thread > turn->thread)
			turn->thread = thread;
	}
	if (is_to("length"))
		turn->until = 0;
	else if (is_to("nobody"))
		turn->thread = 99;
	else if (is_to("inexact"))
		turn->flags = DETPMU_TURN_INEXACT;
	else if (is_to("slices"))
		detpmu_policy_random.choose(&(struct detpmu_slices){ 20, trial.seed + turns },
					    sched, turn);
}

static void switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	switches++;
}

static void end(void *data, uint32_t verdict)
{
	fprintf(stderr, "trial %ju: %u threads, verdict %u, %s\n", (uintmax_t)trial.number,
		trial.threads, verdict, turns == switches ? "all turns its own" : "overruled");
}

const struct detpmu_strategy detpmu_strategy = {
	.size = sizeof(detpmu_strategy),
	.policy = { .choose = choose, .switched = switched },
	.begin = begin,
	.end = end,
	.access = note_access,
};
