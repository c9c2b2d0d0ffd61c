// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "debug.h"
#include "util.h"

/* Held by descriptor: one that ends under gdb may have its id reused. */
struct adopted {
	pid_t pid;
	int fd;
};

static char program[PATH_MAX];
static DECLARE_LIST(struct adopted, adopted);

void gdb_require(void)
{
	const char *path = getenv("PATH") ?: "/usr/bin:/bin";
	struct stat file;

	do {
		int length = (int)strcspn(path, ":");

		snprintf(program, sizeof(program), "%.*s/gdb", length ?: 1, length ? path : ".");
		if (!stat(program, &file) && S_ISREG(file.st_mode) && !access(program, X_OK))
			return;
		path += length;
	} while (*path++);
	die("--gdb needs gdb, which is not in PATH; install it");
}

/* Returns false if it was known. */
static bool adopt(pid_t pid)
{
	for (size_t i = 0; i < adopted.count; i++) {
		if (adopted.at[i].pid == pid)
			return false;
	}
	list_add(&adopted, { pid, (int)syscall(SYS_pidfd_open, pid, 0) });
	return true;
}

/* Zero if it has none. */
static pid_t parent_of(pid_t pid)
{
	char path[32], line[256];
	pid_t parent = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	file = fopen(path, "re");
	if (!file)
		return 0;
	while (!parent && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "PPid:", strlen("PPid:")))
			parent = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
	}
	fclose(file);
	return parent;
}

/*
 * Between us and the program is its namespace's init, whose end takes along any
 * process that is made under gdb. Only our own descendants are adopted for that.
 */
void gdb_adopt(pid_t pid)
{
	pid_t self = getpid(), up = pid;

	if (!adopt(pid))
		return;
	while (up && up != self)
		up = parent_of(up);
	if (!up)
		return;
	for (up = parent_of(pid); up && up != self && adopt(up);)
		up = parent_of(up);
}

static void kill_adopted(void)
{
	for (size_t i = 0; i < adopted.count; i++)
		syscall(SYS_pidfd_send_signal, adopted.at[i].fd, SIGKILL, NULL, 0);
	while (adopted.count) {
		struct pollfd end = { .fd = adopted.at[--adopted.count].fd, .events = POLLIN };

		if (end.fd < 0)
			continue;
		while (poll(&end, 1, SIGNALS_GRACE_MS) < 0 && errno == EINTR)
			;
		close(end.fd);
	}
}

/* gdb numbers the threads that it attaches to in the order of this directory. */
static unsigned int gdb_number(pid_t pid, pid_t tid)
{
	unsigned int number = 0;
	struct dirent *entry;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return 1;
	while ((entry = readdir(tasks))) {
		number += entry->d_name[0] != '.';
		if (strtol(entry->d_name, NULL, 10) == tid)
			break;
	}
	closedir(tasks);
	return number;
}

pid_t gdb_start(const char *const *argv, const int *fds)
{
	pid_t gdb = fork();

	if (gdb < 0)
		message("cannot start gdb: %s", strerror(errno));
	if (gdb)
		return gdb;
	for (; fds && *fds >= 0; fds++)
		fcntl(*fds, F_SETFD, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signals_restore();
	execv(program, (char *const *)argv);
	message("cannot run %s: %s", program, strerror(errno));
	_exit(STATUS_FAILED);
}

static pid_t attach_gdb(pid_t pid, pid_t tid)
{
	char process[16], select[32];

	snprintf(process, sizeof(process), "%d", pid);
	snprintf(select, sizeof(select), "thread %u", gdb_number(pid, tid));
	return gdb_start((const char *const[]){
		"gdb", "-q", "-iex", "set sysroot /",
		/* This signal is what holds the threads. */
		"-ex", "handle SIGSTOP nostop noprint nopass", "-ex", "set scheduler-locking step",
		"-p", process, "-ex", select, NULL
	}, NULL);
}

int gdb_await(pid_t gdb, int signal_fd)
{
	struct pollfd signals = { .fd = signal_fd, .events = POLLIN };
	struct signal_event event;
	int status = 0, ended_by = 0;

	while (!waitpid(gdb, &status, WNOHANG)) {
		poll(&signals, 1, -1);
		while (signals_next(&event)) {
			if (event.number == SIGCHLD || event.from_keyboard)
				continue;
			ended_by = event.number;
			kill(gdb, SIGTERM);
		}
	}
	return ended_by ? STATUS_SIGNAL_BASE + ended_by : exit_status(status);
}

/* The module has let go of the program, so if we are killed, this child must end it. */
static _Noreturn void become_keeper(pid_t parent)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == parent)
		sigwaitinfo(&all, NULL);
	kill_adopted();
	_exit(EXIT_SUCCESS);
}

int gdb_run(pid_t pid, pid_t tid)
{
	int signal_fd = signals_catch(), status = STATUS_FAILED;
	pid_t self = getpid(), keeper = fork(), gdb;

	if (!keeper)
		become_keeper(self);
	if (keeper < 0)
		message("cannot start gdb: %s", strerror(errno));
	gdb = keeper < 0 ? keeper : attach_gdb(pid, tid);
	signals_unblock();
	if (gdb > 0)
		status = gdb_await(gdb, signal_fd);

	kill_adopted();
	if (keeper > 0 && !kill(keeper, SIGKILL))
		waitpid(keeper, NULL, 0);
	return status;
}
