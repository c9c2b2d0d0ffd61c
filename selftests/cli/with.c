// SPDX-License-Identifier: GPL-2.0
/* with CONDITION COMMAND...: run a command in surroundings that a shell cannot make. */
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUEST_USER	1000

static void become_user(void)
{
	if (setgroups(0, NULL) || setgid(GUEST_USER) || setuid(GUEST_USER))
		err(EXIT_FAILURE, "cannot become the user");
}

static void odd_signals(void)
{
	sigset_t blocked;

	signal(SIGCHLD, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, SIGTERM);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
}

static void be_nice(void)
{
	if (nice(19) < 0)
		err(EXIT_FAILURE, "nice");
}

static void own_mounts(void)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		err(EXIT_FAILURE, "cannot make a mount namespace");
}

/* The event stays open across the exec. */
static void hold_pmu(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
	};

	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0L) < 0)
		err(EXIT_FAILURE, "perf_event_open");
}

/* Fill the pipe on stdout, whatever its size. */
static void fill_pipe(void)
{
	static const char block[PIPE_BUF];

	fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
	while (write(STDOUT_FILENO, block, sizeof(block)) > 0)
		;
}

/* Returns in a child on a terminal. The parent types Ctrl-C at the first output. */
static void ctrl_c(void)
{
	int terminal, status;
	pid_t child = forkpty(&terminal, NULL, NULL, NULL);
	char byte;

	if (!child) {
		signal(SIGINT, SIG_DFL);
		return;
	}
	if (child < 0 || read(terminal, &byte, 1) != 1 || write(terminal, "\003", 1) != 1 ||
	    waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot drive a terminal");
	if (!WIFEXITED(status))
		errx(EXIT_FAILURE, "the command died of signal %d", WTERMSIG(status));
	exit(WEXITSTATUS(status));
}

/* Returns in a child on a terminal. The parent copies what it prints, as it was printed. */
static void on_terminal(void)
{
	int terminal, status;
	pid_t child = forkpty(&terminal, NULL, NULL, NULL);
	char bytes[256];
	ssize_t length;

	if (!child)
		return;
	while (child > 0 && (length = read(terminal, bytes, sizeof(bytes))) > 0)
		for (ssize_t i = 0; i < length; i++)
			if (bytes[i] != '\r')
				putchar(bytes[i]);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot drive a terminal");
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static const struct {
	const char *name;
	void (*set_up)(void);
} conditions[] = {
	{ "user", become_user },
	{ "odd-signals", odd_signals },
	{ "niceness", be_nice },
	{ "own-mounts", own_mounts },
	{ "perf", hold_pmu },
	{ "full-pipe", fill_pipe },
	{ "ctrl-c", ctrl_c },
	{ "terminal", on_terminal },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < sizeof(conditions) / sizeof(*conditions); i++) {
		if (strcmp(argv[1], conditions[i].name) != 0)
			continue;
		conditions[i].set_up();
		execvp(argv[2], argv + 2);
		err(EXIT_FAILURE, "%s", argv[2]);
	}
	errx(EXIT_FAILURE, "usage: with CONDITION COMMAND...");
}
