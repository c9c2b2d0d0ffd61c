// SPDX-License-Identifier: MIT
/* The address layout and the process ids, and what to say when they cannot be pinned. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>

#include "startup.h"

#define PERSONALITY_QUERY	0xffffffffUL

void sched_isolation_warn(const struct isolation *isolation, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (isolation->warn)
		isolation->warn(text);
}

static void cannot_pin(const struct isolation *isolation, const char *what, int error,
		       const char *fix)
{
	sched_isolation_warn(isolation, "cannot pin %s, so runs may differ: %s; %s", what,
			     strerror(error), fix);
}

const char *sched_namespace_fix(int error)
{
	if (error == EINVAL)
		return "the kernel needs CONFIG_PID_NS, CONFIG_USER_NS, CONFIG_IPC_NS and CONFIG_NET_NS";
	if (error == ENOSPC)
		return "raise the user.max_*_namespaces sysctls";
	return "run as root, or allow unprivileged user namespaces (sysctl kernel.unprivileged_userns_clone=1, or kernel.apparmor_restrict_unprivileged_userns=0)";
}

int sched_isolate(const struct isolation *isolation)
{
	int persona = personality(PERSONALITY_QUERY);
	int error;

	if (persona < 0 || personality(persona | ADDR_NO_RANDOMIZE) < 0)
		cannot_pin(isolation, "the address layout", errno,
			   "set kernel.randomize_va_space=0");

	error = sched_enter_namespaces(isolation);
	if (error && !isolation->set_up)
		cannot_pin(isolation, "process ids", error, sched_namespace_fix(error));
	return error;
}
