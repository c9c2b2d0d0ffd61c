// SPDX-License-Identifier: GPL-2.0
/*
 * sample-rate NAME: the rate that timer sampling achieves. In a lab guest with --icount, whose
 * speed does not depend on the host's, it fails unless an interval of 50 us is kept within 5%.
 */
#include <detpmu.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "../lib/machine.h"
#include "../lib/workload.h"

/* About how many samples each run gives. */
#define SAMPLES	2000

static void check(int error, const char *what)
{
	if (error < 0)
		errx(1, "cannot %s: %s", what, strerror(-error));
}

static void run_loop(struct detpmu_session *session, uint64_t instructions)
{
	struct command command;
	struct detpmu_launch launch = { .size = sizeof(launch), .argv = command.argv };
	struct detpmu_thread *thread;

	workload_command(&command, "loop", instructions / LOOP_PERIOD);
	check(detpmu_launch(session, &launch, &thread), "start the workload");
	if (detpmu_thread_run_to(thread, DETPMU_FOREVER) != DETPMU_EXIT_EXITED)
		errx(1, "the workload did not run to its end");
	detpmu_thread_close(thread);
	waitpid(launch.pid, NULL, 0);
}

/* Prints a row, and returns the achieved rate as a share of the one asked for. */
static double measure(const char *machine, uint64_t interval_ns)
{
	struct detpmu_sampling sampling = {
		.size = sizeof(sampling),
		.interval_ns = interval_ns,
		.capacity = 8192,
	};
	struct detpmu_sample first, last;
	struct detpmu_session *session;
	uint64_t gaps = 0;
	double share, time;

	check(detpmu_session_open(DETPMU_BACKEND_DIRECT, &session), "open a session");
	check(detpmu_session_sample(session, &sampling), "sample");
	run_loop(session, SAMPLES * interval_ns);
	if (detpmu_session_next_sample(session, &first))
		while (detpmu_session_next_sample(session, &last))
			gaps++;
	if (!gaps)
		errx(1, "fewer than two samples came");

	time = (double)(last.time_ns - first.time_ns);
	share = (double)(gaps * interval_ns) / time;
	printf("%-8s %8" PRIu64 " us %9.1f%% %6" PRIu64, machine, interval_ns / 1000,
	       100 * share, detpmu_session_lost_samples(session));
	/* Only in the lab is the workload's own time known. */
	if (lab_machine())
		printf(" %13.0f", (time - (double)(last.position.count - first.position.count)) /
				  (double)gaps);
	printf("\n");
	detpmu_session_close(session);
	return share;
}

int main(int argc, char **argv)
{
	double share;

	if (argc != 2)
		errx(2, "usage: sample-rate NAME");
	measure(argv[1], DETPMU_MIN_SAMPLE_INTERVAL_NS);
	share = measure(argv[1], 50000);
	fflush(stdout);
	if (lab_machine() && (share < 0.95 || share > 1.05))
		errx(1, "%s does not keep an interval of 50 us within 5%%", argv[1]);
	return 0;
}
