// SPDX-License-Identifier: MIT
/* Why an open sleeps. It is asked only once one does, which is rare. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "state.h"
#include "syscalls.h"

bool sched_opens_plain_file(struct thread *thread)
{
	const struct call *call = &thread->call;
	bool at = call->nr == SYS_openat || call->nr == SYS_openat2;
	char name[PATH_MAX] = "", path[PATH_MAX], ours[PATH_MAX + 32];
	struct iovec local = { name, sizeof(name) - 1 };
	struct iovec remote = { (void *)call->args[at], sizeof(name) - 1 };
	struct stat status;

	if ((!at && call->nr != SYS_open && call->nr != SYS_creat) ||
	    process_vm_readv(thread->state->tid, &local, 1, &remote, 1, 0) <= 0 ||
	    sched_resolve(thread, at ? (int)call->args[0] : AT_FDCWD, name, true, path))
		return false;
	snprintf(ours, sizeof(ours), "/proc/%d/root%s", thread->state->tid, path);
	return stat(ours, &status) ? errno == ENOENT :
				     S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}
