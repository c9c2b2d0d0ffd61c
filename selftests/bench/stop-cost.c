// SPDX-License-Identifier: GPL-2.0
/*
 * stop-cost NAME BACKEND [MARGIN]: what one exact stop costs with each method, in nanoseconds. In
 * a lab guest with --icount, those are instructions.
 *
 * stop-cost --forever BACKEND: planned stops without end, for a profiler.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "../lib/machine.h"
#include "method.h"

/* The baseline steps the whole margin, so a wide one gets fewer stops. */
#define STEPS_IN_ALL	20000
#define FEWEST_STOPS	3

static struct loop loop;
static int stops;

static uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t context_switches(void)
{
	FILE *file = fopen("/proc/stat", "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "ctxt ", strlen("ctxt "))) {
			fclose(file);
			return strtoull(line + strlen("ctxt "), NULL, 10);
		}
	}
	errx(1, "/proc/stat has no count of context switches");
}

/* What the workload takes by itself for the distance of all the stops. */
static uint64_t own_time(const char *workload, uint64_t margin)
{
	struct detpmu_regs regs;
	uint64_t time;

	if (lab_machine())
		return stops * DISTANCE;
	with_detpmu.start(workload, &loop);
	with_detpmu.stop(loop.first + DISTANCE, margin, &regs);
	time = nanoseconds();
	with_detpmu.stop(loop.first + (stops + 1) * DISTANCE, margin, &regs);
	time = nanoseconds() - time;
	with_detpmu.end();
	return time;
}

/* Prints a row without its end, and returns the cost of each stop. */
static double measure(const char *machine, const struct method *method, const char *workload,
		      uint64_t margin, const char *backend, uint64_t own)
{
	static struct detpmu_regs regs[STOPS + 1];
	uint64_t time, switches;
	uint64_t traps = 0;
	double cost;

	method->start(workload, &loop);
	/* The first stop pays for page faults. Let the kernel finish with the last run, too. */
	usleep(100000);
	method->stop(loop.first + DISTANCE, margin, &regs[0]);

	switches = context_switches();
	time = nanoseconds();
	for (int stop = 1; stop <= stops; stop++)
		traps += method->stop(loop.first + (stop + 1) * DISTANCE, margin, &regs[stop]);
	time = nanoseconds() - time;
	switches = context_switches() - switches;
	method->end();

	for (int stop = 0; stop <= stops && !strcmp(workload, "loop"); stop++) {
		struct detpmu_regs expected = regs[stop];

		loop_registers(&loop, loop.first + (stop + 1) * DISTANCE, &expected);
		if (memcmp(&expected, &regs[stop], sizeof(expected)) != 0)
			errx(1, "%s: stop %d is not exact", method->name, stop);
	}

	cost = ((double)time - (double)own) / stops;
	printf("%-8s %-8s %-9s %-12s %7" PRIu64 " %13.0f %8.1f %9.1f", machine, backend, workload,
	       method->name, margin, cost, (double)traps / stops, (double)switches / stops);
	return cost;
}

static void compare(const char *machine, const char *workload, uint64_t margin, const char *backend)
{
	static const struct method *const ours[] = { &with_detpmu, &with_hints, &with_plans, NULL };
	uint64_t own = own_time(workload, margin);
	double baseline = measure(machine, &with_perf_and_ptrace, workload, margin, backend, own);

	printf("\n");
	for (size_t i = 0; ours[i]; i++)
		printf(" %6.1f\n",
		       baseline / measure(machine, ours[i], workload, margin, backend, own));
}

static _Noreturn void stop_forever(const char *backend)
{
	uint64_t margin = use_backend(backend);
	struct detpmu_regs regs;

	loop_init(&loop, INT32_MAX);
	stops_in_a_plan = 4;
	with_plans.start("compiled", &loop);
	printf("stopping\n");
	fflush(stdout);
	for (uint64_t target = loop.first + DISTANCE; ; target += DISTANCE)
		with_plans.stop(target, margin, &regs);
}

int main(int argc, char **argv)
{
	uint64_t margin;

	if (argc != 3 && argc != 4)
		errx(2, "usage: stop-cost NAME BACKEND [MARGIN], or stop-cost --forever BACKEND");
	if (!strcmp(argv[1], "--forever"))
		stop_forever(argv[2]);
	margin = use_backend(argv[2]);
	margin = argv[3] ? strtoull(argv[3], NULL, 10) : margin;
	stops = (int)MIN(STOPS, MAX(FEWEST_STOPS, STEPS_IN_ALL / margin));
	stops_in_a_plan = stops;
	loop_init(&loop, (stops + 2) * DISTANCE);
	compare(argv[1], "loop", margin, argv[2]);
	compare(argv[1], "compiled", margin, argv[2]);
	return 0;
}
