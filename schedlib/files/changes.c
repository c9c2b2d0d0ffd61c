// SPDX-License-Identifier: MIT
/* The calls that make and change files, and so give them virtual times. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "internal.h"
#include "sandbox.h"

/* A path of the program's, spelled so that we can follow it through /proc. */
struct path {
	char text[PATH_MAX + 64];
};

static void locate(struct thread *thread, int directory, const char *name, struct path *path)
{
	pid_t tid = sched_state(thread)->tid;
	size_t size = sizeof(path->text);

	if (*name == '/')
		snprintf(path->text, size, "/proc/%d/root%s", tid, name);
	else if (directory == AT_FDCWD)
		snprintf(path->text, size, "/proc/%d/cwd/%s", tid, name);
	else
		snprintf(path->text, size, "/proc/%d/fd/%d%s%s", tid, directory, *name ? "/" : "",
			 name);
}

/* @at and @name say which of the call's arguments hold the path. One unread names nothing. */
static void locate_argument(struct thread *thread, const struct call *call, int at, int name,
			    struct path *path)
{
	char given[PATH_MAX] = "";

	path->text[0] = 0;
	if (!call->args[name] || !sched_read_string(thread, call->args[name], given, sizeof(given)))
		locate(thread, at == NO_ARGUMENT ? AT_FDCWD : (int)call->args[at], given, path);
}

static struct node *node_at(struct thread *thread, const char *path, int flags)
{
	struct stat status;

	if (fstatat(AT_FDCWD, path, &status, flags))
		return NULL;
	return sched_node(sched_pins(thread), status.st_dev, status.st_ino);
}

static struct node *node_of(struct thread *thread, int fd)
{
	struct detpmu_file file;

	if (sched_file(thread, fd, &file))
		return NULL;
	return sched_node_in(thread, &file, NULL, file.inode);
}

static void touch(struct thread *thread, struct node *node)
{
	if (node)
		sched_node_touch(sched_pins(thread), node);
}

/* The file system may have used this inode for a file that has gone. */
static void renew(struct thread *thread, struct node *node)
{
	if (node)
		*node = (struct node){ .device = node->device, .inode = node->inode };
	touch(thread, node);
}

/* This cuts the path short. */
static void touch_parent(struct thread *thread, struct path *path)
{
	if (path->text[0])
		touch(thread, node_at(thread, dirname(path->text), 0));
}

