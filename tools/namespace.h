/* SPDX-License-Identifier: GPL-2.0 */
/* A pid namespace for the program, so that its ids are the same in every run. */
#ifndef NAMESPACE_H
#define NAMESPACE_H

/*
 * On success this returns zero in a new process, pid 2 of a new namespace. The
 * caller stays behind, holding no descriptor, and exits with that process's
 * status. On failure it returns an errno value in the caller, which is unchanged.
 *
 * SIGCHLD must not be ignored. The new process starts with all signals blocked.
 */
int namespace_enter(void);

#endif /* NAMESPACE_H */
