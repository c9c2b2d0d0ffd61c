/* SPDX-License-Identifier: GPL-2.0 */
/* Another process, as /proc shows it. A process that is gone ends the caller. */
#ifndef SELFTESTS_PROC_H
#define SELFTESTS_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A field of /proc/PID/status, read as hexadecimal. */
uint64_t proc_status(pid_t pid, const char *field);

/* Wait until it sleeps interruptibly, which a parked thread does not. */
void proc_wait_until_blocked(pid_t pid);

/* Write to a file of /proc or /sys. Sets errno if that fails. */
bool proc_put(const char *path, const char *text);

/* The number that such a file begins with. */
uint64_t proc_get(const char *path);

/* Wait until no session and no controlled thread is left on the machine. */
void proc_wait_until_module_idle(void);

#endif /* SELFTESTS_PROC_H */
