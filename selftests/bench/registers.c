// SPDX-License-Identifier: GPL-2.0
/*
 * registers NAME BACKEND: how often the kernel reaches a register of the PMU, or CPUID, for a stop
 * and for a context switch, and how long calibration takes. Only the lab can count the first two.
 */
#include <detpmu.h>
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define TIMES		200
#define DISTANCE	100003ULL

static unsigned int accesses(void)
{
	unsigned long count;
#ifdef __x86_64__
	unsigned int unused;

	__cpuid(0x40000100, count, unused, unused, unused);
#else
	asm volatile("mfspr %0, 767" : "=r" (count));
#endif
	return count;
}

static double milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double per_stop(struct detpmu_thread *thread)
{
	unsigned int before = accesses();

	for (int stop = 0; stop < TIMES; stop++) {
		if (detpmu_thread_run_to(thread, (stop + 11) * DISTANCE) != DETPMU_EXIT_REACHED)
			errx(1, "stop %d was not reached", stop);
	}
	return (double)(accesses() - before) / TIMES;
}

/* The thread is preempted in user mode, and comes back, each time that the caller wakes. */
static double per_switch(struct detpmu_thread *thread)
{
	const struct detpmu_state *state = detpmu_thread_state(thread);
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = DETPMU_RUN_NOWAIT,
		.target = { .clock = state->position.clock, .count = DETPMU_FOREVER },
	};
	unsigned int before = accesses();

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    detpmu_thread_run(thread, &run))
		errx(1, "cannot run ahead of the thread");
	for (int nap = 0; nap < 5 * TIMES; nap++)
		usleep(100);
	detpmu_thread_interrupt(thread);
	detpmu_thread_wait(thread);
	return (double)(accesses() - before) / (double)state->cost.switches;
}

int main(int argc, char **argv)
{
	struct detpmu_launch launch = {
		.size = sizeof(launch),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = (char *[]){ "/proc/self/exe", NULL },
	};
	struct detpmu_session *first, *session;
	struct detpmu_thread *thread;
	double stop, calibration;
	uint32_t backend;

	if (argc == 1)
		for (volatile unsigned long spins = 0;; spins++)
			;
	if (argc != 3)
		errx(2, "usage: registers NAME BACKEND");
	backend = !strcmp(argv[2], "step") ? DETPMU_BACKEND_STEP :
		  !strcmp(argv[2], "shared") ? DETPMU_BACKEND_SHARED : DETPMU_BACKEND_DIRECT;
	/* The first session also hooks the kernel. */
	if (detpmu_session_open(backend, &first))
		errx(1, "cannot open %s", argv[2]);
	calibration = milliseconds();
	if (detpmu_session_open(backend, &session))
		errx(1, "cannot open %s again", argv[2]);
	printf("%-8s %-8s %14.1f", argv[1], argv[2], milliseconds() - calibration);
	if (backend == DETPMU_BACKEND_STEP)
		return puts("") < 0;

	if (detpmu_launch(session, &launch, &thread))
		errx(1, "cannot start the thread");
	detpmu_thread_run_to(thread, 10 * DISTANCE);
	stop = per_stop(thread);
	printf(" %16.1f %18.1f\n", stop, per_switch(thread));
	detpmu_thread_close(thread);
	return waitpid(launch.pid, NULL, 0) < 0;
}
