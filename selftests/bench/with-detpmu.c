// SPDX-License-Identifier: GPL-2.0
#include <detpmu.h>
#include <err.h>
#include <string.h>
#include <sys/wait.h>

#include "method.h"

static struct detpmu_session *session;
static struct detpmu_thread *thread;
static struct detpmu_queue *queue;
static uint32_t backend;
static uint64_t seen[STOPS + 1];
static unsigned int stops;
int stops_in_a_plan = STOPS;

static int check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
	return result;
}

static void open_session(void)
{
	check(detpmu_session_open(backend, &session), "opening the back end");
}

uint64_t use_backend(const char *name)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	backend = strcmp(name, "shared") ? DETPMU_BACKEND_DIRECT : DETPMU_BACKEND_SHARED;
	open_session();
	check(detpmu_session_profile(session, &profile), "the profile");
	detpmu_session_close(session);
	return profile.margin;
}

static void start(const char *workload, const struct loop *loop)
{
	struct command command;
	struct detpmu_launch launch = {
		.size = sizeof(launch),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = command.argv,
	};

	open_session();
	check(detpmu_queue_open(session, 128, &queue), "opening a queue");
	stops = 0;
	workload_command(&command, workload, loop->rounds);
	check(detpmu_launch(session, &launch, &thread), command.path);
	check(detpmu_thread_run_to(thread, loop->first), "running");
}

static struct detpmu_run run_for(uint64_t target, uint64_t margin, uint64_t pc)
{
	return (struct detpmu_run){
		.size = sizeof(struct detpmu_run),
		.flags = DETPMU_RUN_MARGIN,
		.target.count = target,
		.margin = margin,
		.pc = pc,
	};
}

static uint64_t take(const struct detpmu_state *state, struct detpmu_regs *regs)
{
	if (state->reason != DETPMU_EXIT_REACHED || state->doubts)
		errx(1, "a run ended with reason %u and doubts %#x", state->reason, state->doubts);
	*regs = state->regs;
	return state->cost.traps + state->cost.interrupts;
}

static uint64_t run_to(uint64_t target, uint64_t margin, uint64_t pc, struct detpmu_regs *regs)
{
	struct detpmu_run run = run_for(target, margin, pc);

	check(detpmu_thread_run(thread, &run), "running");
	return take(detpmu_thread_state(thread), regs);
}

static uint64_t stop(uint64_t target, uint64_t margin, struct detpmu_regs *regs)
{
	uint64_t traps = run_to(target, margin, 0, regs);

	seen[stops++ % (STOPS + 1)] = regs->pc;
	return traps;
}

static uint64_t stop_with_hint(uint64_t target, uint64_t margin, struct detpmu_regs *regs)
{
	uint64_t traps = run_to(target, margin, seen[stops], regs);

	if (regs->pc != seen[stops++])
		errx(1, "a stop with a hint is not where it was without one");
	return traps;
}

static uint64_t stop_as_planned(uint64_t target, uint64_t margin, struct detpmu_regs *regs)
{
	const struct detpmu_state *state;

	if (!stops++)
		return run_to(target, margin, 0, regs);
	if ((stops - 2) % stops_in_a_plan == 0) {
		for (int turn = 0; turn < stops_in_a_plan; turn++) {
			struct detpmu_run run = run_for(target + turn * DISTANCE, margin, 0);

			check(detpmu_queue_add(queue, thread, &run), "planning");
		}
		check(detpmu_queue_run(queue, 0, 0), "running a plan");
	}
	state = detpmu_queue_next(queue, NULL);
	if (!state)
		check(detpmu_thread_wait(thread), "waiting");
	return take(state ?: detpmu_thread_state(thread), regs);
}

static void end(void)
{
	detpmu_queue_close(queue);
	detpmu_thread_close(thread);
	wait(NULL);
	detpmu_session_close(session);
}

const struct method with_detpmu = { "detpmu", start, stop, end };
const struct method with_plans = { "detpmu, plan", start, stop_as_planned, end };
const struct method with_hints = { "detpmu, hint", start, stop_with_hint, end };
