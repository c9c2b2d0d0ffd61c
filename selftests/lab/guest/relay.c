// SPDX-License-Identifier: GPL-2.0
/*
 * relay job
 * relay none|STREAMS[:ROWSxCOLUMNS] COMMAND...
 *
 * The guest's end of the port on descriptor 3. A frame is a kind, a big-endian
 * 16-bit length and the data.
 *
 * The first form says that the guest is up, and copies the host's input to
 * stdout. The second runs a command, and carries its streams and its exit
 * status. When the command ends, so does every other process.
 *
 * STREAMS has a letter for each of stdin, stdout and stderr: n for /dev/null,
 * p for a pipe, t for a terminal, or c for a terminal whose echo and newlines
 * the host sees to. "none" is npp, and takes no frames from the host.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/random.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define PORT		3
#define HEADER_SIZE	3
#define CHUNK		16384
#define DRIVER		"/sys/bus/virtio/drivers/virtio_console/"
/* How long the others in a command's group may take to act on the signal that ended it. */
#define GRACE_MS	10000

/* As in detpmu_lab/guest.py. */
enum frame_kind {
	FRAME_STDOUT	= 'O',
	FRAME_STDERR	= 'E',
	FRAME_STATUS	= 'X',
	FRAME_TAKEN	= 'A',	/* the last input; only then may more come */
	/* From the host: */
	FRAME_INPUT	= 'I',	/* an empty one is its end */
	FRAME_SIGNAL	= 'S',
	FRAME_SIZE	= 'W',	/* of the terminal, as ROWSxCOLUMNS */
	FRAME_CLOSE	= 'C',	/* nobody reads the frames of this kind any more */
	FRAME_RESUMED	= 'R',	/* nanoseconds since 1970, a space, and random text */
};

/* The relay's ends of the command's streams, or -1. */
static int input = -1, output = -1, errors = -1, terminal = -1;
static char terminal_kind = FRAME_STDERR;

/* Input from the host that the command has yet to take. */
static uint8_t backlog[UINT16_MAX];
static size_t backlog_start, backlog_end;

static bool signalled;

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

static void send_byte(char kind, uint8_t value)
{
	uint8_t frame[HEADER_SIZE + 1] = { [HEADER_SIZE] = value };

	send_frame(kind, frame, 1);
}

static void receive(void *data, size_t length)
{
	for (size_t done = 0; done < length;)
		done += check((int)read(PORT, (char *)data + done, length - done), "read");
}

/* Return its data, with a NUL after it, which stays until the next call. */
static const char *receive_frame(uint8_t *kind, size_t *length)
{
	static char data[UINT16_MAX + 1];
	uint8_t header[HEADER_SIZE];

	receive(header, sizeof(header));
	*kind = header[0];
	*length = header[1] << 8 | header[2];
	receive(data, *length);
	data[*length] = 0;
	return data;
}

/* Every guest that comes from one snapshot has its date and its random numbers. */
static void catch_up(const char *text)
{
	long long ns = strtoll(text, NULL, 10);
	struct timespec now = { .tv_sec = ns / 1000000000, .tv_nsec = ns % 1000000000 };
	int fd = check(open("/dev/urandom", O_WRONLY), "/dev/urandom");

	check(clock_settime(CLOCK_REALTIME, &now), "clock_settime");
	check((int)write(fd, text, strlen(text)), "/dev/urandom");
	check(ioctl(fd, RNDRESEEDCRNG), "RNDRESEEDCRNG");
	close(fd);
}

