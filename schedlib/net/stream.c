// SPDX-License-Identifier: MIT
/* Taking real time out of TCP between members. */
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "endpoints.h"
#include "state.h"

/* So little that is sent but not acknowledged holds nothing up. */
#define HARMLESS_BYTES	1024
/* Longer than TCP delays an acknowledgement. */
#define ACK_WAIT_US	500
#define ACK_WAITS	1000
/* Writers wait once so much is unread. It is about what Linux holds, and well inside the window. */
#define MAX_UNREAD	(2 << 20)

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

void sched_push_stream(struct detpmu_sched *sched, struct endpoint *endpoint, bool sent)
{
	struct endpoint *sender = sent ? endpoint : endpoint->peer;
	int fd = sender && (sent || sender->backlog) ? sched_borrow_endpoint(sender) : -1;

	if (fd < 0)
		return;
	sender->backlog = push(sched_loopback(sched), fd, sender->peer);
	if (sender->backlog) {
		sched_loopback(sched)->backlog = true;
		sched_warn(sched, "the program fills a TCP connection's buffers, so runs may differ");
	}
	close(fd);
}

/* Until its peer is accepted, all that it has sent is unread. */
static void count_unread(struct endpoint *sender)
{
	int peer = sched_borrow_endpoint(sender->peer);

	if (sender->peer)
		sender->unread = count_of(peer, SIOCINQ);
	close(peer);
}

/* When a full window opens again depends on timers, so a blocking writer never fills it. */
uint64_t sched_socket_room(struct thread *thread, uint64_t wanted)
{
	struct endpoint *endpoint = sched_wait(thread)->endpoint;

	if (!endpoint || !endpoint->inside || endpoint->type != SOCK_STREAM ||
	    endpoint->family == AF_UNIX)
		return wanted;
	if (endpoint->unread + wanted > MAX_UNREAD) {
		struct pollfd broken = { .fd = sched_borrow_endpoint(endpoint) };
		bool fails = poll(&broken, 1, 0);

		close(broken.fd);
		if (fails)
			return wanted;
		sched_push_stream(sched_of(thread), endpoint, true);
		count_unread(endpoint);
	}
	wanted = MIN(wanted, MAX_UNREAD - MIN(endpoint->unread, MAX_UNREAD));
	endpoint->unread += wanted;
	endpoint->full |= !wanted;
	return wanted;
}

bool sched_wake_writers(struct detpmu_sched *sched, struct endpoint *sender)
{
	if (!sender || !sender->full)
		return false;
	count_unread(sender);
	if (sender->unread > MAX_UNREAD / 2)
		return false;
	sender->full = false;
	list_for_each(thread, &sched->threads) {
		const struct wait *wait = &(*thread)->wait;

		if ((*thread)->info.standing == DETPMU_WAITING && wait->endpoint == sender &&
		    wait->writes)
			detpmu_thread_cancel((*thread)->info.handle);
	}
	return true;
}

/*
 * Other algorithms send by the clock, and a window grows by it. A high SO_RCVLOWAT makes
 * the receive buffer as large as it could grow, unless the program has set its size.
 */
void sched_tune_stream(const struct endpoint *endpoint)
{
	int fd = sched_borrow_endpoint(endpoint), highest = INT_MAX, before = 1;
	socklen_t size = sizeof(before);

	setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof("reno"));
	getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &before, &size);
	setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &highest, size);
	setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &before, size);
	close(fd);
}
