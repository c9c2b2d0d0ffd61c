// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"
#include "noise.h"

/* The child keeps no descriptor, which would hold a thread or a pipe open. */
static pid_t fork_noise(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		closefrom(STDERR_FILENO + 1);
	}
	return pid;
}

bool noise_pin(pid_t pid, int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return !sched_setaffinity(pid, sizeof(one), &one);
}

/* Join the victim on a CPU, then alternate between work and sleep: each wake-up preempts it. */
static void crowd(pid_t victim, int cpu)
{
	noise_pin(victim, cpu);
	noise_pin(0, cpu);
	for (int burst = 0; burst < 3; burst++) {
		for (volatile uint64_t spin = random_between(1, 20000); spin; spin--)
			;
		usleep(random_between(1, 600));
	}
}

pid_t noise_load(pid_t victim)
{
	cpu_set_t allowed;
	pid_t pid;

	if (sched_getaffinity(victim, sizeof(allowed), &allowed))
		err(1, "sched_getaffinity");
	pid = fork_noise();
	if (pid)
		return pid;
	while (true)
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				crowd(victim, cpu);
}

pid_t noise_job_control(pid_t victim)
{
	pid_t pid = fork_noise();
	sigset_t end;

	if (pid)
		return pid;
	sigemptyset(&end);
	sigaddset(&end, SIGTERM);
	while (true) {
		usleep(random_between(500, 3000));
		/* Never end with the victim stopped: it may be the caller. */
		sigprocmask(SIG_BLOCK, &end, NULL);
		kill(victim, SIGSTOP);
		usleep(random_between(1, 500));
		kill(victim, SIGCONT);
		sigprocmask(SIG_UNBLOCK, &end, NULL);
	}
}

void noise_end(pid_t noise)
{
	kill(noise, SIGTERM);
	waitpid(noise, NULL, 0);
}

cpu_set_t stay_here(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "sched_getaffinity");
	noise_pin(0, sched_getcpu());
	return allowed;
}

void move_freely(const cpu_set_t *allowed)
{
	sched_setaffinity(0, sizeof(*allowed), allowed);
}
