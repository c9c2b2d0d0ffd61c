// SPDX-License-Identifier: MIT
/* Whether a descriptor leads to another member of the tree, or out of it. */
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core.h"

int sched_stdio(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	int found = -1;

	/* Several can be one open file, and yet be shown as different kinds. */
	for (size_t i = 0; i < sched->nr_inherited; i++) {
		const struct detpmu_file *given = &sched->inherited[i];

		if (given->fd <= STDERR_FILENO && given->id == file->id &&
		    (found < 0 || given->fd == file->fd))
			found = given->fd;
	}
	return found;
}

/* By inode, since /dev/stdin and the like open it anew. */
static bool is_inherited(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	for (size_t i = 0; i < sched->nr_inherited; i++) {
		const struct detpmu_file *given = &sched->inherited[i];

		if (given->id == file->id || (file->magic != ANON_INODE_FS_MAGIC &&
					      given->inode == file->inode &&
					      given->device == file->device))
			return true;
	}
	return false;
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
	if (S_ISFIFO(file->mode))
		return file->magic == PIPEFS_MAGIC ? REACH_INSIDE : REACH_EITHER;
	return S_ISCHR(file->mode) || sched->open_sockets ? REACH_EITHER : REACH_INSIDE;
}

bool sched_epolls_reach_outside(const struct detpmu_sched *sched)
{
	return sched->open_epolls || sched->open_sockets;
}

static enum verdict on_epoll_ctl(struct thread *thread, struct call *call)
{
	struct detpmu_file file;

	if ((int)call->args[1] == EPOLL_CTL_ADD && !sched_file(thread, (int)call->args[2], &file) &&
	    sched_reach(thread, &file) >= REACH_EITHER)
		thread->sched->open_epolls = true;
	return CALL_PROCEED;
}

static void open_up(struct thread *thread, const char *what)
{
	thread->sched->open_sockets = true;
	sched_warn(thread->sched, "the program %s; what comes that way is not recorded", what);
}

/* The C library tries daemons that are seldom there, so only success counts. */
static enum verdict on_connect(struct thread *thread, struct call *call)
{
	sa_family_t family = AF_UNSPEC;

	sched_read(thread, call->args[1], &family, sizeof(family));
	if (family == AF_UNIX) {
		call->result = sched_attempt(thread, call->nr, call->args);
		if (!sched_was_cut_short(call->result) && call->result)
			return CALL_DONE;
	}
	open_up(thread, "connects a socket");
	return family == AF_UNIX && !call->result ? CALL_DONE : sched_may_block_on_anyone(thread);
}

static enum verdict on_bind(struct thread *thread, struct call *call)
{
	open_up(thread, "gives a socket an address");
	return CALL_PROCEED;
}

static enum verdict on_watch(struct thread *thread, struct call *call)
{
	open_up(thread, "watches files");
	return CALL_PROCEED;
}

const struct rule sched_reach_rules[] = {
	RULE(epoll_ctl, on_epoll_ctl),
	RULE(connect, on_connect),
	RULE(bind, on_bind),
	RULE(listen, on_bind),
	RULE(inotify_add_watch, on_watch),
	{ 0 },
};
