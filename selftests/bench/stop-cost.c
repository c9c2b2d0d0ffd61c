// SPDX-License-Identifier: GPL-2.0
/*
 * stop-cost NAME BACKEND FLOOR: what one exact stop costs with each method. For a lab guest with
 * --icount, where a nanosecond is an instruction. Fails unless detpmu is FLOOR times cheaper on
 * compiled C.
 *
 * stop-cost --forever BACKEND: the same stops without end, for a profiler.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "method.h"

#define DISTANCE	100003ULL
#define WORST_HINT	1.2

static uint64_t guest_instructions(void)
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

/* Prints a row without its end, and returns the instructions for each stop. */
static double measure(const char *machine, const struct method *method, const char *workload,
		      uint64_t margin, const char *backend)
{
	static struct detpmu_regs regs[STOPS + 1];
	uint64_t instructions, switches;
	uint64_t traps = 0;
	struct loop loop;
	double cost;

	loop_init(&loop, (STOPS + 2) * DISTANCE);
	method->start(workload, &loop);
	/* The first stop pays for page faults. Let the kernel finish with the last run, too. */
	usleep(100000);
	method->stop(loop.first + DISTANCE, margin, &regs[0]);

	switches = context_switches();
	instructions = guest_instructions();
	for (int stop = 1; stop <= STOPS; stop++)
		traps += method->stop(loop.first + (stop + 1) * DISTANCE, margin, &regs[stop]);
	instructions = guest_instructions() - instructions - STOPS * DISTANCE;
	switches = context_switches() - switches;
	method->end();

	for (int stop = 0; stop <= STOPS && !strcmp(workload, "loop"); stop++) {
		struct detpmu_regs expected = regs[stop];

		loop_registers(&loop, loop.first + (stop + 1) * DISTANCE, &expected);
		if (memcmp(&expected, &regs[stop], sizeof(expected)) != 0)
			errx(1, "%s: stop %d is not exact", method->name, stop);
	}

	cost = (double)instructions / STOPS;
	printf("%-8s %-8s %-9s %-12s %7" PRIu64 " %13.0f %8.1f %9.1f", machine, backend, workload,
	       method->name, margin, cost, (double)traps / STOPS, (double)switches / STOPS);
	return cost;
}

static double compare(const char *machine, const char *workload, uint64_t margin,
		      const char *backend)
{
	double baseline = measure(machine, &with_perf_and_ptrace, workload, margin, backend);
	double cost, hinted;

	printf("\n");
	cost = measure(machine, &with_detpmu, workload, margin, backend);
	printf(" %6.1f\n", baseline / cost);
	hinted = measure(machine, &with_hints, workload, margin, backend);
	printf(" %6.1f\n", baseline / hinted);
	fflush(stdout);
	if (hinted > WORST_HINT * cost)
		errx(1, "on %s, hints make a stop in %s dearer", machine, workload);
	return baseline / cost;
}

static _Noreturn void stop_forever(const char *backend)
{
	uint64_t margin = use_backend(backend);
	struct detpmu_regs regs;
	struct loop loop;

	loop_init(&loop, INT32_MAX);
	with_detpmu.start("compiled", &loop);
	printf("stopping\n");
	fflush(stdout);
	for (uint64_t target = loop.first + DISTANCE; ; target += DISTANCE)
		with_detpmu.stop(target, margin, &regs);
}

int main(int argc, char **argv)
{
	uint64_t margin;

	if (argc == 3 && !strcmp(argv[1], "--forever"))
		stop_forever(argv[2]);
	if (argc != 4)
		errx(2, "usage: stop-cost NAME BACKEND FLOOR, or stop-cost --forever BACKEND");
	margin = use_backend(argv[2]);
	compare(argv[1], "loop", margin, argv[2]);
	if (compare(argv[1], "compiled", margin, argv[2]) < strtod(argv[3], NULL))
		errx(1, "%s falls short of %s times fewer instructions", argv[1], argv[3]);
	return 0;
}
