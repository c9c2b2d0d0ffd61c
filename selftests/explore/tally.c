// SPDX-License-Identifier: GPL-2.0
/*
 * tally ROUNDS [WAY [PORT]]: two threads add to one total with no lock, so nearly any preemption
 * loses an update. WAY is where each thread learns how much to add, or when to end: stdin,
 * signal, or a server on PORT by poll, select or epoll. With TALLY_WAKE=1, a poll's pipe is ready.
 */
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile long total;
static pthread_barrier_t both_know;
static long rounds;
static const char *way = "";
static int port, wakeup[2];

static void check(int holds)
{
	if (!holds)
		exit(3);
}

/* Wait for @fd, and for a pipe of our own. Returns whether only the first is ready. */
static int await_first(int fd)
{
	struct pollfd wanted[] = { { fd, POLLIN, 0 }, { wakeup[0], POLLIN, 0 } };
	struct epoll_event events[] = { { EPOLLIN, { .u64 = 0 } }, { EPOLLIN, { .u64 = 1 } } };
	fd_set set;
	int epoll;

	if (!strcmp(way, "poll"))
		return poll(wanted, 2, -1) == 1 && wanted[0].revents == POLLIN;
	if (!strcmp(way, "select")) {
		FD_ZERO(&set);
		FD_SET(fd, &set);
		FD_SET(wakeup[0], &set);
		return select(FD_SETSIZE, &set, NULL, NULL, NULL) == 1 && FD_ISSET(fd, &set);
	}
	epoll = epoll_create1(0);
	return !epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &events[0]) &&
	       !epoll_ctl(epoll, EPOLL_CTL_ADD, wakeup[0], &events[1]) &&
	       epoll_wait(epoll, events, 2, -1) == 1 && !events[0].data.u64;
}

static long ask_server(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char digit;

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	check(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
	check(await_first(fd) && read(fd, &digit, 1) == 1);
	return digit - '0';
}

static long step_of(void)
{
	char digit = '1';

	if (port)
		return ask_server();
	if (!strcmp(way, "stdin"))
		check(read(STDIN_FILENO, &digit, 1) == 1);
	return digit - '0';
}

static void think(void)
{
	for (volatile int i = 0; i < 100; i++)
		continue;
}

/* With a WAY, it can be preempted to no effect before it asks. */
static void *add(void *added)
{
	long step;

	for (long i = 0; *way && i < rounds; i++)
		think();
	step = step_of();
	if (*way)
		pthread_barrier_wait(&both_know);
	for (long i = 0; i < rounds; i++) {
		long before = total;

		think();
		total = before + step;
	}
	*(long *)added = rounds * step;
	return NULL;
}

static void await_signal(void)
{
	sigset_t set;
	int number;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	check(!sigprocmask(SIG_BLOCK, &set, NULL) && !close(creat("ready", 0644)));
	check(!sigwait(&set, &number));
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	long added[2];

	check(argc > 1 && !pipe(wakeup) && !pthread_barrier_init(&both_know, NULL, 2));
	rounds = strtol(argv[1], NULL, 10);
	way = argc > 2 ? argv[2] : way;
	port = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
	check(write(wakeup[1], "", *(getenv("TALLY_WAKE") ?: "0") == '1') >= 0);
	for (int i = 0; i < 2; i++)
		check(!pthread_create(&threads[i], NULL, add, &added[i]));
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	/* With this after the race, a shrunk schedule cannot get by without it. */
	if (!strcmp(way, "signal"))
		await_signal();
	printf("added %ld\n", added[0] + added[1]);
	fflush(stdout);
	assert(total == added[0] + added[1]);
	return 0;
}
