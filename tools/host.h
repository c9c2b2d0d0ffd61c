/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc and /sys say about this machine, with or without the module. */
#ifndef HOST_H
#define HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool host_has_module(void);
/* The group, other than root's, that may open the device, or NULL. Good until the next call. */
const char *host_device_group(void);
bool host_enforces_signatures(void);
bool host_perf_has_pmu(void);
bool host_perf_is_paranoid(void);	/* it refuses unprivileged users altogether */
bool host_watchdog_uses_pmu(void);

/* Find up to @room processes that we can see to have perf events open. */
size_t host_perf_users(pid_t *pids, size_t room);

#endif /* HOST_H */
