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
#include "syscalls.h"
#include "virt.h"

#define FUSE_MINOR	229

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

static enum reach find_reach(struct thread *thread, const struct detpmu_file *file)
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
	if (sched_use_terminal(thread, file))
		return REACH_INSIDE;
	if (S_ISCHR(file->mode) && file->rdev == makedev(MISC_MAJOR, FUSE_MINOR))
		sched_refuse_fuse(thread->sched);
	if (sched_is_inherited(sched, file) ||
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
	return sched->open_sockets || sched->open_watches ? REACH_EITHER : REACH_INSIDE;
}

/* A socket that the outside can reach may always seem ready, and then have nothing. */
static bool is_members(enum reach reach, const struct detpmu_file *file)
{
	return reach == REACH_INSIDE || (reach == REACH_EITHER && !S_ISSOCK(file->mode));
}

bool sched_is_members(struct thread *thread, const struct detpmu_file *file)
{
	return is_members(find_reach(thread, file), file);
}

enum reach sched_reach(struct thread *thread, const struct detpmu_file *file)
{
	enum reach reach = find_reach(thread, file);

	thread->wait.members |= is_members(reach, file);
	return reach;
}

void sched_reach_transfer(struct thread *thread, const struct detpmu_file *file, enum reach reach)
{
	bool anonymous = file->magic == ANON_INODE_FS_MAGIC;
	struct wait *wait = &thread->wait;

	if (anonymous)
		wait->stored = !wait->writes && (wait->outside || thread->sched->has_signalfd);
	else
		wait->stored = wait->outside && (wait->endpoint || !S_ISSOCK(file->mode));
	wait->keeps_state = anonymous || (S_ISCHR(file->mode) && reach == REACH_INSIDE);
}

void sched_reach_epoll(struct thread *thread)
{
	thread->wait.network = true;
	thread->wait.outside = thread->sched->open_epolls;
	thread->wait.members = thread->sched->members_in_epolls;
}

static enum action on_epoll_ctl(struct thread *thread, struct call *call)
{
	enum reach reach = REACH_NONE;
	struct detpmu_file file;

	if ((int)call->args[1] == EPOLL_CTL_ADD || thread->sched->open_epolls)
		reach = sched_file(thread, (int)call->args[2], &file) ? REACH_NONE :
									sched_reach(thread, &file);
	thread->sched->members_in_epolls |= thread->wait.members;
	if (reach >= REACH_EITHER)
		sched_expose_epolls(thread->sched);
	if (reach != REACH_OUTSIDE)
		return CALL_PROCEED;

	/* What stands in for it in a replay may be of a kind that cannot be watched. */
	sched_perform(thread, call);
	if (!sched_draw_call_event(thread, call, NULL))
		sched_store_call_event(thread, call, NULL);
	return CALL_DONE;
}

/* A signal from outside can make it ready, and no other call sees that one. */
static enum action on_signalfd(struct thread *thread, struct call *call)
{
	thread->sched->has_signalfd = true;
	return CALL_PROCEED;
}

/* Overlayfs tells only of what is done through it. */
static enum action on_watch(struct thread *thread, struct call *call)
{
	const struct detpmu_sandbox *sandbox = thread->sched->config.sandbox;
	char name[PATH_MAX], path[PATH_MAX];

	if (!sched_follows_sockets(&thread->sched->setting)) {
		sched_open_up(thread->sched, "watches files");
	} else if (!sandbox || sched_read_string(thread, call->args[1], name, sizeof(name)) ||
		   sched_resolve(thread, AT_FDCWD, name, true, path) ||
		   !sandbox_layer_of(sandbox, path)) {
		thread->sched->open_watches = true;
		sched_expose_epolls(thread->sched);
		sched_warn_of_outside(thread->sched, "watches files");
	}
	return CALL_PROCEED;
}

const struct rule sched_reach_rules[] = {
	RULE(epoll_ctl, on_epoll_ctl),
	{ .nr = SYS_signalfd, .name = "signalfd", .handle = on_signalfd, .hidden = true },
	{ .nr = SYS_signalfd4, .name = "signalfd4", .handle = on_signalfd, .hidden = true },
	RULE(inotify_add_watch, on_watch),
	{ 0 },
};
