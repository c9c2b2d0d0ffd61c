/* SPDX-License-Identifier: MIT */
/* The members' sockets and their addresses. */
#ifndef SCHED_ENDPOINTS_H
#define SCHED_ENDPOINTS_H

#include <limits.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "net.h"

/* A socket that a member has bound, connected or accepted. */
struct endpoint {
	struct detpmu_sched *sched;
	uint64_t inode;
	int family, type;
	pid_t pid;		/* the process that used it last, */
	int fd;			/* and as what */
	struct endpoint *peer;	/* if that is a member's */
	bool inside;		/* it is connected to a member */
	bool exposed;		/* the outside can reach it */
	uint32_t remote;	/* its number among those whose peer is outside, or zero */
	bool backlog;		/* it has data that its peer has no room for */
	bool full;		/* a writer waits for its peer to read */
	uint64_t unread;	/* no less than what it has sent that is */
	struct binding *binding;	/* of its own address, once it has one */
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
	uint64_t expected;		/* connections or datagrams that members have sent there */
	bool asked;			/* about the outside, which said: */
	bool taken_outside;
	struct binding *next_wanted;
	const char *name;
};

struct network {
	void *endpoints, *bindings;	/* trees, for tsearch() */
	struct binding *wanted;		/* the outside has these, and members tried them here */
	DECLARE_LIST(int, port_locks);
	uint32_t ports;			/* how many have been drawn */
	uint32_t remotes;
};

/* endpoints.c. Those that add something return NULL once the run has ended for want of memory. */
struct endpoint *sched_find_endpoint(struct detpmu_sched *sched, uint64_t inode);
/* A duplicate of its descriptor, or -1. */
int sched_borrow_endpoint(const struct endpoint *endpoint);
struct binding *sched_binding(struct detpmu_sched *sched, const char *name);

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

/* remote.c */
/* The program @does something by which its peer is outside from now on. */
void sched_make_remote(struct thread *thread, struct endpoint *endpoint, const char *does);
/* Go on from an attempt to connect to the outside. */
enum action sched_remote_connected(struct thread *thread, struct call *call);

/* stream.c */
/* Send at once what TCP holds back, in either direction, as far as there is room for it. */
void sched_push_stream(struct detpmu_sched *sched, struct endpoint *endpoint, bool sent);
/* After a read by its peer. Returns whether there is room again for those who wait for that. */
bool sched_wake_writers(struct detpmu_sched *sched, struct endpoint *sender);
void sched_tune_stream(const struct endpoint *endpoint);

#endif /* SCHED_ENDPOINTS_H */
