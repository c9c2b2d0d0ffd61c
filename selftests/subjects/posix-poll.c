// SPDX-License-Identifier: GPL-2.0
/* Each way to wait for one of several descriptors, put through the same checks. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "posix.h"

#define FOR_EVER	(-1)

/*
 * Wait for either of two descriptors to be readable, with the signal mask @mask if it is not NULL.
 * Returns a bit for each that is, or -1.
 */
typedef int waiter(const int fds[2], int64_t ns, const sigset_t *mask);

static int milliseconds(int64_t ns)
{
	return ns == FOR_EVER ? -1 : (int)(ns / MS);
}

static int bits(int count, bool first, bool second)
{
	if (count < 0)
		return -1;
	CHECK(count == first + second);
	return first | second << 1;
}

static int by_poll(const int fds[2], int64_t ns, const sigset_t *mask)
{
	struct pollfd set[] = {
		{ fds[0], POLLIN, -1 }, { -1, POLLIN, -1 }, { fds[1], POLLIN, -1 },
	};
	struct timespec time = to_timespec(ns);
	int count = mask ? ppoll(set, 3, ns == FOR_EVER ? NULL : &time, mask) :
			   poll(set, 3, milliseconds(ns));

	CHECK(!set[1].revents);
	return bits(count, set[0].revents, set[2].revents);
}

static int by_select(const int fds[2], int64_t ns, const sigset_t *mask)
{
	struct timeval left = { ns / SECOND, ns % SECOND / 1000 };
	struct timespec time = to_timespec(ns);
	int count, limit = fds[1] + 1;
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fds[0], &set);
	FD_SET(fds[1], &set);
	if (mask) {
		count = pselect(limit, &set, NULL, NULL, ns == FOR_EVER ? NULL : &time, mask);
	} else {
		count = select(limit, &set, NULL, NULL, ns == FOR_EVER ? NULL : &left);
		/* Linux writes back the time that is left. */
		CHECK(count || (!left.tv_sec && !left.tv_usec));
		CHECK(ns != AGES || (left.tv_sec < AGES / SECOND && left.tv_sec > 0));
	}
	return bits(count, FD_ISSET(fds[0], &set), FD_ISSET(fds[1], &set));
}

