/* SPDX-License-Identifier: MIT */
/*
 * Sockets that have addresses.
 *
 * Traffic between members is part of the run. The kernel delivers it from a softirq, and TCP
 * may hold it back on a real timer. So after each call we push it through, and wait until it
 * has arrived: those whom it wakes are then runnable, at the same point in every run.
 */
#ifndef SCHED_NETWORK_H
#define SCHED_NETWORK_H

#include <limits.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "wait.h"

/* A socket that a member has bound, connected or accepted. */
struct endpoint {
	uint64_t inode;
	int family, type;
	pid_t pid;		/* the process that used it last, */
	int fd;			/* and as what */
	struct endpoint *peer;	/* if that is a member's */
	bool inside;		/* it is connected to a member */
	bool exposed;		/* the outside can reach it */
	bool backlog;		/* it has data that its peer has no room for */
	uint64_t expected;	/* connections or datagrams that members have sent it */
};

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
		struct sockaddr_storage storage;
	};
	socklen_t length;
	bool local;		/* it is this machine's, whatever its interfaces */
	/* "TCP port 80", "UDP port 53", "@abstract" or a canonical path. */
	char name[PATH_MAX];
};

/* What is known of an address's name. */
struct binding {
	struct endpoint *endpoint;	/* the member's that took it last, or NULL */
	bool asked;			/* about the outside, which said: */
	bool taken_outside;
	struct binding *next_wanted;
	const char *name;
};

struct network {
	void *endpoints, *bindings;	/* trees, for tsearch() */
	struct binding *wanted;		/* the outside has these, and members tried them here */
	int *port_locks;
	size_t nr_port_locks;
	uint32_t ports;			/* how many have been drawn */
	int echo;			/* our socket on the loopback, plus one */
	bool active;			/* members use IP among themselves */
	bool backlog;			/* some endpoint has had one */
};

struct network *sched_network(struct detpmu_sched *sched);

/* reach.c */
bool sched_has_own_network(const struct detpmu_sched *sched);
/* The program @does something with the outside, so that any socket may lead there. */
void sched_open_up(struct detpmu_sched *sched, const char *does);
/* There is a descriptor that the outside can make ready, and so perhaps any epoll. */
void sched_expose_epolls(struct detpmu_sched *sched);

/* cpu.c: keep the program on our CPU, even if other runs are there. */
void sched_gather_on_cpu(struct detpmu_sched *sched);

/* io.c: of a call that reads, writes, receives or sends. */
bool sched_transfer_writes(const struct call *call);
unsigned long sched_transfer_flags(const struct call *call);

/* sockets.c */
extern const struct rule sched_socket_rules[];
/* Before a transfer on the socket @file. Returns false if the run has ended. */
bool sched_socket_begin(struct thread *thread, const struct call *call,
			const struct detpmu_file *file);
/* After each part of a call on wait->endpoint; @done after the last. */
void sched_socket_progress(struct thread *thread, const struct call *call, bool done);
/* At the end of a run: was it kept from the outside? */
void sched_network_check(struct detpmu_sched *sched);

/* endpoints.c. Those that add something return NULL once the run has ended for want of memory. */
struct endpoint *sched_find_endpoint(struct detpmu_sched *sched, uint64_t inode);
/* NULL too if @fd is no socket. */
struct endpoint *sched_endpoint(struct thread *thread, int fd);
/* A duplicate of its descriptor, or -1. */
int sched_borrow_endpoint(const struct endpoint *endpoint);
struct binding *sched_binding(struct detpmu_sched *sched, const char *name);
void sched_network_close(struct network *network);

/* addresses.c. Both fill in the name, or return false. */
bool sched_name_address(struct thread *thread, const struct endpoint *endpoint,
			struct address *address);
bool sched_read_address(struct thread *thread, const struct endpoint *endpoint,
			unsigned long pointer, unsigned long length, struct address *address);
in_port_t *sched_port_of(struct address *address);
void sched_format_address(const struct address *address, char *text, size_t size);
/* Whether a socket in our own namespaces has @name. Nothing is sent to it. */
bool sched_is_taken_outside(const char *name);

/* ports.c: bind to @address with the next port of a fixed sequence. Returns as bind(2) would. */
int sched_pin_port(struct thread *thread, struct endpoint *endpoint, struct address *address,
		   bool serves);

/* loopback.c */
/* Return when all that has been sent over the loopback has been delivered. */
void sched_drain_loopback(struct network *network);
/* Send at once what TCP holds back, in either direction, as far as there is room for it. */
void sched_push_stream(struct network *network, struct endpoint *endpoint, bool sent);
void sched_tune_stream(const struct endpoint *endpoint);

#endif /* SCHED_NETWORK_H */
