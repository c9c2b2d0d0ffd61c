// SPDX-License-Identifier: MIT
/* Whether a descriptor leads to another member of the tree, or out of it. */
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "families.h"
#include "files.h"
#include "format.h"
#include "net.h"
#include "sandbox.h"
#include "state.h"
#include "virt.h"

/* By inode, since /dev/stdin and the like open it anew. */
static bool is_inherited(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	for (size_t i = 0; i < sched->inherited.count; i++) {
		const struct detpmu_file *given = &sched->inherited.at[i];

		if (given->id == file->id || (file->magic != ANON_INODE_FS_MAGIC &&
					      given->inode == file->inode &&
					      given->device == file->device))
			return true;
	}
	return false;
}

static enum reach reach_of_socket(struct thread *thread, const struct detpmu_file *file)
{
	thread->wait.network = true;
	return thread->sched->open_sockets || sched_socket_is_exposed(thread->sched, file->inode) ?
	       REACH_EITHER : REACH_INSIDE;
}

/* A pseudo-terminal or a named pipe of the private world's. */
static bool is_private(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	const struct detpmu_sandbox *sandbox = sched->config.sandbox;

	if (!sandbox || !sched_follows_sockets(&sched->setting))
		return false;
	if (S_ISFIFO(file->mode))
		return sandbox_layer_on(sandbox, file->device);
	return (file->magic == DEVPTS_SUPER_MAGIC || file->rdev == makedev(TTYAUX_MAJOR, 2)) &&
	       !sandbox_is_shared(sandbox, "/dev/pts");
}

enum reach sched_reach(struct thread *thread, const struct detpmu_file *file)
{
	const struct detpmu_sched *sched = thread->sched;
	int stdio = sched_stdio(sched, file);

	if (stdio >= 0 && sched->setting.stdio[stdio] != DETPMU_STDIO_FILE)
		return REACH_OUTSIDE;
	if (stdio >= 0)
		return REACH_NONE;
	if (S_ISREG(file->mode) && file->magic != ANON_INODE_FS_MAGIC)
		return REACH_NONE;
	if (S_ISDIR(file->mode) || S_ISBLK(file->mode) ||
	    (S_ISCHR(file->mode) && major(file->rdev) == MEM_MAJOR))
		return REACH_NONE;
	if (is_inherited(sched, file) ||
	    (S_ISCHR(file->mode) && file->rdev == makedev(TTYAUX_MAJOR, 0)))
		return REACH_OUTSIDE;
	if (S_ISSOCK(file->mode))
		return reach_of_socket(thread, file);
	if (file->magic == PIPEFS_MAGIC)
		return REACH_INSIDE;
	if (S_ISFIFO(file->mode) || S_ISCHR(file->mode))
		return is_private(sched, file) ? REACH_INSIDE : REACH_EITHER;
	/* It may be an epoll. */
	thread->wait.network = true;
	return sched->open_sockets ? REACH_EITHER : REACH_INSIDE;
}

void sched_reach_epoll(struct thread *thread)
{
	thread->wait.network = true;
	thread->wait.outside = thread->sched->open_epolls;
}

static enum action on_epoll_ctl(struct thread *thread, struct call *call)
{
	struct detpmu_file file;

	if ((int)call->args[1] == EPOLL_CTL_ADD && !sched_file(thread, (int)call->args[2], &file) &&
	    sched_reach(thread, &file) >= REACH_EITHER)
		sched_expose_epolls(thread->sched);
	return CALL_PROCEED;
}

/* Overlayfs tells only of what is done through it. */
static enum action on_watch(struct thread *thread, struct call *call)
{
	const struct detpmu_sandbox *sandbox = thread->sched->config.sandbox;
	char name[PATH_MAX], path[PATH_MAX];

	if (!sandbox || !sched_follows_sockets(&thread->sched->setting) ||
	    sched_read_string(thread, call->args[1], name, sizeof(name)) ||
	    sched_resolve(thread, AT_FDCWD, name, true, path) || !sandbox_layer_of(sandbox, path))
		sched_open_up(thread->sched, "watches files");
	return CALL_PROCEED;
}

const struct rule sched_reach_rules[] = {
	RULE(epoll_ctl, on_epoll_ctl),
	RULE(inotify_add_watch, on_watch),
	{ 0 },
};
