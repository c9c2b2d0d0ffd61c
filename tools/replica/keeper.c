// SPDX-License-Identifier: GPL-2.0
/*
 * A replica goes back by exiting, and one of its checkpoints takes over. They are all children of
 * the keeper, which lasts for as long as one of them is at work.
 */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

/* It stays a zombie until no slot names it, so that nobody signals a stranger. */
static pid_t reap_one(int flags)
{
	siginfo_t info = { 0 };

	if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | flags) || !info.si_pid)
		return 0;
	for (size_t i = 0; i < MAX_CHECKPOINTS; i++) {
		if (mailbox->checkpoints.at[i].pid == info.si_pid)
			mailbox->checkpoints.at[i].pid = 0;
	}
	waitpid(info.si_pid, NULL, 0);
	return info.si_pid;
}

/* Returns the checkpoint that it has woken, or zero. */
static pid_t wake_successor(void)
{
	pid_t pid = mailbox->checkpoints.successor;

	mailbox->checkpoints.successor = 0;
	for (size_t i = 0; pid && i < MAX_CHECKPOINTS; i++) {
		if (mailbox->checkpoints.at[i].pid == pid && !kill(pid, WAKE_SIGNAL))
			return pid;
	}
	return 0;
}

static _Noreturn void keep(pid_t worker, const sigset_t *awaited)
{
	bool is_ending = false;
	pid_t pid;

	while (worker) {
		int number = sigwaitinfo(awaited, NULL);

		if (number == SIGTERM || number == SIGHUP) {
			is_ending = true;
			kill(worker, number);
		}
		while ((pid = reap_one(WNOHANG))) {
			if (pid == worker)
				worker = is_ending ? 0 : wake_successor();
		}
	}
	for (size_t i = 0; i < MAX_CHECKPOINTS; i++) {
		pid = mailbox->checkpoints.at[i].pid;
		if (pid && !kill(pid, SIGKILL))
			waitpid(pid, NULL, 0);
	}
	_exit(EXIT_SUCCESS);
}

void keeper_start(void)
{
	sigset_t awaited, before;
	pid_t worker;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGHUP);
	sigprocmask(SIG_BLOCK, &awaited, &before);
	/* For the process that stands in for the program, which outlives the first worker. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	worker = fork();
	if (worker < 0)
		die("cannot start a replay: %s", strerror(errno));
	if (worker)
		keep(worker, &awaited);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &before, NULL);
}
