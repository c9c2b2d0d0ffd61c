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

extern const struct rule sched_socket_rules[];
/* Before a transfer on the socket @file. Returns false if the run has ended. */
bool sched_socket_begin(struct thread *thread, const struct call *call,
			const struct detpmu_file *file);
/* How many of @wanted bytes a blocking write may send now. */
uint64_t sched_socket_room(struct thread *thread, uint64_t wanted);
/* After each part of a call on wait->endpoint; @done after the last. */
void sched_socket_progress(struct thread *thread, const struct call *call, bool done);
/* At the end of a run: was it kept from the outside? */
void sched_network_check(struct detpmu_sched *sched);

bool sched_has_used_addresses(struct detpmu_sched *sched);
/* Whether the outside can reach the socket with that inode. */
bool sched_socket_is_exposed(struct detpmu_sched *sched, uint64_t inode);
/* NULL if @fd is no socket. */
struct endpoint *sched_endpoint(struct thread *thread, int fd);

#endif /* SCHED_NET_H */
