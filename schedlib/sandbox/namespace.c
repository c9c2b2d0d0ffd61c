// SPDX-License-Identifier: MIT
/*
 * Three processes: the caller, which stands in for the program outside; the
 * namespace's init; and the program, which must not be init because init
 * ignores signals that it has no handler for.
 *
 * Init sends the stand-in an errno value, zero once the program exists. If the
 * program ends before its descendants, init also sends its status and stays,
 * since its own exit would kill them. An init that takes requests sends no status, and the stand-in
 * stays for as long as it does.
 *
 * All three share one address space until the program's exec, since a copy costs more than
 * most of a short run. The program takes over the caller's stack; the others have their own.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "startup.h"

#define STATUS_FAILED		125
#define STATUS_SIGNAL_BASE	128
#define CLEANUP_WAIT_US		10000
#define CLEANUP_WAITS		1000
#define STACK_BYTES		(128 << 10)
#define TOP(stack)		((stack) + sizeof(stack))

enum { STAND_IN, INIT, PROGRAM, NR_STACKS };

/* Only a child uses this, and only once. */
static struct {
	const struct isolation *isolation;
	uid_t uid;
	gid_t gid;
	bool own_users;
	int channel[2];
	int error;
	ucontext_t caller;
	char stacks[NR_STACKS][STACK_BYTES] __attribute__((__aligned__(16)));
} start;

static _Noreturn void exit_like(int status)
{
	_exit(WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status));
}

static int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return errno;
	error = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return error;
}

static int map_id(const char *path, unsigned int real, unsigned int shown)
{
	char line[32];

	snprintf(line, sizeof(line), "%u %u 1", shown, real);
	return write_file(path, line);
}

int sched_map_identity(uid_t uid, gid_t gid, uid_t shown_uid, gid_t shown_gid)
{
	return map_id("/proc/self/uid_map", uid, shown_uid) ?:
	       write_file("/proc/self/setgroups", "deny") ?:
	       map_id("/proc/self/gid_map", gid, shown_gid);
}

