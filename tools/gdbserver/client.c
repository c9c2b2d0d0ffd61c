// SPDX-License-Identifier: GPL-2.0
/* Whom the server talks to: a gdb that it starts, or whoever has its stdio or its socket. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "debug.h"
#include "internal.h"

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static char *directory;
static bool has_socket;
static int signal_fd, follow_up = -1;
static pid_t gdb;

/* Ctrl-C is for gdb, which tells us if it is meant for the program. */
static bool leave_to_gdb(int number)
{
	return gdb && (number == SIGINT || number == SIGQUIT);
}

static void remove_socket(void)
{
	if (has_socket)
		unlink(address.sun_path);
	if (directory)
		rmdir(directory);
	has_socket = false;
	free(directory);
	directory = NULL;
}

/* Returns the listener. Only its owner can open it, from the start. */
static int make_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	mode_t mask = umask(0177);

	has_socket = fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof(address));
	umask(mask);
	if (!has_socket || listen(fd, 1))
		die("cannot listen on \"%s\": %s; give --serve a new path", address.sun_path,
		    errno == EADDRINUSE ? "it exists" : strerror(errno));
	return fd;
}

/* The program gets no input, and its output goes to stderr. */
static void take_stdio(void)
{
	int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (input < 0 || output < 0 || null < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		die("cannot serve on stdio: %s", strerror(errno));
	close(null);
	connection_open(input, output);
}

void gdbserver_prepare(const char *path)
{
	char *parent;

	if (!path) {
		gdb_require();
	} else if (!strcmp(path, "-")) {
		take_stdio();
	} else {
		if (!*path || strlen(path) >= sizeof(address.sun_path))
			die("the path of a socket has 1 to %zu bytes; give --serve another",
			    sizeof(address.sun_path) - 1);
		parent = path_beside(path, ".");
		if (!faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) ||
		    access(parent, W_OK | X_OK))
			die("cannot listen on \"%s\": %s; give --serve a new path", path,
			    access(parent, W_OK | X_OK) ? strerror(errno) : "it exists");
		free(parent);
		snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	}
	signal_fd = signals_catch();
	signals_offer(leave_to_gdb);
	signals_unblock();
}

/* Reading the real files is quicker, and lets gdb load their scripts. */
static bool runs_real_file(pid_t tid)
{
	char link[32], path[PATH_MAX];
	struct stat real, own;

	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	return hostio_program_of(tid, path, sizeof(path)) && !stat(link, &own) &&
	       !stat(path, &real) && own.st_size == real.st_size && own.st_mtime == real.st_mtime;
}

static void start_gdb(bool has_real_files)
{
	char target[sizeof(address.sun_path) + 32], source[32];
	int script = file_in_memory();

	follow_up = file_in_memory();
	dprintf(script, "define hookpost-monitor\nsource /dev/fd/%d\nend\n", follow_up);
	snprintf(source, sizeof(source), "/dev/fd/%d", script);
	snprintf(target, sizeof(target), "target remote %s", address.sun_path);
	gdb = gdb_start((const char *const[]){
		"gdb", "-q", "-iex", has_real_files ? "set sysroot /" : "set sysroot target:",
		"-ix", source, "-ex", target, "-ex", "set scheduler-locking step", NULL
	}, (const int[]){ script, follow_up, -1 });
	close(script);
	if (gdb < 0)
		client_finish(STATUS_FAILED);
}

bool client_follow_up(const char *commands)
{
	return follow_up >= 0 && !ftruncate(follow_up, 0) &&
	       pwrite(follow_up, commands, strlen(commands), 0) >= 0;
}

static bool is_own(int fd)
{
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == geteuid() || !peer.uid);
}

void client_connect(const struct gdbserver_config *config, pid_t tid)
{
	int listener, fd = -1;

	if (config->socket && !strcmp(config->socket, "-"))
		return;
	if (!config->socket) {
		directory = allocated(strdup("/tmp/detpmu-gdb-XXXXXX"));
		if (!mkdtemp(directory))
			die("cannot make a directory in /tmp: %s; use --serve", strerror(errno));
		snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", directory);
	}
	listener = make_socket();
	if (config->socket)
		message("waiting for gdb: target remote %s", config->socket);
	else
		start_gdb(!config->source.file->is_pack && runs_real_file(tid));

	while (fd < 0) {
		fd = client_wait(listener, -1) ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
		if (fd >= 0 && !is_own(fd) && !close(fd))
			fd = -1;
	}
	close(listener);
	remove_socket();
	connection_open(fd, fd);
}

static bool gdb_has_ended(void)
{
	siginfo_t info = { 0 };

	return gdb > 0 && !waitid(P_PID, gdb, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid;
}

bool client_wait(int fd, int timeout_ms)
{
	struct pollfd polled[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = connection_fd(), .events = POLLIN },
		{ .fd = signal_fd, .events = POLLIN },
	};
	struct signal_event event;

	if (!connection_is_over())
		poll(polled, ARRAY_SIZE(polled), timeout_ms);
	if (polled[1].revents)
		connection_read();
	while (polled[2].revents && signals_next(&event))
		;
	if (signals_told_to_end() || (polled[2].revents && gdb_has_ended()) || connection_is_over())
		client_finish(EXIT_SUCCESS);
	return polled[0].revents;
}

void client_finish(int status)
{
	int ended_by = signals_told_to_end();

	remove_socket();
	/* gdb may go on with no program. */
	connection_close();
	if (gdb > 0 && ended_by)
		kill(gdb, SIGTERM);
	if (gdb > 0)
		status = gdb_await(gdb, signal_fd);
	exit(replicas_end(timeline_replica(), ended_by ? STATUS_SIGNAL_BASE + ended_by : status));
}
