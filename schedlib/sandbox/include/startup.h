/* SPDX-License-Identifier: MIT */
/* Take chance out of how a program starts. This much needs no scheduler. */
#ifndef SCHED_STARTUP_H
#define SCHED_STARTUP_H

#include <detpmu.h>
#include <stdbool.h>

#ifdef __x86_64__
#define STACK_POINTER	DETPMU_X86_RSP
#else
#define STACK_POINTER	1
#endif

struct isolation {
	void (*warn)(const char *text);	/* of what cannot be pinned; may be NULL */
	const char *proc_advice;	/* for a program that is left with our /proc */
	/* For a private world: more CLONE_NEW* flags, and what init does first in them. */
	unsigned long namespaces;
	int (*set_up)(void *data);
	void *data;
	int requests;			/* if not zero: init's end of a socket, plus one */
};

__attribute__((__format__(__printf__, 2, 3)))
void sched_isolation_warn(const struct isolation *isolation, const char *format, ...);

/*
 * In the child, before its exec: pin the address layout and the ids. Returns
 * as sched_enter_namespaces(), and has warned of an error if there is no set_up().
 */
int sched_isolate(const struct isolation *isolation);

/* What would let us make namespaces, after @error. */
const char *sched_namespace_fix(int error);

/*
 * On success this returns zero in a new process, pid 2 of a new namespace. The
 * caller stays behind, holding no descriptor, and exits with that process's
 * status. On failure it returns an errno value in the caller, which is unchanged.
 *
 * SIGCHLD must not be ignored. The new process starts with all signals blocked.
 */
int sched_enter_namespaces(const struct isolation *isolation);

/*
 * Through our end of isolation->requests: have init reap all that have ended, and the next process
 * get @pid. Returns zero or an errno value. Once that socket is shut, init ends, and all with it.
 */
int sched_set_next_pid(int requests, pid_t pid);
/* Likewise. The first returns that pid or a negative errno value, and the second kills first. */
pid_t sched_next_pid(int requests);
void sched_reap_pid(int requests, pid_t pid);

/* In a new user namespace: map our own ids. Returns zero or an errno value. */
int sched_map_identity(uid_t uid, gid_t gid, uid_t shown_uid, gid_t shown_gid);

/* The kernel frees what earlier runs had in its own time. Returns false after ten seconds. */
bool sched_await_cleanup(int *waits);

#define AUXV_TYPES	64

/* A new program's auxiliary vector, by type. What it lacks is zero. */
struct auxv {
	uint64_t start;			/* the address of its first entry */
	uint64_t value[AUXV_TYPES];
	uint64_t address[AUXV_TYPES];	/* of the value */
};

/* These two are for an EXEC stop, and return zero or a negative errno value. */
int sched_read_auxv(struct detpmu_thread *thread, struct auxv *auxv);
int sched_pin_at_random(struct detpmu_thread *thread, const struct auxv *auxv);

#endif /* SCHED_STARTUP_H */
