/* SPDX-License-Identifier: GPL-2.0 */
/* The PMU's other users: perf, and on x86 the NMI watchdog. */
#ifndef SELFTESTS_NEIGHBOUR_H
#define SELFTESTS_NEIGHBOUR_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Does nothing, and succeeds, outside the lab and where the watchdog does not use the PMU. */
bool neighbour_watchdog(bool on);
bool neighbour_watchdog_is_on(void);

/* Between tests: switch it if need be, once the last test's threads have let go of the PMU. */
bool neighbour_want_watchdog(bool on);

#define NO_PERF		"perf_event_paranoid denies perf to this user"

/* Whether the caller may not use perf as it likes. Never so in the lab, where nothing may hide. */
bool neighbour_perf_denied(void);

/*
 * Count user instructions in the caller and its future children, as perf stat does. Returns the
 * descriptor, or -1 with errno set.
 */
int neighbour_perf_stat(void);

/* Interrupt @pid every @period user cycles, as perf record does. Returns as the above. */
int neighbour_perf_record(pid_t pid, uint64_t period);

/* Count user instructions on @cpu, as perf stat -a does. Returns as the above. */
int neighbour_perf_cpu(int cpu);

/* Count in @pid an event that no trap upsets, and say how many a round of "loop" has. */
int neighbour_perf_steady(pid_t pid, uint64_t *per_round);

/* The count, or UINT64_MAX if the event has ever had to wait for a counter. */
uint64_t neighbour_read(int fd);

#endif /* SELFTESTS_NEIGHBOUR_H */