static int receive_job(void)
{
	send_byte(FRAME_STATUS, 0);
	for (;;) {
		size_t length;
		uint8_t kind;
		const char *data = receive_frame(&kind, &length);

		if (kind == FRAME_RESUMED)
			catch_up(data);
		else if (!length)
			return fclose(stdout) ? 1 : 0;
		else if (fwrite(data, length, 1, stdout) != 1)
			err(1, "the job");
	}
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

static void close_stream(int *stream)
{
	close(*stream);
	*stream = -1;
}

static void queue_input(const char *data, size_t length)
{
	struct termios modes;

	if (input < 0)
		return;
	backlog_start = 0;
	backlog_end = length;
	memcpy(backlog, data, length);
	if (length)
		return;
	if (tcgetattr(input, &modes))
		close_stream(&input);
	else
		backlog[backlog_end++] = modes.c_cc[VEOF];
}

static void resize_terminal(const char *text)
{
	char *rest;
	struct winsize size = { .ws_row = strtoul(text, &rest, 10) };

	size.ws_col = strtoul(rest + 1, NULL, 10);
	ioctl(terminal, TIOCSWINSZ, &size);
}

static void serve_host(pid_t child)
{
	size_t length;
	uint8_t kind;
	const char *data = receive_frame(&kind, &length);

	switch (kind) {
	case FRAME_INPUT:
		queue_input(data, length);
		break;
	case FRAME_SIGNAL:
		signalled |= data[0] != SIGUSR1 && data[0] != SIGUSR2;
		/* It may have yet to make its group. */
		if (kill(data[0] == SIGKILL ? -1 : -child, data[0]))
			kill(child, data[0]);
		break;
	case FRAME_SIZE:
		resize_terminal(data);
		break;
	case FRAME_CLOSE:
		close_stream(data[0] == FRAME_STDOUT ? &output : &errors);
		break;
	default:
		errx(1, "the host sent a frame of kind %d", kind);
	}
}

static void forward_input(void)
{
	ssize_t length = write(input, backlog + backlog_start, backlog_end - backlog_start);

	if (length < 0) {
		if (errno != EAGAIN)
			close_stream(&input);
		return;
	}
	backlog_start += length;
	if (backlog_start == backlog_end)
		send_byte(FRAME_TAKEN, 0);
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

/* Return the command's side, or -1 if it is to have no terminal. */
static int open_terminal(const char *kinds)
{
	struct termios modes;
	int fd;

	if (!strpbrk(kinds, "tc"))
		return -1;
	check(openpty(&terminal, &fd, NULL, NULL, NULL), "openpty");
	check(tcgetattr(fd, &modes), "tcgetattr");
	modes.c_iflag |= IUTF8;
	if (strchr(kinds, 'c')) {
		modes.c_lflag &= ~ECHO;
		modes.c_oflag &= ~OPOST;
	}
	check(tcsetattr(fd, TCSANOW, &modes), "tcsetattr");
	if (kinds[3] == ':')
		resize_terminal(kinds + 4);
	return fd;
}

static void open_streams(const char *kinds, int tty, int streams[3])
{
	int *ends[] = { &input, &output, &errors };

	for (int fd = 0; fd < 3; fd++) {
		if (kinds[fd] == 'p') {
			*ends[fd] = open_pipe(fd, streams);
		} else if (kinds[fd] == 'n') {
			streams[fd] = check(open("/dev/null", O_RDWR), "/dev/null");
		} else {
			streams[fd] = check(dup(tty), "dup");
			if (fd == STDIN_FILENO)
				input = check(dup(terminal), "dup");
			if (fd == STDOUT_FILENO)
				terminal_kind = FRAME_STDOUT;
		}
	}
}

static pid_t start(const char *kinds, char **command)
{
	/* It stays open here too, for a command that closes its own and opens /dev/tty. */
	int tty = open_terminal(kinds);
	int streams[3];
	pid_t child;

	open_streams(kinds, tty, streams);
	child = check(fork(), "fork");
	if (child) {
		for (int fd = 0; fd < 3; fd++)
			close(streams[fd]);
		return child;
	}

	check(setsid(), "setsid");
	if (tty >= 0)
		check(ioctl(tty, TIOCSCTTY, 0), "TIOCSCTTY");
	for (int fd = 0; fd < 3; fd++)
		check(dup2(streams[fd], fd), "dup2");
	closefrom(PORT);
	execvp(command[0], command);
	err(errno == ENOENT ? 127 : 126, "%s", command[0]);
}

/* Serve the streams that are ready within @timeout, and return whether @pidfd is. */
static bool relay(pid_t child, int pidfd, int port, int timeout)
{
	struct pollfd fds[] = {
		{ .fd = pidfd, .events = POLLIN },
		{ .fd = output, .events = POLLIN },
		{ .fd = errors, .events = POLLIN },
		{ .fd = terminal, .events = POLLIN },
		{ .fd = backlog_start < backlog_end ? input : -1, .events = POLLOUT },
		{ .fd = port, .events = POLLIN },
	};

	check(poll(fds, sizeof(fds) / sizeof(*fds), timeout), "poll");
	if (fds[1].revents)
		forward_output(&output, FRAME_STDOUT);
	if (fds[2].revents)
		forward_output(&errors, FRAME_STDERR);
	if (fds[3].revents)
		forward_output(&terminal, terminal_kind);
	if (fds[4].revents)
		forward_input();
	if (fds[5].revents)
		serve_host(child);
	return fds[0].revents;
}

static long long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* A script dies of a signal at once, while the search that it started is saving its finding. */
static void wait_for_group(pid_t child, int port)
{
	long long end = milliseconds() + GRACE_MS;

	while (!kill(-child, 0) && milliseconds() < end)
		relay(child, -1, port, 20);
}

static int run(const char *kinds, int port, char **command)
{
	pid_t child = start(kinds, command);
	int pidfd = check((int)syscall(SYS_pidfd_open, child, 0), "pidfd_open");
	int status;

	if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
		err(1, "signal");
	fcntl(input, F_SETFL, O_NONBLOCK);
	fcntl(output, F_SETFL, O_NONBLOCK);
	fcntl(errors, F_SETFL, O_NONBLOCK);
	fcntl(terminal, F_SETFL, O_NONBLOCK);

	while (!relay(child, pidfd, port, -1))
		;
	check(waitpid(child, &status, 0), "waitpid");
	if (port >= 0 && (signalled || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)))
		wait_for_group(child, port);
	kill(-1, SIGKILL);
	while (forward_output(&output, FRAME_STDOUT))
		;
	while (forward_output(&errors, FRAME_STDERR))
		;
	while (forward_output(&terminal, terminal_kind))
		;
	send_byte(FRAME_STATUS, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "job"))
		return receive_job();
	if (argc < 3 || strlen(argv[1]) < 3)
		errx(1, "usage: relay job, or relay none|STREAMS[:ROWSxCOLUMNS] COMMAND...");
	if (!strcmp(argv[1], "none"))
		return run("npp", -1, argv + 2);
	return run(argv[1], PORT, argv + 2);
}
