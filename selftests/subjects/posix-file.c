// SPDX-License-Identifier: GPL-2.0
/* Pipes, FIFOs, socket pairs and eventfds. */
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "posix.h"

#define FIFO		"posix.fifo"

static int ends[2];

/* A blocking write takes all that it is given, however little room there is. */
static void write_large(void)
{
	pthread_t reader = start(drain, AS_POINTER(ends[0]));

	CHECK(write(ends[1], pattern(), LARGE) == LARGE);
	mark('w');
	close(ends[1]);
	join(reader);
}

MODE(pipe_large_write)
{
	small_pipe(ends);
	write_large();
}

static struct iovec *pieces(void)
{
	static struct iovec vector[4];
	char *bytes = (char *)pattern();

	vector[0] = (struct iovec){ bytes, 7 };
	vector[2] = (struct iovec){ bytes + 7, 70000 };
	vector[3] = (struct iovec){ bytes + 70007, LARGE - 70007 };
	return vector;
}

MODE(pipe_vectors)
{
	char first[2], second[8];
	struct iovec into[] = { { first, sizeof(first) }, { second, sizeof(second) } };
	pthread_t reader;

	small_pipe(ends);
	CHECK(write(ends[1], "abcde", 5) == 5 && readv(ends[0], into, 2) == 5);
	CHECK(!memcmp(first, "ab", 2) && !memcmp(second, "cde", 3));

	reader = start(drain, AS_POINTER(ends[0]));
	CHECK(writev(ends[1], pieces(), 4) == LARGE);
	close(ends[1]);
	join(reader);
}

static void *write_blocks(void *letter)
{
	char block[PIPE_BUF];

	block[0] = block[PIPE_BUF - 1] = letter_of(letter);
	for (int i = 0; i < 7; i++)
		CHECK(write(ends[1], block, sizeof(block)) == sizeof(block));
	return NULL;
}

static void *read_blocks(void *unused)
{
	char block[PIPE_BUF];

	nap();
	while (read(ends[0], block, sizeof(block)) == sizeof(block)) {
		CHECK(block[0] == block[PIPE_BUF - 1]);
		mark(block[0]);
	}
	return NULL;
}

MODE(pipe_small_writes_are_atomic)
{
	pthread_t reader;

	small_pipe(ends);
	reader = start(read_blocks, NULL);
	in_threads(write_blocks);
	close(ends[1]);
	join(reader);
	CHECK(marks('a') == 7 && marks('b') == 7 && marks('c') == 7);
}

static void *take_one(void *letter)
{
	CHECK(get(ends[0]) == 'x');
	mark(letter_of(letter));
	return NULL;
}

static void *give_three(void *unused)
{
	put_later(AS_POINTER(ends[1]));
	nap();
	CHECK(write(ends[1], "xx", 2) == 2);
	return NULL;
}

MODE(pipe_several_readers)
{
	pthread_t writer;

	small_pipe(ends);
	writer = start(give_three, NULL);
	in_threads(take_one);
	join(writer);
}

static void *close_later(void *fd)
{
	nap();
	close(AS_INT(fd));
	return NULL;
}

static void mark_signal(int signal)
{
	mark('s');
}

MODE(pipe_broken)
{
	pthread_t closer;
	pid_t child;

	/* A write that is under way returns how far it got. */
	small_pipe(ends);
	handle(SIGPIPE, mark_signal, 0);
	closer = start(close_later, AS_POINTER(ends[0]));
	CHECK(write(ends[1], pattern(), LARGE) == 65536 && marks('s') == 1);
	join(closer);
	FAILS(write(ends[1], "x", 1), EPIPE);
	CHECK(marks('s') == 2);

	handle(SIGPIPE, SIG_DFL, 0);
	child = checked_fork();
	if (!child)
		_exit((int)write(ends[1], "x", 1));
	CHECK(reap(child) == SIGPIPE);
}

MODE(pipe_without_blocking)
{
	pthread_t writer;
	char byte;

	small_pipe(ends);
	CHECK(!read(ends[0], &byte, 0));
	CHECK(!fcntl(ends[0], F_SETFL, O_NONBLOCK) && !fcntl(ends[1], F_SETFL, O_NONBLOCK));
	FAILS(read(ends[0], &byte, 1), EAGAIN);
	CHECK(write(ends[1], pattern(), LARGE) == 65536);
	FAILS(write(ends[1], "x", 1), EAGAIN);

	/* A call that blocks leaves the flags as they were. */
	small_pipe(ends);
	writer = start(put_later, AS_POINTER(ends[1]));
	CHECK(get(ends[0]) == 'x');
	join(writer);
	CHECK(!((fcntl(ends[0], F_GETFL) | fcntl(ends[1], F_GETFL)) & O_NONBLOCK));
	FAILS(read(ends[1], &byte, 1), EBADF);
}

static void *splice_on(void *to)
{
	ssize_t length;

	while ((length = splice(ends[0], NULL, AS_INT(to), NULL, LARGE, 0)) > 0)
		mark('s');
	CHECK(!length && !close(AS_INT(to)));
	return NULL;
}

