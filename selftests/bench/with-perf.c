// SPDX-License-Identifier: GPL-2.0
/*
 * The usual way: a perf event signals the tracee a margin early, and ptrace steps the rest.
 *
 * It is given every advantage. It learns its position from the loop's own registers, so it need not
 * read or correct a counter, and it looks at no instruction that it steps. Other workloads do not
 * show their position, so there it takes as many steps as it did at the same stop of the loop.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/arch.h"
#include "../lib/oracle-arch.h"
#include "method.h"

static const struct loop *loop;
static bool in_loop;
static uint64_t steps_in_loop[STOPS + 1];
static unsigned int stops;
static uint64_t position;
static pid_t tracee;
static int event;

static void await(int signal)
{
	int status;

	if (waitpid(tracee, &status, 0) < 0 || !WIFSTOPPED(status) || WSTOPSIG(status) != signal)
		errx(1, "the tracee did not stop with signal %d", signal);
}

static void resume(enum __ptrace_request request, int signal)
{
	if (ptrace(request, tracee, NULL, NULL))
		err(1, "ptrace");
	await(signal);
}

static void step_to(uint64_t target)
{
	for (; position < target; position++)
		resume(PTRACE_SINGLESTEP, SIGTRAP);
}

static uint64_t position_of(const struct detpmu_regs *regs)
{
	for (unsigned int phase = 0; phase < LOOP_PERIOD; phase++) {
		uint64_t done = regs->r[REG_VAR_A] - (phase > 0);

		if (regs->pc == loop->pc[phase])
			return loop->first + done * LOOP_PERIOD + phase;
	}
	errx(1, "the tracee has left its loop");
}

static void start(const char *workload, const struct loop *the_loop)
{
	struct command command;

	loop = the_loop;
	in_loop = !strcmp(workload, "loop");
	position = 0;
	stops = 0;
	event = -1;
	workload_command(&command, workload, loop->rounds);
	tracee = fork();
	if (!tracee) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execv(command.path, command.argv);
		_exit(127);
	}
	await(SIGTRAP);
	step_to(loop->first);
}

/* Signal once, after @period instructions. It must be the same each time. */
static void arm(uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = period,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	if (event < 0) {
		event = (int)syscall(SYS_perf_event_open, &attr, tracee, -1, -1, 0);
		if (event < 0 || fcntl(event, F_SETOWN, tracee) || fcntl(event, F_SETFL, O_ASYNC))
			err(1, "perf_event_open");
	}
	/* Forget the last skid. PowerPC's counter froze before it, and would overflow at once. */
#ifndef __powerpc__
	if (ioctl(event, PERF_EVENT_IOC_PERIOD, &period))
		err(1, "PERF_EVENT_IOC_PERIOD");
#endif
	if (ioctl(event, PERF_EVENT_IOC_REFRESH, 1))
		err(1, "PERF_EVENT_IOC_REFRESH");
}

static uint64_t stop(uint64_t target, uint64_t margin, struct detpmu_regs *regs)
{
	uint64_t steps;

	arm(target - position - margin);
	resume(PTRACE_CONT, SIGIO);
	arch_get_regs(tracee, regs);
	if (in_loop)
		steps_in_loop[stops] = target - position_of(regs);
	steps = steps_in_loop[stops++];
	position = target - steps;
	if (steps > 2 * margin)
		errx(1, "the event's signal came %" PRId64 " instructions before the target",
		     (int64_t)steps);

	step_to(target);
	arch_get_regs(tracee, regs);
	return steps + 1;
}

static void end(void)
{
	close(event);
	kill(tracee, SIGKILL);
	waitpid(tracee, NULL, 0);
}

const struct method with_perf_and_ptrace = { "perf+ptrace", start, stop, end };
