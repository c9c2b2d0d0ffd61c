// SPDX-License-Identifier: GPL-2.0
/* talk WAY [ARGUMENT]: threads that talk over sockets. The output tells in which order. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

#define CLIENTS		3
#define ROUNDS		20
#define BULK_BYTES	(1 << 20)

static union {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_un un;
} address;
static socklen_t length;
static int type = SOCK_STREAM;
static unsigned int order;

static long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static void note(long value)
{
	order = order * 31 + value;
}

/* A path, or else a port of the loopback, or else a numeric host. */
static void aim_at(const char *text)
{
	if (strchr(text, '/')) {
		address.un.sun_family = AF_UNIX;
		snprintf(address.un.sun_path, sizeof(address.un.sun_path), "%s", text);
		length = sizeof(address.un);
		return;
	}
	address.in.sin_family = AF_INET;
	address.in.sin_port = htons(strchr(text, '.') ? 9 : strtol(text, NULL, 10));
	inet_pton(AF_INET, strchr(text, '.') ? text : "127.0.0.1", &address.in.sin_addr);
	length = sizeof(address.in);
}

static int new_socket(void)
{
	return (int)must(socket(address.any.sa_family, type, 0), "socket");
}

static int bound(void)
{
	int fd = new_socket(), on = 1;

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	must(bind(fd, &address.any, length), "bind");
	if (type == SOCK_STREAM)
		must(listen(fd, CLIENTS), "listen");
	getsockname(fd, &address.any, &length);
	return fd;
}

static int connected(void)
{
	int fd = new_socket();

	must(connect(fd, &address.any, length), "connect");
	return fd;
}

static void start(void *(*function)(void *number), long count)
{
	pthread_t thread;

	while (count--)
		pthread_create(&thread, NULL, function, (void *)(count + 1));
}

/* Nagle's algorithm holds the second write back. */
static void *ask(void *number)
{
	char pair[2] = { (char)(long)number, 0 };
	int fd = connected();

	for (int round = 0; round < ROUNDS; round++) {
		must(write(fd, pair, 1), "write");
		must(write(fd, pair, 1), "write");
		must(recv(fd, pair, 2, MSG_WAITALL), "recv");
	}
	close(fd);
	return NULL;
}

static void watch(int set, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	must(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static void echo(void)
{
	int listener = bound(), set = epoll_create1(0), left = CLIENTS;
	struct epoll_event event;
	char bytes[2];

	watch(set, listener);
	start(ask, CLIENTS);
	while (left && must(epoll_wait(set, &event, 1, -1), "epoll_wait")) {
		struct sockaddr_in peer = { 0 };
		socklen_t size = sizeof(peer);
		long got;

		if (event.data.fd == listener) {
			watch(set, (int)must(accept(listener, (void *)&peer, &size), "accept"));
			note(peer.sin_port);
			continue;
		}
		got = must(read(event.data.fd, bytes, sizeof(bytes)), "read");
		note(got ? bytes[0] * got : 0);
		left -= !got;
		must(got ? write(event.data.fd, bytes, got) : close(event.data.fd), "write");
	}
}

static void *send_datagrams(void *number)
{
	int fd = new_socket();
	char byte = (char)(long)number;

	for (int round = 0; round < ROUNDS; round++) {
		must(sendto(fd, &byte, 1, 0, &address.any, length), "sendto");
		must(recv(fd, &byte, 1, 0), "recv");
	}
	return NULL;
}

static void datagrams(void)
{
	int fd;

	type = SOCK_DGRAM;
	fd = bound();
	start(send_datagrams, CLIENTS);
	for (int left = CLIENTS * ROUNDS; left; left--) {
		struct sockaddr_in peer = { 0 };
		socklen_t size = sizeof(peer);
		char byte;

		must(recvfrom(fd, &byte, 1, 0, (void *)&peer, &size), "recvfrom");
		note(byte + peer.sin_port);
		must(sendto(fd, &byte, 1, 0, (void *)&peer, size), "sendto");
	}
}

static void *pour(void *unused)
{
	static char bytes[BULK_BYTES];
	int fd = connected();

	for (int round = 0; round < 8; round++)
		must(write(fd, bytes, sizeof(bytes)), "write");
	close(fd);
	return unused;
}

static void bulk(void)
{
	static char bytes[50000];
	int listener = bound(), fd;
	long got;

	start(pour, 1);
	fd = (int)must(accept(listener, NULL, NULL), "accept");
	while ((got = must(read(fd, bytes, sizeof(bytes)), "read")))
		note(got);
}

/* One thread can write this much before it reads any. */
static void alone(void)
{
	static char bytes[2 * BULK_BYTES];
	int listener = bound();

	note(must(write(connected(), bytes, sizeof(bytes)), "write"));
	note(recv(accept(listener, NULL, NULL), bytes, sizeof(bytes), MSG_WAITALL));
}

static void *knock(void *unused)
{
	int fd = new_socket();

	for (; connect(fd, &address.any, length); fd = new_socket()) {
		note(errno);
		close(fd);
		usleep(1000);
	}
	return unused;
}

/* The client comes before the server. */
static void late(void)
{
	start(knock, 1);
	usleep(5000);
	must(accept(bound(), NULL, NULL), "accept");
}

static void serve(void)
{
	int listener = bound();

	must(close(creat("listening", 0644)), "listening");
	must(accept(listener, NULL, NULL), "accept");
}

static void call(void)
{
	connected();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*talk)(void);
	} ways[] = {
		{ "echo", echo }, { "datagrams", datagrams }, { "bulk", bulk },
		{ "late", late }, { "serve", serve },	      { "call", call },
		{ "alone", alone },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		aim_at(argc > 2 ? argv[2] : "0");
		ways[i].talk();
		printf("port %d, order %08x\n",
		       address.any.sa_family == AF_INET ? ntohs(address.in.sin_port) : 0, order);
		return 0;
	}
	errx(2, "usage: talk WAY [PORT | HOST | PATH]");
}
