// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <sys/epoll.h>

#include "sockets.h"

union address address;
socklen_t length;

void aim_at(const char *text)
{
	if (strchr(text, '/')) {
		address.un.sun_family = AF_UNIX;
		snprintf(address.un.sun_path, sizeof(address.un.sun_path), "%s", text);
		length = sizeof(address.un);
		return;
	}
	address.in.sin_family = AF_INET;
	address.in.sin_port = htons(strchr(text, '.') ? 9 : number(text));
	inet_pton(AF_INET, strchr(text, '.') ? text : "127.0.0.1", &address.in.sin_addr);
	length = sizeof(address.in);
}

int new_socket(int type)
{
	int fd = socket(address.any.sa_family, type, 0);

	CHECK(fd >= 0);
	return fd;
}

int bound(int type)
{
	int fd = new_socket(type), on = 1;

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, &address.any, length))
		err(EXIT_FAILURE, "bind");
	CHECK(type == SOCK_DGRAM || !listen(fd, CLIENTS + 1));
	getsockname(fd, &address.any, &length);
	return fd;
}

int connected(void)
{
	int fd = new_socket(SOCK_STREAM);

	if (connect(fd, &address.any, length))
		err(EXIT_FAILURE, "connect");
	return fd;
}

void watch(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
}
