// SPDX-License-Identifier: GPL-2.0
/*
 * job 'STEP...' COMMAND...: be the shell of a new terminal, with COMMAND as its job. Take the
 * steps, copy what the job prints, and exit as it does. It keeps our stderr.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define PATIENCE_SECONDS	60
#define MOMENT_US		20000
/* A storm that stopped the job less often has shown nothing. */
#define FEWEST_STOPS		4

static int master, terminal, status;
static bool ended;
static char **command;
static pid_t job;

/* Returns the byte, or -1 if none comes. */
static int copy_byte(int timeout_ms)
{
	struct pollfd output = { .fd = master, .events = POLLIN };
	unsigned char byte;

	if (poll(&output, 1, timeout_ms) != 1 || read(master, &byte, 1) != 1)
		return -1;
	return putchar(byte);
}

static void give_up(int number)
{
	static const char late[] = "job: the steps have taken too long\n";

	kill(-job, SIGKILL);
	if (number && write(STDERR_FILENO, late, strlen(late)) < 0)
		abort();
	_exit(EXIT_FAILURE);
}

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	while (copy_byte(0) >= 0)
		;
	fflush(stdout);
	warnx("not true: %s", what);
	give_up(0);
}

static void become_job(bool foreground)
{
	setpgid(0, 0);
	if (foreground)
		tcsetpgrp(terminal, getpid());
	signal(SIGTSTP, SIG_DFL);
	signal(SIGTTIN, SIG_DFL);
	signal(SIGTTOU, SIG_DFL);
	dup2(terminal, STDIN_FILENO);
	dup2(terminal, STDOUT_FILENO);
	execvp(*command, command);
	err(EXIT_FAILURE, "%s", *command);
}

/* Returns after the exec, so that no signal for the job is lost. */
static void start(int foreground)
{
	int ends[2];
	char none;

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	job = fork();
	if (!job)
		become_job(foreground);
	close(ends[1]);
	if (job < 0 || read(ends[0], &none, 1))
		err(EXIT_FAILURE, "cannot run the job");
}

static void await_byte(int wanted)
{
	while (copy_byte(-1) != wanted)
		;
}

static void type(const char *text)
{
	require(write(master, text, strlen(text)) == (ssize_t)strlen(text), "keys get through");
}

static void type_input(int letter)
{
	type((char[]){ (char)letter, '\n', 0 });
}

/* The next line of the file "keys". */
static void type_keys(int unused)
{
	static FILE *keys;
	char line[256];

	(void)unused;
	keys = keys ?: fopen("keys", "re");
	require(keys && fgets(line, sizeof(line), keys), "there are keys left to type");
	type(line);
}

static void type_control(int letter)
{
	type((char[]){ (char)(letter & 0x1f), 0 });
}

/* Or its end. */
static void await_stop(int number)
{
	require(waitpid(job, &status, WUNTRACED) == job, "the job is there");
	ended = !WIFSTOPPED(status);
	require(ended || WSTOPSIG(status) == number, "the right signal has stopped the job");
	tcsetpgrp(terminal, getpgrp());
}

static void stop(int number)
{
	if (number == SIGTSTP)
		type("\032");
	else
		kill(-job, number);
	await_stop(number);
}

/* The line waits for a moment, so that it wakes whoever else would read it. */
static void resume(int foreground)
{
	char line[8];

	type("fg\n");
	usleep(MOMENT_US);
	require(read(terminal, line, sizeof(line)) == 3, "the shell gets what is typed");
	if (foreground)
		tcsetpgrp(terminal, job);
	kill(-job, SIGCONT);
}

/* Stop and continue the job in each way in turn, until it ends. */
static void storm(int pause_us)
{
	static const int ways[] = { SIGTSTP, SIGSTOP, SIGTTIN, SIGTTOU };
	size_t stops = 0;

	for (;; stops++) {
		usleep(pause_us);
		while (copy_byte(0) >= 0)
			;
		stop(ways[stops % ARRAY_SIZE(ways)]);
		if (ended)
			break;
		resume(true);
	}
	require(stops >= FEWEST_STOPS, "the job lasts for several stops");
}

