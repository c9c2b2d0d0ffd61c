// SPDX-License-Identifier: GPL-2.0
/*
 * relay none|pipe|terminal COMMAND...
 *
 * Run a command with that kind of input, and carry its streams and its exit
 * status over the port on descriptor 3. A frame is a kind, a big-endian 16-bit
 * length and the data. When the command ends, so does every other process.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#define PORT		3
#define HEADER_SIZE	3
#define CHUNK		16384
#define DRIVER		"/sys/bus/virtio/drivers/virtio_console/"

/* The relay's ends of the command's streams, or -1. */
static int input = -1, output = -1, errors = -1;

/* Input from the host that the command has yet to take. */
static uint8_t backlog[UINT16_MAX];
static size_t backlog_start, backlog_end;

static int check(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static bool port_connects(void)
{
	struct pollfd port = { .fd = PORT };

	for (int tries = 0; tries < 200; tries++) {
		if (!check(poll(&port, 1, 0), "poll"))
			return true;
		usleep(10000);
	}
	return false;
}

/* Returns false if nothing matches. */
static bool find(const char *pattern, char path[PATH_MAX])
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return false;
	snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
	globfree(&found);
	return true;
}

static void put(const char *path, const char *text)
{
	int fd = check(open(path, O_WRONLY), path);

	check((int)write(fd, text, strlen(text)), path);
	close(fd);
}

/*
 * After a suspend, Linux 7.3 asks whether the host is there before it can take the answer, and
 * waits for ever. A driver that is bound anew asks again.
 */
static void reconnect_port(void)
{
	char path[PATH_MAX];
	int fd = -1;

	if (!find(DRIVER "virtio*", path))
		errx(1, "the port's device is gone");
	put(DRIVER "unbind", basename(path));
	put(DRIVER "bind", basename(path));
	while (fd < 0) {
		usleep(10000);
		if (find("/dev/vport*p1", path))
			fd = open(path, O_RDWR);
	}
	check(dup2(fd, PORT), "dup2");
	close(fd);
}

/* The data is already in @frame, after room for the header. */
static void send_frame(char kind, uint8_t *frame, size_t length)
{
	frame[0] = kind;
	frame[1] = length >> 8;
	frame[2] = length;
	length += HEADER_SIZE;
	if (!port_connects())
		reconnect_port();
	for (size_t done = 0; done < length;)
		done += check((int)write(PORT, frame + done, length - done), "write");
}

static void receive(uint8_t *data, size_t length)
{
	for (size_t done = 0; done < length;)
		done += check((int)read(PORT, data + done, length - done), "read");
}

/* Return whether there was anything to send. */
static bool forward_output(int *stream, char kind)
{
	uint8_t frame[HEADER_SIZE + CHUNK];
	ssize_t length = read(*stream, frame + HEADER_SIZE, CHUNK);

	if (length > 0)
		send_frame(kind, frame, length);
	else if (!length || errno != EAGAIN)
		*stream = -1;
	return length > 0;
}

static void end_input(void)
{
	close(input);
	input = -1;
	backlog_start = backlog_end;
}

/* The host sends only input. An empty frame is its end. */
static void receive_input(void)
{
	uint8_t header[HEADER_SIZE];

	receive(header, sizeof(header));
	backlog_start = 0;
	backlog_end = header[1] << 8 | header[2];
	receive(backlog, backlog_end);
	if (!backlog_end)
		end_input();
}

static void forward_input(void)
{
	ssize_t length = write(input, backlog + backlog_start, backlog_end - backlog_start);

	if (length >= 0)
		backlog_start += length;
	else if (errno != EAGAIN)
		end_input();
}

/* Make a pipe for the command's descriptor @fd, and return the relay's end. */
static int open_pipe(int fd, int streams[3])
{
	int ends[2];

	check(pipe2(ends, O_CLOEXEC), "pipe");
	/* Any user may reopen it as /dev/stdout and the like. */
	check(fchmod(ends[0], 0666), "fchmod");
	streams[fd] = ends[fd != STDIN_FILENO];
	return ends[fd == STDIN_FILENO];
}

static void open_streams(const char *kind, int streams[3])
{
	if (!strcmp(kind, "terminal")) {
		check(openpty(&output, streams, NULL, NULL, NULL), "openpty");
		input = check(dup(output), "dup");
		streams[1] = streams[0];
		streams[2] = streams[0];
		return;
	}
	if (!strcmp(kind, "pipe"))
		input = open_pipe(STDIN_FILENO, streams);
	else
		streams[0] = check(open("/dev/null", O_RDONLY), "/dev/null");
	output = open_pipe(STDOUT_FILENO, streams);
	errors = open_pipe(STDERR_FILENO, streams);
}

static pid_t start(const char *kind, char **command)
{
	int streams[3];
	pid_t child;

	open_streams(kind, streams);
	child = check(fork(), "fork");
	if (child) {
		for (int fd = 0; fd < 3; fd++)
			close(streams[fd]);
		return child;
	}

	if (isatty(streams[0])) {
		check(login_tty(streams[0]), "login_tty");
	} else {
		check(setsid(), "setsid");
		for (int fd = 0; fd < 3; fd++)
			check(dup2(streams[fd], fd), "dup2");
	}
	closefrom(PORT);
	execvp(command[0], command);
	err(errno == ENOENT ? 127 : 126, "%s", command[0]);
}

static void relay_until_exit(pid_t child)
{
	int pidfd = check((int)syscall(SYS_pidfd_open, child, 0), "pidfd_open");

	for (;;) {
		bool waiting = backlog_start < backlog_end;
		struct pollfd fds[] = {
			{ .fd = pidfd, .events = POLLIN },
			{ .fd = output, .events = POLLIN },
			{ .fd = errors, .events = POLLIN },
			{ .fd = waiting ? input : -1, .events = POLLOUT },
			{ .fd = waiting || input < 0 ? -1 : PORT, .events = POLLIN },
		};

		check(poll(fds, sizeof(fds) / sizeof(*fds), -1), "poll");
		if (fds[0].revents)
			return;
		if (fds[1].revents)
			forward_output(&output, 'O');
		if (fds[2].revents)
			forward_output(&errors, 'E');
		if (fds[3].revents)
			forward_input();
		if (fds[4].revents)
			receive_input();
	}
}

int main(int argc, char **argv)
{
	uint8_t frame[HEADER_SIZE + 1];
	pid_t child;
	int status;

	if (argc < 3)
		errx(1, "usage: relay none|pipe|terminal COMMAND...");
	child = start(argv[1], argv + 2);
	if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
		err(1, "signal");
	fcntl(input, F_SETFL, O_NONBLOCK);
	fcntl(output, F_SETFL, O_NONBLOCK);
	fcntl(errors, F_SETFL, O_NONBLOCK);

	relay_until_exit(child);
	check(waitpid(child, &status, 0), "waitpid");
	kill(-1, SIGKILL);
	while (forward_output(&output, 'O'))
		;
	while (forward_output(&errors, 'E'))
		;
	frame[HEADER_SIZE] = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame('X', frame, 1);
	return 0;
}
