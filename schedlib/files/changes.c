// SPDX-License-Identifier: MIT
/* The calls that make and change files, and so give them virtual times. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format.h"
#include "sandbox.h"
#include "tracking.h"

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

/* One that cannot be read names nothing. Returns the flags with which to stat it. */
static int locate_operand(struct thread *thread, const struct call *call, unsigned int index,
			  struct path *path)
{
	const struct operand *operand = &sched_file_call(call)->operands[index];
	const char *name = operand_name(thread, call, operand);

	path->text[0] = 0;
	if (name)
		locate(thread, operand_directory(call, operand), name, path);
	return !name || !*name || operand_follows(call, operand) ? 0 : AT_SYMLINK_NOFOLLOW;
}

static struct node *node_at(struct thread *thread, const char *path, int flags)
{
	struct stat status;

	if (fstatat(AT_FDCWD, path, &status, flags))
		return NULL;
	return sched_node_of_stat(sched_pins(thread), &status);
}

static struct node *node_of_operand(struct thread *thread, const struct call *call,
				    unsigned int index)
{
	struct path path;
	int flags = locate_operand(thread, call, index, &path);

	return node_at(thread, path.text, flags);
}

static struct node *node_of(struct thread *thread, int fd)
{
	struct detpmu_file file;

	if (sched_file(thread, fd, &file))
		return NULL;
	return sched_node_of_file(thread, &file);
}

static void touch(struct thread *thread, struct node *node)
{
	if (node)
		sched_node_touch(sched_pins(thread), node);
}

static void touch_inode(struct thread *thread, struct node *node)
{
	if (node && sched_moves_ctime(sched_setting(sched_of(thread))))
		sched_node_touch_inode(sched_pins(thread), node);
}

