// SPDX-License-Identifier: GPL-2.0
/* hand-over SCHEDULE THREAD COUNT PROGRAM: let a replay go there, and run PROGRAM -p PID. */
#include <stdlib.h>
#include <sys/wait.h>

#include "straight.h"

int main(int argc, char **argv)
{
	struct straight run = { 0 };
	uint32_t thread;
	char pid[16];
	int status;
	pid_t child;

	if (argc != 5)
		errx(2, "usage: hand-over SCHEDULE THREAD COUNT PROGRAM");
	thread = strtoul(argv[2], NULL, 10);
	if (!straight_run(&run, argv[1], thread, strtoull(argv[3], NULL, 10)))
		errx(1, "%s", detpmu_sched_message(run.sched));
	snprintf(pid, sizeof(pid), "%d",
		 detpmu_thread_state(detpmu_sched_thread(run.sched, thread)->handle)->pid);
	if (detpmu_sched_hand_over(run.sched))
		errx(1, "cannot hand it over");

	child = fork();
	if (!child) {
		execl(argv[4], argv[4], "-p", pid, NULL);
		_exit(127);
	}
	waitpid(child, &status, 0);
	straight_close(&run);
	return WEXITSTATUS(status);
}
