// SPDX-License-Identifier: MIT
/* Waiting until what members have sent each other has arrived. */
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "core.h"

/* Each round delivers what the one before has caused: a SYN, its answer, the ACK, and so on. */
#define MAX_ROUNDS	8
#define ECHO_WAIT_MS	1000

static int open_echo(void)
{
	struct sockaddr_in own = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr *address = (struct sockaddr *)&own;
	socklen_t size = sizeof(own);

	if (bind(fd, address, size) || getsockname(fd, address, &size) ||
	    connect(fd, address, size)) {
		close(fd);
		return -1;
	}
	return fd;
}

/*
 * A packet is as a rule delivered before its sender returns, but under load ksoftirqd takes
 * over. A CPU has one queue for all namespaces, so a packet of ours comes after the program's.
 */
void sched_drain_loopback(struct loopback *loopback)
{
	struct pollfd echo = { .events = POLLIN };
	char byte = 0;

	loopback->echo = loopback->echo ?: open_echo() + 1;
	echo.fd = loopback->echo - 1;
	for (int round = 0; round < MAX_ROUNDS && send(echo.fd, &byte, 1, 0) > 0; round++) {
		if (recv(echo.fd, &byte, 1, 0) > 0 || poll(&echo, 1, ECHO_WAIT_MS) <= 0)
			return;
		recv(echo.fd, &byte, 1, 0);
	}
}
