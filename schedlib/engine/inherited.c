// SPDX-License-Identifier: MIT
/* What a scheduled program inherits from whoever starts it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine.h"

/* The kernel places mappings by the first, and programs size their tables by the second. */
#define STACK_LIMIT	(8UL << 20)
#define FILE_LIMIT	4096

/* To open this again makes another terminal. */
#define PTY_MASTER	makedev(5, 2)

static void pin_limit(const struct isolation *isolation, int resource, rlim_t value, char option)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return;
	if (limit.rlim_max < value) {
		sched_isolation_warn(isolation, "%s; raise the hard limit (ulimit -H -%c)",
				     "cannot pin a limit, so runs elsewhere may differ", option);
		value = limit.rlim_max;
	}
	limit.rlim_cur = value;
	setrlimit(resource, &limit);
}

/* By the bare call, since the C library keeps two signals to itself. */
static void default_signals(void)
{
	static const unsigned long action[8];

	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, action, NULL, (size_t)NSIG / 8);
}

static void open_again(int fd)
{
	int flags = fcntl(fd, F_GETFL), copy;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	copy = open(path, (flags & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (copy < 0)
		return;
	if (!fcntl(copy, F_SETFL, flags))
		dup2(copy, fd);
	close(copy);
}

/*
 * One open file that is given as several may have to be shown as several kinds. So that its
 * duplicates can be told apart, each gets its own, where there is no offset to be shared.
 */
static void separate_stdio(void)
{
	struct stat status[STDERR_FILENO + 1] = {};

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		struct stat *own = &status[fd];
		bool shared = false;

		if (fcntl(fd, F_GETFD) || fstat(fd, own))
			continue;
		for (const struct stat *other = status; other < own; other++)
			shared |= other->st_dev == own->st_dev && other->st_ino == own->st_ino;
		if (shared && (S_ISFIFO(own->st_mode) ||
			       (S_ISCHR(own->st_mode) && own->st_rdev != PTY_MASTER)))
			open_again(fd);
	}
}

static int enter_sandbox(struct detpmu_sandbox *sandbox, struct isolation *isolation)
{
	int error = sandbox_enter(sandbox);

	isolation->namespaces = sandbox_run_namespaces(sandbox);
	isolation->set_up = sandbox_set_up_run;
	isolation->data = sandbox;
	error = error ?: sched_isolate(isolation);
	return error ? sandbox_deny(sandbox, error) : 0;
}

static void isolate(const struct detpmu_setting *setting, const struct isolation *isolation)
{
	int error = sched_isolate(isolation);

	if (!(setting->flags & DETPMU_SETTING_PRIVATE_TMP))
		return;
	error = error ?: sched_private_tmp(setting);
	if (error)
		sched_isolation_warn(isolation, "%s: %s; runs will share the real one",
				     "cannot give the program its own /tmp", strerror(error));
}

int sched_pin_process(const struct detpmu_setting *setting, struct detpmu_sandbox *sandbox,
		      void (*warn)(const char *text), int requests)
{
	struct isolation isolation = {
		.warn = warn,
		.proc_advice = "it will not find itself there by pid",
		.requests = requests,
	};
	sigset_t signals;
	int error = 0;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sched_leave_job();
	default_signals();
	pin_limit(&isolation, RLIMIT_STACK, STACK_LIMIT, 's');
	pin_limit(&isolation, RLIMIT_NOFILE, FILE_LIMIT, 'n');
	separate_stdio();

	if (sandbox)
		error = enter_sandbox(sandbox, &isolation);
	else
		isolate(setting, &isolation);

	sigemptyset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	return -error;
}
