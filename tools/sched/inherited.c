// SPDX-License-Identifier: MIT
/* What a scheduled program inherits from whoever starts it. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pinned.h"
#include "startup.h"

/* The kernel places mappings by the first, and programs size their tables by the second. */
#define STACK_LIMIT	(8UL << 20)
#define FILE_LIMIT	4096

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

int sched_pin_process(const struct detpmu_setting *setting, void (*warn)(const char *text))
{
	const struct isolation isolation = {
		.warn = warn,
		.proc_advice = "it will not find itself there by pid",
	};
	sigset_t signals;
	bool isolated;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	default_signals();
	pin_limit(&isolation, RLIMIT_STACK, STACK_LIMIT, 's');
	pin_limit(&isolation, RLIMIT_NOFILE, FILE_LIMIT, 'n');

	isolated = sched_isolate(&isolation);
	if (setting->flags & DETPMU_SETTING_PRIVATE_TMP) {
		int error = isolated ? sched_private_tmp(setting->argv, setting->envp) : EPERM;

		if (error)
			sched_isolation_warn(&isolation, "%s: %s; runs will share the real one",
					     "cannot give the program its own /tmp",
					     strerror(error));
	}

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (setting->stdio[fd] == DETPMU_STDIO_CLOSED)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	sigemptyset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	return 0;
}
