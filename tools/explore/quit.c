// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/time.h>

#include "quit.h"
#include "util.h"

static struct detpmu_sched *_Atomic running;
static _Atomic bool wanted;
static _Atomic int signalled;

static void on_signal(int number)
{
	int saved = errno;

	wanted = true;
	if (number != SIGALRM)
		signalled = number;
	if (running)
		detpmu_sched_halt(running);
	errno = saved;
}

void quit_catch_signals(void)
{
	static const int taken[] = { SIGHUP, SIGINT, SIGTERM, SIGALRM };
	struct sigaction action = { .sa_handler = on_signal }, before;

	for (size_t i = 0; i < ARRAY_SIZE(taken); i++) {
		sigaction(taken[i], &action, &before);
		/* Under nohup, or in a shell's background, stay deaf as asked. */
		if (before.sa_handler == SIG_IGN && taken[i] != SIGALRM)
			sigaction(taken[i], &before, NULL);
	}
	signal(SIGCHLD, SIG_DFL);
}

void quit_after(uint64_t ns)
{
	uint64_t us = ns / 1000 + (ns % 1000 != 0);
	struct itimerval timer = {
		.it_value = { .tv_sec = MIN(us / 1000000, INT_MAX), .tv_usec = us % 1000000 },
	};

	setitimer(ITIMER_REAL, &timer, NULL);
}

void quit_set_run(struct detpmu_sched *sched)
{
	running = sched;
	if (sched && wanted)
		detpmu_sched_halt(sched);
}

bool quit_wanted(void)
{
	return wanted;
}

void quit_put_off(void)
{
	wanted = false;
}

int quit_signal(void)
{
	return signalled;
}