/* To open it again would give what it really is, and might empty a file. */
static long reopen(struct thread *thread, int fd, int flags)
{
	if (fd < 0)
		return fd;
	return sched_call(thread, SYS_fcntl, fd, flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
}

static enum action open_file(struct thread *thread, struct call *call, int at, int flags)
{
	bool nameless = (flags & O_TMPFILE) == O_TMPFILE, existed;
	bool makes = nameless || (flags & (O_CREAT | O_TRUNC));
	int standard = sched_stdio_named(thread, call->args[at + 1]);
	struct stat before;
	struct node *node;
	struct path path;

	if (standard != -ENOENT && !(flags & (O_PATH | O_DIRECTORY | O_EXCL | O_NOFOLLOW)))
		return sched_done(call, reopen(thread, standard, flags));
	if ((!makes && !(sched_sandbox(sched_of(thread)) && (flags & O_ACCMODE))) ||
	    (flags & O_PATH))
		return sched_may_block_on_sharers(thread);
	locate_argument(thread, call, at, at + 1, &path);
	existed = !nameless && !stat(path.text, &before);
	if (existed && !S_ISREG(before.st_mode))
		return sched_may_block_on_sharers(thread);
	node = sched_change_files(thread, call) < 0 ? NULL : node_of(thread, (int)call->result);
	/* It may be one of the network's settings. */
	if (node && node->device == sched_pins(thread)->proc_device &&
	    sched_sandbox(sched_of(thread)))
		sandbox_spoil_network(sched_sandbox(sched_of(thread)));
	if (!node || !makes)
		return CALL_DONE;

	/* An output that an earlier run has left must look as if this one had made it. */
	if (existed && !(flags & O_TRUNC) && before.st_size)
		return CALL_DONE;
	if (!nameless && (flags & O_CREAT) && (!existed || !node->changed))
		touch_parent(thread, &path);
	if (!existed)
		renew(thread, node);
	else if ((flags & O_TRUNC) || !node->changed)
		touch(thread, node);
	return CALL_DONE;
}

static enum action do_open(struct thread *thread, struct call *call)
{
	return open_file(thread, call, NO_ARGUMENT, (int)call->args[1]);
}

static enum action do_creat(struct thread *thread, struct call *call)
{
	return open_file(thread, call, NO_ARGUMENT, O_WRONLY | O_CREAT | O_TRUNC);
}

static enum action do_openat(struct thread *thread, struct call *call)
{
	return open_file(thread, call, 0, (int)call->args[2]);
}

static enum action do_openat2(struct thread *thread, struct call *call)
{
	uint64_t flags;

	if (sched_read(thread, call->args[2], &flags, sizeof(flags)))
		return CALL_PROCEED;
	return open_file(thread, call, 0, (int)flags);
}

static enum action make_in_memory(struct thread *thread, struct call *call)
{
	if (sched_perform(thread, call) >= 0)
		renew(thread, node_of(thread, (int)call->result));
	return CALL_DONE;
}

/* The calls that change directories, and which of their arguments name the entries. */
static const struct change {
	long nr;
	bool makes;	/* a new file */
	int entries;
	struct {
		int at, name;
	} entry[2];
} changes[] = {
	{ SYS_mkdir, true, 1, { { NO_ARGUMENT, 0 } } },
	{ SYS_mkdirat, true, 1, { { 0, 1 } } },
	{ SYS_mknod, true, 1, { { NO_ARGUMENT, 0 } } },
	{ SYS_mknodat, true, 1, { { 0, 1 } } },
	{ SYS_symlink, true, 1, { { NO_ARGUMENT, 1 } } },
	{ SYS_symlinkat, true, 1, { { 1, 2 } } },
	{ SYS_link, false, 1, { { NO_ARGUMENT, 1 } } },
	{ SYS_linkat, false, 1, { { 2, 3 } } },
	{ SYS_unlink, false, 1, { { NO_ARGUMENT, 0 } } },
	{ SYS_unlinkat, false, 1, { { 0, 1 } } },
	{ SYS_rmdir, false, 1, { { NO_ARGUMENT, 0 } } },
	{ SYS_rename, false, 2, { { NO_ARGUMENT, 0 }, { NO_ARGUMENT, 1 } } },
	{ SYS_renameat, false, 2, { { 0, 1 }, { 2, 3 } } },
	{ SYS_renameat2, false, 2, { { 0, 1 }, { 2, 3 } } },
};

static enum action change_directory(struct thread *thread, struct call *call)
{
	const struct change *change = changes;
	struct stat status;
	struct path path;

	while (change->nr != call->nr)
		change++;
	if (sched_change_files(thread, call))
		return CALL_DONE;
	for (int i = 0; i < change->entries; i++) {
		locate_argument(thread, call, change->entry[i].at, change->entry[i].name, &path);
		if (change->makes)
			renew(thread, node_at(thread, path.text, AT_SYMLINK_NOFOLLOW));
		if (i && !lstat(path.text, &status) && S_ISDIR(status.st_mode))
			sched_note_rename(thread, change->entry[i].at == NO_ARGUMENT ? AT_FDCWD :
					  (int)call->args[change->entry[i].at],
					  call->args[change->entry[i].name]);
		touch_parent(thread, &path);
	}
	return CALL_DONE;
}

static enum action resize_named(struct thread *thread, struct call *call)
{
	struct path path;

	if (!sched_change_files(thread, call)) {
		locate_argument(thread, call, NO_ARGUMENT, 0, &path);
		touch(thread, node_at(thread, path.text, 0));
	}
	return CALL_DONE;
}

static enum action resize_open(struct thread *thread, struct call *call)
{
	if (sched_stdio_index(thread, (int)call->args[0]) >= 0)
		return sched_done(call, -EINVAL);
	if (!sched_change_files(thread, call))
		touch(thread, node_of(thread, (int)call->args[0]));
	return CALL_DONE;
}

/* As utimensat(2) takes them: two pairs of seconds and nanoseconds. */
struct new_times {
	size_t word;
	union {
		int32_t narrow[4];
		int64_t wide[4];
	};
};

static struct statx_timestamp new_time(const struct new_times *times, size_t which)
{
	bool wide = times->word == sizeof(int64_t);

	return (struct statx_timestamp){
		.tv_sec = wide ? times->wide[2 * which] : times->narrow[2 * which],
		.tv_nsec = wide ? times->wide[2 * which + 1] : times->narrow[2 * which + 1],
	};
}

/* A virtual time that was copied to a real file would leave it in the future. */
static unsigned long real_times(struct thread *thread, struct new_times times)
{
	uint64_t start = sched_start_date(sched_of(thread));
	struct statx_timestamp now = sched_timestamp(start + sched_now(sched_of(thread)));

	for (size_t which = 0; which < 2; which++) {
		struct statx_timestamp time = new_time(&times, which);

		if (time.tv_nsec >= NS_PER_SECOND || time.tv_sec > now.tv_sec ||
		    time.tv_sec < sched_timestamp(start).tv_sec)
			continue;
		if (times.word == sizeof(int64_t))
			times.wide[2 * which + 1] = UTIME_NOW;
		else
			times.narrow[2 * which + 1] = UTIME_NOW;
	}
	return sched_scratch(thread, times.wide, 4 * times.word);
}

static void set_times(struct thread *thread, struct node *node, struct statx_timestamp atime,
		      struct statx_timestamp mtime)
{
	touch(thread, node);
	node->atime = atime.tv_nsec == UTIME_NOW ? node->ctime : atime;
	node->mtime = mtime.tv_nsec == UTIME_NOW ? node->ctime : mtime;
}

static enum action change_times(struct thread *thread, struct call *call)
{
	struct statx_timestamp atime = { .tv_nsec = UTIME_NOW }, mtime = atime;
	struct new_times times = { .word = sched_time_size(call->nr) / 2 };
	int flags = call->args[1] ? (int)call->args[3] & AT_SYMLINK_NOFOLLOW : 0;
	unsigned long address = call->args[2];
	struct call real = *call;
	struct statx status;
	struct node *node;
	struct path path;

	if (address) {
		if (sched_read(thread, address, times.wide, 4 * times.word))
			return sched_done(call, -EFAULT);
		atime = new_time(&times, 0);
		mtime = new_time(&times, 1);
		address = real_times(thread, times) ?: address;
	}
	locate_argument(thread, call, 0, 1, &path);
	real.args[2] = address;
	call->result = sched_change_files(thread, &real);
	node = call->result ? NULL : node_at(thread, path.text, flags);
	if (!node || statx(AT_FDCWD, path.text, flags, STATX_BASIC_STATS, &status))
		return CALL_DONE;
	sched_pin_status(sched_pins(thread), &status);
	set_times(thread, node, atime.tv_nsec == UTIME_OMIT ? status.stx_atime : atime,
		  mtime.tv_nsec == UTIME_OMIT ? status.stx_mtime : mtime);
	return CALL_DONE;
}

/* utime(2), utimes(2) and futimesat(2), which today's C libraries do not use. */
static enum action change_times_of_old(struct thread *thread, struct call *call)
{
	int at = call->nr == SYS_futimesat ? 0 : NO_ARGUMENT;
	struct statx status;
	struct node *node;
	struct path path;

	locate_argument(thread, call, at, at + 1, &path);
	node = sched_change_files(thread, call) ? NULL : node_at(thread, path.text, 0);
	if (!node || statx(AT_FDCWD, path.text, 0, STATX_BASIC_STATS, &status))
		return CALL_DONE;
	if (!call->args[at + 2]) {
		status.stx_atime.tv_nsec = UTIME_NOW;
		status.stx_mtime.tv_nsec = UTIME_NOW;
	}
	set_times(thread, node, status.stx_atime, status.stx_mtime);
	return CALL_DONE;
}

const struct rule sched_file_rules[] = {
	RULE(open, do_open),
	RULE(creat, do_creat),
	RULE(openat, do_openat),
	RULE(openat2, do_openat2),
	RULE(memfd_create, make_in_memory),
	RULE(mkdir, change_directory),
	RULE(mkdirat, change_directory),
	RULE(mknod, change_directory),
	RULE(mknodat, change_directory),
	RULE(symlink, change_directory),
	RULE(symlinkat, change_directory),
	RULE(link, change_directory),
	RULE(linkat, change_directory),
	RULE(unlink, change_directory),
	RULE(unlinkat, change_directory),
	RULE(rmdir, change_directory),
	RULE(rename, change_directory),
	RULE(renameat, change_directory),
	RULE(renameat2, change_directory),
	RULE(truncate, resize_named),
	RULE(ftruncate, resize_open),
	RULE(fallocate, resize_open),
	RULE(utimensat, change_times),
	RULE(utime, change_times_of_old),
	RULE(utimes, change_times_of_old),
	RULE(futimesat, change_times_of_old),
	RULE(statx, sched_statx),
	RULE(getdents, sched_getdents),
	RULE(getdents64, sched_list_directory),
	RULE(readlink, sched_stdio_readlink),
	RULE(readlinkat, sched_stdio_readlink),
	RULE(ioctl, sched_stdio_ioctl),
	RULE(fcntl, sched_stdio_fcntl),
	RULE(lseek, sched_stdio_seek),
	RULE(fadvise64, sched_stdio_advise),
	RULE(fsync, sched_stdio_sync),
	RULE(fdatasync, sched_stdio_sync),
#ifdef SYS__llseek
	RULE(_llseek, sched_stdio_seek),
#endif
#ifdef SYS_stat64
	RULE(stat64, sched_stat),
	RULE(lstat64, sched_lstat),
	RULE(fstat64, sched_fstat),
	RULE(fstatat64, sched_fstatat),
	RULE(truncate64, resize_named),
	RULE(ftruncate64, resize_open),
	RULE(utimensat_time64, change_times),
	RULE(fcntl64, sched_stdio_fcntl),
	RULE(fadvise64_64, sched_stdio_advise),
#else
	RULE(stat, sched_stat),
	RULE(lstat, sched_lstat),
	RULE(fstat, sched_fstat),
	RULE(newfstatat, sched_fstatat),
#endif
	{}
};