/* Only /proc stops propagating, so other mounts still come and go as outside. */
static void mount_proc(const struct isolation *isolation)
{
	if (mount(NULL, "/proc", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		sched_isolation_warn(isolation, "cannot mount the program's own /proc: %s; %s",
				     strerror(errno), isolation->proc_advice);
}

/* A copy held here would keep a pipe from its end, or a thread under control. */
static int close_all_but(int fd)
{
	if (fd > 0)
		syscall(SYS_close_range, 0, fd - 1, 0);
	syscall(SYS_close_range, fd + 1, ~0U, 0);
	return fd;
}

static bool send_int(int fd, int value)
{
	return write(fd, &value, sizeof(value)) == sizeof(value);
}

static bool receive_int(int fd, int *value)
{
	return read(fd, value, sizeof(*value)) == sizeof(*value);
}

static _Noreturn void reap(pid_t program, int channel)
{
	int status = 0;
	pid_t pid;

	do {
		pid = waitpid(-1, &status, __WALL);
	} while (pid > 0 && pid != program);

	do {
		pid = waitpid(-1, NULL, __WALL | WNOHANG);
	} while (pid > 0);

	if (!pid) {
		send_int(channel, status);
		while (waitpid(-1, NULL, __WALL) > 0)
			;
	}
	exit_like(status);
}

/* A pid is to be the next, a negative one is to be killed, and zero asks for the next. */
static int ask_init(int requests, pid_t pid)
{
	ssize_t length;
	int answer;

	if (send(requests, &pid, sizeof(pid), MSG_NOSIGNAL) < 0)
		return -errno;
	do
		length = read(requests, &answer, sizeof(answer));
	while (length < 0 && errno == EINTR);
	return length == sizeof(answer) ? answer : -ESRCH;
}

int sched_set_next_pid(int requests, pid_t pid)
{
	return -ask_init(requests, pid);
}

pid_t sched_next_pid(int requests)
{
	return ask_init(requests, 0);
}

void sched_reap_pid(int requests, pid_t pid)
{
	ask_init(requests, -pid);
}

/* Only a process of the namespace can do this, and the program has given up the right. */
static int answer_request(pid_t pid)
{
	static int fd = -1;
	char text[16] = "";
	int length;

	if (pid < 0)
		return kill(-pid, SIGKILL) || waitpid(-pid, NULL, __WALL) < 0 ? -errno : 0;
	if (fd < 0)
		fd = open("/proc/sys/kernel/ns_last_pid", O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (!pid)
		return pread(fd, text, sizeof(text) - 1, 0) < 0 ? -errno :
								  (int)strtol(text, NULL, 10) + 1;
	length = snprintf(text, sizeof(text), "%d", pid - 1);
	return pwrite(fd, text, length, 0) < 0 ? -errno : 0;
}

static _Noreturn void serve(pid_t program, int requests)
{
	struct pollfd fds[2] = { { .fd = requests, .events = POLLIN }, { .events = POLLIN } };
	struct signalfd_siginfo info;
	int status = 0, found, next;
	sigset_t ended;
	pid_t pid;

	sigemptyset(&ended);
	sigaddset(&ended, SIGCHLD);
	fds[1].fd = signalfd(-1, &ended, SFD_CLOEXEC);
	if (fds[1].fd < 0) {
		close(requests);
		reap(program, -1);
	}
	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents && read(fds[1].fd, &info, sizeof(info)) < 0)
			break;
		while ((pid = waitpid(-1, &found, __WALL | WNOHANG)) > 0)
			status = pid == program ? found : status;
		if (pid < 0 || (fds[0].revents && (!receive_int(requests, &next) ||
						   !send_int(requests, answer_request(next)))))
			break;
	}
	exit_like(status);
}

/* In the program, or after a failure in the stand-in: return from sched_enter_namespaces(). */
static int resume_caller(void *unused)
{
	return setcontext(&start.caller);
}

static int init_main(void *unused)
{
	const struct isolation *isolation = start.isolation;
	int error = !start.own_users ? 0 :
		    sched_map_identity(start.uid, start.gid, start.uid, start.gid);
	int channel = start.channel[1], requests = isolation->requests - 1;
	pid_t program = -1;

	if (!error) {
		mount_proc(isolation);
		error = isolation->set_up ? isolation->set_up(isolation->data) : 0;
	}
	if (!error) {
		program = clone(resume_caller, TOP(start.stacks[PROGRAM]), CLONE_VM | SIGCHLD,
				NULL);
		/* A directory that is in use cannot be taken out of a private world. */
		error = program < 0 || chdir("/") ? errno : 0;
	}
	if (!error && requests >= 0 && send_int(channel, 0))
		serve(program, close_all_but(requests));
	send_int(close_all_but(channel), error);
	if (error)
		_exit(STATUS_FAILED);
	reap(program, channel);
}

/* Returns only if init could not start the program. */
static int stand_in(pid_t init, int channel)
{
	int error, status;

	if (!receive_int(channel, &error))
		error = ESRCH;
	if (error) {
		waitpid(init, NULL, 0);
		return error;
	}
	if (!receive_int(close_all_but(channel), &status) && waitpid(init, &status, 0) < 0)
		_exit(STATUS_FAILED);
	exit_like(status);
}

/* Unlike unshare(), this leaves the caller as it was if a later step fails. */
static pid_t start_init(unsigned long namespaces)
{
	return clone(init_main, TOP(start.stacks[INIT]),
		     (int)namespaces | CLONE_NEWPID | CLONE_NEWNS | CLONE_VM | SIGCHLD, NULL);
}

bool sched_await_cleanup(int *waits)
{
	return ++*waits < CLEANUP_WAITS && !usleep(CLEANUP_WAIT_US);
}

static void stand_in_main(void)
{
	unsigned long more = start.isolation->namespaces;
	int waits = 0, error;
	pid_t init;

	do
		init = start_init(more);
	while (init < 0 && errno == ENOSPC && more && sched_await_cleanup(&waits));
	/* A user namespace would cost root its privileges, so it comes second. */
	if (init < 0 && errno == EPERM && !more) {
		start.own_users = true;
		init = start_init(CLONE_NEWUSER);
	}
	error = init < 0 ? errno : 0;
	close(start.channel[1]);
	start.error = error ?: stand_in(init, start.channel[0]);
	close(start.channel[0]);
	resume_caller(NULL);
}

int sched_enter_namespaces(const struct isolation *isolation)
{
	ucontext_t own;
	sigset_t all;

	start.isolation = isolation;
	start.uid = geteuid();
	start.gid = getegid();
	if (pipe2(start.channel, O_CLOEXEC))
		return errno;

	/* Signals for the process group are the program's to act on. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);

	getcontext(&own);
	own.uc_stack = (stack_t){ .ss_sp = start.stacks[STAND_IN], .ss_size = STACK_BYTES };
	makecontext(&own, stand_in_main, 0);
	return swapcontext(&start.caller, &own) ? errno : start.error;
}
