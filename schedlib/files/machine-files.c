// SPDX-License-Identifier: MIT
/*
 * The files of /proc and /sys that are no member's. A replay may have others than its recording,
 * if only because each login has a cgroup of its own. So their opens and status are stored.
 */
#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "internal.h"

static const char *after(const char *path, const char *prefix)
{
	return strncmp(path, prefix, strlen(prefix)) ? NULL : path + strlen(prefix);
}

static bool names_machine_file(struct thread *thread, unsigned long address)
{
	const struct detpmu_sched *sched = sched_of(thread);
	const char *path, *rest;

	if (!address || (!sched_stores_inputs(sched) && !sched_has_inputs(sched)))
		return false;
	path = sched_path_argument(thread, address);
	rest = path ? after(path, "/proc/") ?: after(path, "/sys/") : NULL;
	return rest && !isdigit((unsigned char)*rest) && !after(rest, "self") &&
	       !after(rest, "thread-self") && !strstr(rest, "..");
}

static long open_stand_in(struct thread *thread, int flags)
{
	static const char name[] = "recorded";

	return sched_call(thread, SYS_memfd_create, sched_scratch(thread, name, sizeof(name)),
			  flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
}

bool sched_open_machine_file(struct thread *thread, struct call *call, unsigned long path,
			     int flags)
{
	struct call real = *call;

	if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) || !names_machine_file(thread, path))
		return false;
	if (!sched_draw_call_event(thread, call, NULL)) {
		sched_perform(thread, call);
		sched_store_call_event(thread, call, NULL);
	} else if (call->result >= 0 && sched_perform(thread, &real) < 0) {
		open_stand_in(thread, flags);
	}
	sched_pins(thread)->files->machine_fd = call->result + 1;
	return true;
}

enum action sched_machine_status(struct thread *thread, struct call *call, int fd,
				 unsigned long path, struct output status)
{
	struct outputs outputs = { &status, 1 };
	bool is_such = fd >= 0 ? fd + 1 == sched_pins(thread)->files->machine_fd :
				 names_machine_file(thread, path);

	if (is_such && !sched_draw_call_event(thread, call, &outputs))
		sched_store_call_event(thread, call, &outputs);
	if (is_such)
		sched_pins(thread)->files->machine_fd = 0;
	return CALL_DONE;
}
