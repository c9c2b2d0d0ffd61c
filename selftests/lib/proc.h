/* SPDX-License-Identifier: GPL-2.0 */
/* Another process, as /proc shows it. A process that is gone ends the caller. */
#ifndef SELFTESTS_PROC_H
#define SELFTESTS_PROC_H

#include <stdint.h>
#include <sys/types.h>

/* A field of /proc/PID/status, read as hexadecimal. */
uint64_t proc_status(pid_t pid, const char *field);

/* The letter of its state. A parked thread shows D, and one that is blocked in a read S. */
char proc_state(pid_t pid);
void proc_wait_for_state(pid_t pid, char state);

#endif /* SELFTESTS_PROC_H */