static int watch(int epoll, int fd, uint32_t events, uint32_t tag)
{
	struct epoll_event event = { .events = events, .data.u32 = tag };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static int by_epoll(const int fds[2], int64_t ns, const sigset_t *mask)
{
	int epoll = epoll_create1(0), count;
	struct epoll_event events[2] = {};
	uint32_t tags;

	CHECK(!watch(epoll, fds[0], EPOLLIN, 1) && !watch(epoll, fds[1], EPOLLIN, 2));
	count = mask ? epoll_pwait(epoll, events, 2, milliseconds(ns), mask) :
		       epoll_wait(epoll, events, 2, milliseconds(ns));
	close(epoll);
	tags = events[0].data.u32 | events[1].data.u32;
	return bits(count, tags & 1, tags & 2);
}

static void mark_signal(int signal)
{
	mark('s');
}

static void *signal_later(void *thread)
{
	nap();
	CHECK(!pthread_kill((pthread_t)thread, SIGUSR1));
	return NULL;
}

/* With @masked, the signal is let in for the length of the call only. */
static void check_waiter(waiter *await, bool masked)
{
	int first[2], second[2], fds[2], ready;
	sigset_t blocked, open, *mask = masked ? &open : NULL;
	pthread_t thread;
	int64_t began;
	pid_t child;

	sigemptyset(&blocked);
	if (masked)
		sigaddset(&blocked, SIGUSR1);
	CHECK(!pthread_sigmask(SIG_BLOCK, &blocked, &open));
	small_pipe(first);
	small_pipe(second);
	fds[0] = first[0];
	fds[1] = second[0];

	began = now();
	CHECK(!await(fds, 0, mask) && !await(fds, NAP, mask) && lasted(began, NAP));

	thread = start(put_later, AS_POINTER(second[1]));
	CHECK(await(fds, AGES, mask) == 2 && lasted(began, 2 * NAP));
	CHECK(await(fds, FOR_EVER, mask) == 2 && get(second[0]) == 'x');
	join(thread);

	/* None of these is ever restarted. */
	handle(SIGUSR1, mark_signal, SA_RESTART);
	thread = start(signal_later, (void *)pthread_self());
	FAILS(await(fds, FOR_EVER, mask), EINTR);
	join(thread);
	CHECK(marks('s') == 1 && !raise(SIGUSR1) && marks('s') == 2 - masked);
	CHECK(!masked || (await(fds, AGES, mask) == -1 && marks('s') == 2));

	/* One exit closes both pipes. On a real machine the waiter may see that half done. */
	child = checked_fork();
	if (!child) {
		nap();
		_exit(0);
	}
	close(first[1]);
	close(second[1]);
	ready = await(fds, FOR_EVER, mask);
	CHECK(ready > 0 && !reap(child));
	mark((char)('0' + ready));
}

MODE(poll_plain)
{
	check_waiter(by_poll, false);
}

MODE(poll_masked)
{
	check_waiter(by_poll, true);
}

MODE(select_plain)
{
	check_waiter(by_select, false);
}

MODE(select_masked)
{
	check_waiter(by_select, true);
}

MODE(epoll_plain)
{
	check_waiter(by_epoll, false);
}

MODE(epoll_masked)
{
	check_waiter(by_epoll, true);
}

static void *empty_later(void *fd)
{
	static char bytes[LARGE];

	nap();
	mark('e');
	CHECK(read(AS_INT(fd), bytes, sizeof(bytes)) == 65536);
	return NULL;
}

MODE(poll_for_room)
{
	struct pollfd room = { .events = POLLOUT };
	int64_t began = now();
	pthread_t reader;
	int ends[2];

	CHECK(!poll(NULL, 0, NAP / MS) && lasted(began, NAP));
	small_pipe(ends);
	room.fd = ends[1];
	CHECK(write(ends[1], pattern(), 65536) == 65536);
	reader = start(empty_later, AS_POINTER(ends[0]));
	CHECK(poll(&room, 1, -1) == 1 && room.revents == POLLOUT && marks('e'));
	join(reader);
	close(ends[1]);
	CHECK(poll(&room, 1, -1) == 1 && room.revents == POLLNVAL);
}

/* Each event is given out just once, so a wait that only looks must not use it up. */
MODE(epoll_edges)
{
	int epoll = epoll_create1(0), ends[2];
	struct epoll_event event;

	small_pipe(ends);
	CHECK(!watch(epoll, ends[0], EPOLLIN | EPOLLET, 7));
	for (int i = 0; i < 2; i++) {
		pthread_t writer = start(put_later, AS_POINTER(ends[1]));

		CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && event.data.u32 == 7);
		CHECK(!epoll_wait(epoll, &event, 1, 1));
		join(writer);
	}
}

static void *await_event(void *epoll)
{
	struct epoll_event event;

	CHECK(epoll_wait(AS_INT(epoll), &event, 1, -1) == 1);
	mark((char)event.data.u32);
	return NULL;
}

MODE(epoll_grows_under_its_waiters)
{
	int epoll = epoll_create1(0), ends[2];
	pthread_t first = start(await_event, AS_POINTER(epoll));
	pthread_t second = start(await_event, AS_POINTER(epoll));

	for (uint32_t tag = 'a'; tag <= 'b'; tag++) {
		small_pipe(ends);
		put_later(AS_POINTER(ends[1]));
		CHECK(!watch(epoll, ends[0], EPOLLIN | EPOLLONESHOT, tag));
	}
	join(first);
	join(second);
	CHECK(marks('a') == 1 && marks('b') == 1);
}
