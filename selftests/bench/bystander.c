// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the cost of a system call, of a page fault and of a switch to another process and back.
 * For a lab guest with --icount, where a nanosecond is an instruction. Each is the least of many
 * tries, which leaves out interrupts and the kernel's chores.
 */
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define TRIES	2000

static volatile char *page;
static int there[2], back[2];

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void nothing(void)
{
}

static void call(void)
{
	syscall(SYS_getppid);
}

static void fault(void)
{
	(void)*page;
}

static void pass(int from, int to)
{
	char byte = 0;

	if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
		err(1, "passing a byte");
}

static void round_trip(void)
{
	pass(back[0], there[1]);
}

static uint64_t least(void (*volatile action)(void))
{
	uint64_t best = UINT64_MAX, began, cost;

	for (int try = 0; try < TRIES; try++) {
		madvise((void *)page, 1, MADV_DONTNEED);
		began = now();
		action();
		cost = now() - began;
		best = MIN(best, cost);
	}
	return best;
}

/* The fair scheduler's sums take more or fewer instructions as the load changes. */
static pid_t start_partner(void)
{
	struct sched_param lowest = { .sched_priority = 1 };
	char byte;
	pid_t pid;

	if (sched_setscheduler(0, SCHED_FIFO, &lowest) || pipe(there) || pipe(back))
		err(1, "preparing");
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	if (read(there[0], &byte, 1) != 1)
		_exit(1);
	for (;;)
		pass(there[0], back[1]);
}

int main(void)
{
	pid_t partner = start_partner();
	uint64_t overhead;

	page = mmap((void *)(1UL << 30), 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		err(1, "mmap");
	overhead = least(nothing);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", least(call) - overhead,
	       least(fault) - overhead, least(round_trip) - overhead);
	kill(partner, SIGKILL);
	return 0;
}