MODE(pipe_splice)
{
	pthread_t middle, reader;
	int second[2];

	small_pipe(ends);
	small_pipe(second);
	middle = start(splice_on, AS_POINTER(second[1]));
	reader = start(drain, AS_POINTER(second[0]));
	CHECK(write(ends[1], pattern(), LARGE) == LARGE && !close(ends[1]));
	join(middle);
	join(reader);
}

/* Whichever end is opened first waits for the other. */
static void meet_at_fifo(bool reader_first)
{
	pid_t child = checked_fork();
	int fd;

	if (reader_first == !child) {
		nap();
		mark('o');
	}
	fd = open(FIFO, child ? O_RDONLY : O_WRONLY);
	CHECK(fd >= 0 && marks('o') == 1 + reader_first);
	if (!child)
		_exit(write(fd, pattern(), LARGE) != LARGE);
	drain(AS_POINTER(fd));
	CHECK(!close(fd) && !reap(child));
}

MODE(pipe_fifo)
{
	CHECK(!mkfifo(FIFO, 0600));
	FAILS(open(FIFO, O_WRONLY | O_NONBLOCK), ENXIO);
	meet_at_fifo(false);
	meet_at_fifo(true);
	CHECK(!unlink(FIFO));
}

static void small_sockets(int type)
{
	int size = 20000;

	CHECK(!socketpair(AF_UNIX, type, 0, ends));
	CHECK(!setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)));
}

MODE(socket_large_write)
{
	small_sockets(SOCK_STREAM);
	write_large();
}

static void *receive_all(void *unused)
{
	static char bytes[LARGE];

	CHECK(recv(ends[0], bytes, 3, MSG_PEEK) == 3);
	CHECK(recv(ends[0], bytes, LARGE, MSG_WAITALL) == LARGE);
	for (size_t at = 0; at < LARGE; at += 4999)
		CHECK(bytes[at] == pattern()[at]);
	CHECK(!recv(ends[0], bytes, 1, 0));
	return NULL;
}

MODE(socket_wait_for_all_and_shut_down)
{
	struct msghdr message = { .msg_iov = pieces(), .msg_iovlen = 4 };
	pthread_t reader;

	small_sockets(SOCK_STREAM);
	reader = start(receive_all, NULL);
	CHECK(sendmsg(ends[1], &message, 0) == LARGE);
	nap();
	CHECK(!shutdown(ends[1], SHUT_WR));
	join(reader);
	FAILS(send(ends[1], "x", 1, MSG_NOSIGNAL), EPIPE);
}

static void *send_datagrams(void *unused)
{
	for (size_t length = 9000; length < 9008; length++)
		CHECK(send(ends[1], pattern(), length, 0) == (ssize_t)length);
	return NULL;
}

MODE(socket_datagrams)
{
	pthread_t writer;
	char byte;

	small_sockets(SOCK_DGRAM);
	FAILS(recv(ends[0], &byte, 1, MSG_DONTWAIT), EAGAIN);
	writer = start(send_datagrams, NULL);
	nap();
	for (ssize_t length = 9000; length < 9008; length++)
		CHECK(recv(ends[0], &byte, 1, MSG_TRUNC) == length);
	join(writer);
}

MODE(socket_passes_a_descriptor)
{
	char byte = 'd', control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = {};
	struct iovec data = { &byte, 1 };
	struct msghdr message = {
		.msg_iov = &data, .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = sizeof(control),
	};
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	int passed[2];
	pid_t child;

	small_sockets(SOCK_SEQPACKET);
	child = checked_fork();
	if (!child) {
		CHECK(recvmsg(ends[0], &message, 0) == 1 && header->cmsg_type == SCM_RIGHTS);
		memcpy(passed, CMSG_DATA(header), sizeof(int));
		_exit(get(passed[0]));
	}
	small_pipe(passed);
	*header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), passed, sizeof(int));
	nap();
	CHECK(sendmsg(ends[1], &message, 0) == 1);
	put_later(AS_POINTER(passed[1]));
	CHECK(reap(child) == W_EXITCODE('x', 0));
}

MODE(socket_timeout)
{
	struct timeval timeout = { .tv_usec = NAP / 1000 };
	int64_t began = now();
	char byte;

	small_sockets(SOCK_STREAM);
	CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)));
	FAILS(recv(ends[0], &byte, 1, 0), EAGAIN);
	/* The kernel counts this one in ticks. */
	CHECK(lasted(began, NAP / 2));
}

static void *take_event(void *letter)
{
	eventfd_t value;

	CHECK(!eventfd_read(ends[0], &value) && value == 1);
	mark(letter_of(letter));
	return NULL;
}

static void *post_three(void *unused)
{
	nap();
	CHECK(!eventfd_write(ends[0], 3));
	return NULL;
}

MODE(eventfd_as_semaphore)
{
	pthread_t poster;

	ends[0] = eventfd(0, EFD_SEMAPHORE);
	poster = start(post_three, NULL);
	in_threads(take_event);
	join(poster);
}

MODE(eventfd_that_is_full)
{
	pthread_t poster;
	eventfd_t value;

	ends[0] = eventfd(0, 0);
	CHECK(!eventfd_write(ends[0], UINT64_MAX - 2));
	poster = start(post_three, NULL);
	nap();
	nap();
	CHECK(!eventfd_read(ends[0], &value) && value == UINT64_MAX - 2);
	CHECK(!eventfd_read(ends[0], &value) && value == 3);
	join(poster);
}
