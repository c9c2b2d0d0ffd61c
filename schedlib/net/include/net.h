/* SPDX-License-Identifier: MIT */
/*
 * Sockets that have addresses.
 *
 * Traffic between members is part of the run. The kernel delivers it from a softirq, and TCP
 * may hold it back on a real timer. So after each call we push it through, and wait until it
 * has arrived: those whom it wakes are then runnable, at the same point in every run.
 */
#ifndef SCHED_NET_H
#define SCHED_NET_H

#include "core.h"

/* NULL for want of memory; the close takes that too. */
struct network *sched_network_open(struct detpmu_sched *sched);
void sched_network_close(struct network *network);

extern const struct rule sched_socket_rules[], sched_remote_rules[];

static inline bool sched_accepts(const struct call *call)
{
	return call->nr == SYS_accept || call->nr == SYS_accept4;
}

/* Before a transfer on the socket @file. Returns false if the run has ended. */
bool sched_socket_begin(struct thread *thread, const struct call *call,
			const struct detpmu_file *file);
/* How many of @wanted bytes a blocking write may send now. */
uint64_t sched_socket_room(struct thread *thread, uint64_t wanted);
/* After each part of a call on wait->endpoint; @done after the last. */
void sched_socket_progress(struct thread *thread, const struct call *call, bool done);
/* Whether the outside may have had a part in the transfer that has just been attempted. */
bool sched_socket_was_reached(struct thread *thread, const struct call *call);
/* Before an accept(2) or the like, on a socket that the program was given. */
void sched_socket_was_given(struct thread *thread, const struct call *call);
/* At the end of a run: was it kept from the outside? */
void sched_network_check(struct detpmu_sched *sched);

bool sched_has_used_addresses(struct detpmu_sched *sched);
/* Whether the outside can reach the socket with that inode. */
bool sched_socket_is_exposed(struct detpmu_sched *sched, uint64_t inode);
/* NULL if @fd is no socket. */
struct endpoint *sched_endpoint(struct thread *thread, int fd);

/* remote.c: sockets whose peer is outside. The first takes NULL. */
bool sched_is_remote(const struct endpoint *endpoint);
/* Whether the run has had one, or its inputs have a first. */
bool sched_has_remotes(struct detpmu_sched *sched);
/* Before @thread sends @buffers to one. A run that has left its recording must send the same. */
void sched_note_sent(struct thread *thread, const struct buffers *buffers);
/* Returns false, unless this is a replay that has the inputs. */
bool sched_draw_remote(struct thread *thread, struct call *call, const struct endpoint *endpoint,
		       const struct outputs *outputs);
void sched_store_remote(struct thread *thread, const struct call *call,
			const struct endpoint *endpoint, const struct outputs *outputs);
void sched_accept_stand_in(struct thread *thread, const struct call *call,
			   const struct endpoint *listener);
void sched_catch_socket_queries(struct detpmu_sched *sched);
/* For a call on the state of a socket: if it is such a one, do the call and return true. */
bool sched_outside_socket_call(struct thread *thread, struct call *call);
/* Likewise, where the caller knows its @file. */
bool sched_outside_socket_file(struct thread *thread, struct call *call,
			       const struct detpmu_file *file);
/*
 * For getsockopt(2) and its kin: the value at argument @n, and its length at the next. Before
 * the call, as much as it may write; after it, with @value as it was, as much as it has.
 */
void sched_describe_value(struct thread *thread, const struct call *call, unsigned int n,
			  struct output *value, struct output *length);

/* One of level SOL_SOCKET. */
bool sched_get_option(struct thread *thread, unsigned long fd, int name, void *value,
		      unsigned int size);
/* Make its timeout, if it has one, that of the thread's wait. */
void sched_read_socket_timeout(struct thread *thread, unsigned long fd, bool sends);

#endif /* SCHED_NET_H */
