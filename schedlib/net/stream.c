// SPDX-License-Identifier: MIT
/* Taking real time out of TCP between members. */
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "endpoints.h"

/* So little that is sent but not acknowledged holds nothing up. */
#define HARMLESS_BYTES	1024
/* Longer than TCP delays an acknowledgement. */
#define ACK_WAIT_US	500
#define ACK_WAITS	1000
/* No more than net.core.rmem_max and wmem_max allow by default. Linux doubles it. */
#define BUFFER_BYTES	(200 << 10)

#define SEND_BUFFER_LOCKED	1
#define RECEIVE_BUFFER_LOCKED	2

static void set_option(int fd, int name, int value)
{
	setsockopt(fd, IPPROTO_TCP, name, &value, sizeof(value));
}

static int count_of(int fd, unsigned long request)
{
	int count = 0;

	ioctl(fd, request, &count);
	return count;
}

/* Setting TCP_NODELAY sends what Nagle's algorithm or a cork holds. */
static void send_now(int fd)
{
	socklen_t size = sizeof(int);
	int before = 0;

	getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &before, &size);
	set_option(fd, TCP_NODELAY, 1);
	set_option(fd, TCP_NODELAY, before);
}

/* Returns whether data is left, for which the receiver has no room. */
static bool push(struct loopback *loopback, int fd, const struct endpoint *receiver)
{
	int peer, unsent = 0;

	if (count_of(fd, SIOCOUTQ) < HARMLESS_BYTES && !count_of(fd, SIOCOUTQNSD))
		return false;
	peer = sched_borrow_endpoint(receiver);
	for (int waits = 0; waits < ACK_WAITS;) {
		int before = count_of(fd, SIOCOUTQ), queued;

		send_now(fd);
		sched_drain_loopback(loopback);
		set_option(peer, TCP_QUICKACK, 1);
		sched_drain_loopback(loopback);
		queued = count_of(fd, SIOCOUTQ);
		unsent = count_of(fd, SIOCOUTQNSD);
		if (!queued || (queued == unsent && queued == before))
			break;
		if (queued == before) {
			usleep(ACK_WAIT_US);
			waits++;
		}
	}
	close(peer);
	return unsent;
}

void sched_push_stream(struct loopback *loopback, struct endpoint *endpoint, bool sent)
{
	struct endpoint *sender = sent ? endpoint : endpoint->peer;
	int fd = sender && (sent || sender->backlog) ? sched_borrow_endpoint(sender) : -1;

	if (fd < 0)
		return;
	sender->backlog = push(loopback, fd, sender->peer);
	loopback->backlog |= sender->backlog;
	close(fd);
}

/* Other algorithms send by the clock, and buffers that are not locked grow by it. */
void sched_tune_stream(const struct endpoint *endpoint)
{
	int fd = sched_borrow_endpoint(endpoint), bytes = BUFFER_BYTES, locks = 0;
	socklen_t size = sizeof(locks);

	setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof("reno"));
	getsockopt(fd, SOL_SOCKET, SO_BUF_LOCK, &locks, &size);
	if (!(locks & SEND_BUFFER_LOCKED))
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes));
	if (!(locks & RECEIVE_BUFFER_LOCKED))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	close(fd);
}
