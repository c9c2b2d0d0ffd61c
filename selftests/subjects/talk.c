// SPDX-License-Identifier: GPL-2.0
/* talk WAY [ARGUMENT]: threads that talk over sockets. The output tells in which order. */
#include <err.h>
#include <fcntl.h>
#include <sys/epoll.h>

#include "sockets.h"

#define ROUNDS		20
#define BULK_BYTES	(1 << 20)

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

static void start_all(void *(*function)(void *client), long count)
{
	while (count--)
		start(function, (void *)(count + 1));
}

/* Nagle's algorithm holds the second write back. */
static void *ask(void *client)
{
	char pair[2] = { (char)(long)client, 0 };
	int fd = connected();

	for (int round = 0; round < ROUNDS; round++) {
		must(write(fd, pair, 1), "write");
		must(write(fd, pair, 1), "write");
		must(recv(fd, pair, 2, MSG_WAITALL), "recv");
	}
	close(fd);
	return NULL;
}

static void echo(void)
{
	int listener = bound(SOCK_STREAM), set = epoll_create1(0), left = CLIENTS;
	struct epoll_event event;
	char bytes[2];

	watch(set, listener);
	start_all(ask, CLIENTS);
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

static void *send_datagrams(void *client)
{
	int fd = new_socket(SOCK_DGRAM);
	char byte = (char)(long)client;

	for (int round = 0; round < ROUNDS; round++) {
		must(sendto(fd, &byte, 1, 0, &address.any, length), "sendto");
		must(recv(fd, &byte, 1, 0), "recv");
	}
	return NULL;
}

static void datagrams(void)
{
	int fd = bound(SOCK_DGRAM);

	start_all(send_datagrams, CLIENTS);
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
	int listener = bound(SOCK_STREAM), fd;
	long got;

	start_all(pour, 1);
	fd = (int)must(accept(listener, NULL, NULL), "accept");
	while ((got = must(read(fd, bytes, sizeof(bytes)), "read")))
		note(got);
}

/* One thread can write this much before it reads any. */
static void alone(void)
{
	static char bytes[2 * BULK_BYTES];
	int listener = bound(SOCK_STREAM);

	note(must(write(connected(), bytes, sizeof(bytes)), "write"));
	note(recv(accept(listener, NULL, NULL), bytes, sizeof(bytes), MSG_WAITALL));
}

static void *knock(void *unused)
{
	int fd = new_socket(SOCK_STREAM);

	for (; connect(fd, &address.any, length); fd = new_socket(SOCK_STREAM)) {
		note(errno);
		close(fd);
		usleep(1000);
	}
	return unused;
}

/* The client comes before the server. */
static void late(void)
{
	start_all(knock, 1);
	usleep(5000);
	must(accept(bound(SOCK_STREAM), NULL, NULL), "accept");
}

static void serve(void)
{
	int listener = bound(SOCK_STREAM);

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

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(ways); i++) {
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