/* The file system may have used this inode for a file that has gone. */
static void renew(struct thread *thread, struct node *node, bool named)
{
	if (node)
		*node = (struct node){
			.device = node->device,
			.inode = node->inode,
			.entry = named ? node->entry : NULL,
		};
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

static enum action open_file(struct thread *thread, struct call *call)
{
	int flags = sched_open_flags(thread, call);
	bool watched = sched_sandbox(sched_of(thread)) || sched_tracker(thread);
	bool nameless = (flags & O_TMPFILE) == O_TMPFILE, existed;
	bool makes = nameless || (flags & (O_CREAT | O_TRUNC));
	unsigned long name = call->args[sched_file_call(call)->operands[0].name];
	int standard = sched_path_to_stdio(thread, name);
	struct stat before;
	struct node *node;
	struct path path;

	if (standard != -ENOENT && !(flags & (O_PATH | O_DIRECTORY | O_EXCL | O_NOFOLLOW)))
		return sched_done(call, reopen(thread, standard, flags));
	if (sched_open_machine_file(thread, call, name, flags))
		return CALL_DONE;
	if ((!makes && !(watched && (flags & O_ACCMODE))) || (flags & O_PATH))
		return sched_may_block_on_sharers(thread);
	locate_operand(thread, call, 0, &path);
	existed = !nameless && !stat(path.text, &before);
	if (existed && !S_ISREG(before.st_mode))
		return sched_may_block_on_sharers(thread);
	if (existed && (flags & O_ACCMODE))
		sched_confine_check_mappings(thread, call);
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
		renew(thread, node, !nameless);
	else if ((flags & O_TRUNC) || !node->changed)
		touch(thread, node);
	return CALL_DONE;
}

static enum action make_in_memory(struct thread *thread, struct call *call)
{
	if (sched_perform(thread, call) >= 0)
		renew(thread, node_of(thread, (int)call->result), false);
	return CALL_DONE;
}

/* Its operands are entries of directories, but for the old name of a new link. */
static enum action change_directory(struct thread *thread, struct call *call)
{
	const struct file_call *kind = sched_file_call(call);
	bool makes = kind->count == 1 && kind->operands[0].access == MAKES;
	struct node *named[2] = { NULL };
	struct stat status;
	struct path path;

	for (unsigned int i = 0; !makes && i < kind->count; i++)
		named[i] = node_of_operand(thread, call, i);
	if (sched_change_files(thread, call))
		return CALL_DONE;
	for (unsigned int i = 0; i < kind->count; i++) {
		const struct operand *operand = &kind->operands[i];

		touch_inode(thread, named[i]);
		if (operand->access == OWNS)
			continue;
		locate_operand(thread, call, i, &path);
		if (makes)
			renew(thread, node_at(thread, path.text, AT_SYMLINK_NOFOLLOW), true);
		if (i && !lstat(path.text, &status) && S_ISDIR(status.st_mode))
			sched_note_rename(thread, operand_directory(call, operand),
					  call->args[operand->name]);
		touch_parent(thread, &path);
	}
	return CALL_DONE;
}

static enum action change_inode(struct thread *thread, struct call *call)
{
	if (!sched_change_files(thread, call))
		touch_inode(thread, node_of_operand(thread, call, 0));
	return CALL_DONE;
}

static enum action resize_named(struct thread *thread, struct call *call)
{
	if (!sched_change_files(thread, call))
		touch(thread, node_of_operand(thread, call, 0));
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

/* A private world's tmpfs can only allocate and punch holes, so every run makes do with that. */
static enum action allocate(struct thread *thread, struct call *call)
{
	int mode = (int)call->args[1], keeps = mode & FALLOC_FL_KEEP_SIZE;
	struct call step = *call;

	if (!sched_hides_file_systems(sched_setting(sched_of(thread))))
		return resize_open(thread, call);
	if (mode == FALLOC_FL_COLLAPSE_RANGE || mode == FALLOC_FL_INSERT_RANGE)
		return sched_done(call, -EOPNOTSUPP);
	if (mode != (FALLOC_FL_ZERO_RANGE | keeps))
		return resize_open(thread, call);
	step.args[1] = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
	resize_open(thread, &step);
	step.args[1] = keeps;
	if (!step.result)
		resize_open(thread, &step);
	return sched_done(call, step.result);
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
	unsigned long address = call->args[2];
	struct call real = *call;
	struct statx status;
	struct node *node;
	struct path path;
	int flags;

	if (address) {
		if (sched_read(thread, address, times.wide, 4 * times.word))
			return sched_done(call, -EFAULT);
		atime = new_time(&times, 0);
		mtime = new_time(&times, 1);
		address = real_times(thread, times) ?: address;
	}
	flags = locate_operand(thread, call, 0, &path);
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
	struct statx status;
	struct node *node;
	struct path path;

	locate_operand(thread, call, 0, &path);
	node = sched_change_files(thread, call) ? NULL : node_at(thread, path.text, 0);
	if (!node || statx(AT_FDCWD, path.text, 0, STATX_BASIC_STATS, &status))
		return CALL_DONE;
	if (!call->args[sched_file_call(call)->operands[0].name + 1]) {
		status.stx_atime.tv_nsec = UTIME_NOW;
		status.stx_mtime.tv_nsec = UTIME_NOW;
	}
	set_times(thread, node, status.stx_atime, status.stx_mtime);
	return CALL_DONE;
}

static enum action read_link(struct thread *thread, struct call *call)
{
	if (sched_path_to_stdio(thread, call->args[call->nr == SYS_readlinkat]) < 0)
		return CALL_PROCEED;
	return sched_stdio_readlink(thread, call);
}

const struct rule sched_file_rules[] = {
	RULE(open, open_file),
	RULE(creat, open_file),
	RULE(openat, open_file),
	RULE(openat2, open_file),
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
	RULE(chmod, change_inode),
	RULE(fchmod, change_inode),
	RULE(fchmodat, change_inode),
	RULE(fchmodat2, change_inode),
	RULE(chown, change_inode),
	RULE(lchown, change_inode),
	RULE(fchown, change_inode),
	RULE(fchownat, change_inode),
	RULE(setxattr, change_inode),
	RULE(lsetxattr, change_inode),
	RULE(fsetxattr, change_inode),
	RULE(removexattr, change_inode),
	RULE(lremovexattr, change_inode),
	RULE(fremovexattr, change_inode),
	RULE(truncate, resize_named),
	RULE(ftruncate, resize_open),
	RULE(fallocate, allocate),
	RULE(utimensat, change_times),
	RULE(utime, change_times_of_old),
	RULE(utimes, change_times_of_old),
	RULE(futimesat, change_times_of_old),
	RULE(statx, sched_statx),
	RULE(getdents, sched_list_directory),
	RULE(getdents64, sched_list_directory),
	RULE(readlink, read_link),
	RULE(readlinkat, read_link),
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
	RULE(fadvise64_64, sched_stdio_advise),
#else
	RULE(stat, sched_stat),
	RULE(lstat, sched_lstat),
	RULE(fstat, sched_fstat),
	RULE(newfstatat, sched_fstatat),
#endif
	{}
};
