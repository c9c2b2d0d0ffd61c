/* SPDX-License-Identifier: GPL-2.0 */
/* Another process, as /proc shows it. A process that is gone ends the caller. */
#ifndef SELFTESTS_PROC_H
#define SELFTESTS_PROC_H

#include <stdint.h>
#include <sys/types.h>

/* A field of /proc/PID/status, read as hexadecimal. */
uint64_t proc_status(pid_t pid, const char *field);

/* Wait until it sleeps interruptibly, which a parked thread does not. */
void proc_wait_until_blocked(pid_t pid);

#endif /* SELFTESTS_PROC_H */
