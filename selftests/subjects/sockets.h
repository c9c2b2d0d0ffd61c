/* SPDX-License-Identifier: GPL-2.0 */
/* For the programs that use sockets, all at one address. */
#ifndef SOCKETS_H
#define SOCKETS_H

#include <netinet/in.h>
#include <sys/un.h>

#include "subject.h"

#define CLIENTS		3

extern union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_un un;
} address;
extern socklen_t length;

/* A path, or else a port of the loopback, or else a numeric host. */
void aim_at(const char *text);

int new_socket(int type);
/* A stream socket listens too. The address gets the port, if it had none. */
int bound(int type);
int connected(void);
void watch(int epoll, int fd);

#endif /* SOCKETS_H */