static bool is_ours_and_runs(const char *path)
{
	char line[512] = "", *field;
	FILE *file = fopen(path, "re");
	pid_t pid;

	if (!file)
		return false;
	field = fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;
	fclose(file);
	pid = (pid_t)strtol(line, NULL, 10);
	return field && field[2] == 'R' && pid != getpid() && getsid(pid) == getpid();
}

/* Until no other thread of the session has run for so many @looks. */
static void await_standstill(int looks)
{
	for (int quiet = 0; quiet < looks; quiet++) {
		glob_t threads;

		require(!glob("/proc/[0-9]*/task/*/stat", 0, NULL, &threads), "there is a /proc");
		for (size_t i = 0; i < threads.gl_pathc; i++)
			quiet = is_ours_and_runs(threads.gl_pathv[i]) ? -1 : quiet;
		globfree(&threads);
		usleep(MOMENT_US);
	}
}

static void expect_canonical(int wanted)
{
	struct termios modes;

	require(!tcgetattr(terminal, &modes) && !!(modes.c_lflag & ICANON) == wanted,
		"the terminal has the right modes");
}

static void set_modes(int local)
{
	struct termios modes;

	tcgetattr(terminal, &modes);
	modes.c_oflag &= ~OPOST;
	modes.c_lflag = (modes.c_lflag & ~ECHO) | local;
	tcsetattr(terminal, TCSANOW, &modes);
}

static void linger(int ms)
{
	poll(NULL, 0, ms);
}

static void signal_job(int number)
{
	kill(-job, number);
}

static const struct step {
	const char *name;
	void (*take)(int argument);
	int argument;
} steps[] = {
	{ "start", start, true },
	{ "start&", start, false },
	{ "tostop", set_modes, TOSTOP },
	{ "line", await_byte, '\n' },
	{ "type", type_input, 'x' },
	{ "mark", await_byte, '@' },
	{ "keys", type_keys, 0 },
	{ "ctrl-c", type_control, 'C' },
	{ "ctrl-z", stop, SIGTSTP },
	{ "sigstop", stop, SIGSTOP },
	{ "stops", await_stop, SIGTSTP },
	{ "stops-reading", await_stop, SIGTTIN },
	{ "stops-writing", await_stop, SIGTTOU },
	{ "still", await_standstill, 3 },
	{ "pause", linger, 200 },
	{ "linger", linger, 2500 },
	{ "fg", resume, true },
	{ "bg", resume, false },
	{ "storm", storm, MOMENT_US },
	{ "canonical", expect_canonical, true },
	{ "raw", expect_canonical, false },
	{ "kill", signal_job, SIGTERM },
};

static int be_shell(char *script)
{
	if (setsid() < 0 || openpty(&master, &terminal, NULL, NULL, NULL) ||
	    ioctl(terminal, TIOCSCTTY, 0))
		err(EXIT_FAILURE, "cannot make a terminal");
	fcntl(master, F_SETFD, FD_CLOEXEC);
	fcntl(terminal, F_SETFD, FD_CLOEXEC);
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	signal(SIGALRM, give_up);
	alarm(PATIENCE_SECONDS);
	set_modes(NOFLSH);

	for (const char *name; (name = strsep(&script, " "));) {
		const struct step *step = steps;

		require(!ended, "the job lasts for all the steps");
		while (strcmp(step->name, name) != 0)
			if (++step == steps + ARRAY_SIZE(steps))
				errx(EXIT_FAILURE, "no step is called %s", name);
		step->take(step->argument);
	}
	while (copy_byte(MOMENT_US / 1000) >= 0 || !ended)
		ended = ended || waitpid(job, &status, WNOHANG | WUNTRACED);
	require(WIFEXITED(status), "the job exits");
	return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	pid_t shell;

	if (argc < 3)
		errx(EXIT_FAILURE, "usage: job 'STEP...' COMMAND...");
	command = argv + 2;
	/* The leader of a group could not start a session. */
	shell = fork();
	if (!shell)
		return be_shell(argv[1]);
	if (shell < 0 || waitpid(shell, &status, 0) < 0 || !WIFEXITED(status))
		errx(EXIT_FAILURE, "the shell has failed");
	return WEXITSTATUS(status);
}
