// SPDX-License-Identifier: GPL-2.0
/* Pseudo-terminals, and tracers: a process is stopped and woken from the side. */
#include <poll.h>
#include <pty.h>
#include <sys/ptrace.h>
#include <utmp.h>

#include "posix.h"

static int master, slave;

static pid_t fork_on_terminal(void)
{
	pid_t child;

	CHECK(!openpty(&master, &slave, NULL, NULL, NULL));
	child = checked_fork();
	if (child)
		close(slave);
	else
		CHECK(!close(master) && !login_tty(slave));
	return child;
}

static void expect(const char *text)
{
	for (; *text; text++)
		CHECK(get(master) == *text);
}

static void *take_line(void *letter)
{
	char line[8];

	CHECK(read(STDIN_FILENO, line, sizeof(line)) == 2);
	mark(letter_of(letter));
	mark(*line);
	return NULL;
}

MODE(terminal_lines)
{
	pid_t child = fork_on_terminal();
	char byte;

	if (!child) {
		in_threads(take_line);
		put(open("/dev/tty", O_WRONLY), '.');
		_exit(0);
	}
	dprintf(STDOUT_FILENO, "%s ", ptsname(master));
	nap();
	CHECK(write(master, "1\n2\n3\n", 6) == 6);
	expect("1\r\n2\r\n3\r\n.");
	FAILS(read(master, &byte, 1), EIO);
	CHECK(!reap(child));
}

/* How the reads are cut up goes into the output. */
MODE(terminal_that_is_full)
{
	static char bytes[30000];
	pid_t child = fork_on_terminal();
	struct pollfd ready = { .fd = master, .events = POLLIN };
	unsigned int total = 0, cuts = 0;
	ssize_t length;

	if (!child)
		_exit(write(STDOUT_FILENO, memset(bytes, 'x', sizeof(bytes)), sizeof(bytes)) !=
		      sizeof(bytes));
	nap();
	while (poll(&ready, 1, -1) == 1 && (length = read(master, bytes, sizeof(bytes))) > 0) {
		total += length;
		cuts = cuts * 31 + length;
	}
	CHECK(total == sizeof(bytes) && !reap(child));
	dprintf(STDOUT_FILENO, "%x ", cuts);
}

static void mark_signal(int signal)
{
	mark('i');
}

MODE(terminal_signals)
{
	pid_t child = fork_on_terminal();

	if (!child) {
		handle(SIGINT, mark_signal, 0);
		put(STDOUT_FILENO, '>');
		for (;;)
			pause();
	}
	expect(">");
	put(master, CTRL('C'));
	expect("^C");
	while (!marks('i'))
		nap();
	close(master);
	CHECK(reap(child) == SIGHUP);
}

static volatile long word;

static void await_stop(pid_t child, int signal)
{
	int status;

	CHECK(waitpid(child, &status, __WALL) == child && status >> 8 == signal);
}

MODE(tracer_attaches)
{
	pid_t child = checked_fork();

	if (!child) {
		while (!word)
			work(100);
		while (word == 1)
			nap();
		_exit((int)word);
	}
	CHECK(!ptrace(PTRACE_ATTACH, child, 0, 0));
	await_stop(child, SIGSTOP);
	CHECK(!ptrace(PTRACE_POKEDATA, child, &word, 1L) && !ptrace(PTRACE_DETACH, child, 0, 0));
	usleep(100);
	CHECK(!ptrace(PTRACE_SEIZE, child, 0, 0) && !ptrace(PTRACE_INTERRUPT, child, 0, 0));
	await_stop(child, SIGTRAP | PTRACE_EVENT_STOP << 8);
	CHECK(!ptrace(PTRACE_POKEDATA, child, &word, 5L) && !ptrace(PTRACE_CONT, child, 0, 0));
	CHECK(reap(child) == W_EXITCODE(5, 0));
}

static pid_t start_tracee(void)
{
	pid_t child = checked_fork();

	if (!child) {
		CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0));
		exec_exit("6");
	}
	await_stop(child, SIGTRAP);
	return child;
}

MODE(tracer_of_an_exec)
{
	pid_t child = start_tracee();

	CHECK(!ptrace(PTRACE_CONT, child, 0, 0) && reap(child) == W_EXITCODE(6, 0));
}

/* The scheduler refuses this one. */
MODE(stepping_tracer)
{
	pid_t child = start_tracee();

	CHECK(!ptrace(PTRACE_SINGLESTEP, child, 0, 0));
	await_stop(child, SIGTRAP);
	CHECK(!kill(child, SIGKILL) && reap(child) == SIGKILL);
}
