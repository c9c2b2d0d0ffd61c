// SPDX-License-Identifier: MIT
/* The calls that describe files: each is made, and its answer then put right. */
#include <asm/stat.h>
#include <dirent.h>
#include <linux/fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "internal.h"

#ifdef SYS_stat64
#define kernel_stat	stat64
#else
#define kernel_stat	stat
#endif

/* Mount ids differ in each namespace, and what follows them is newer than we are. */
#define STATX_SHOWN	(STATX_BASIC_STATS | STATX_BTIME)

/* @fd is the descriptor that was asked about, or negative for a path. */
static void pin(struct thread *thread, int fd, struct statx *status)
{
	int index = fd < 0 ? -1 : sched_stdio_index(thread, fd);

	if (index >= 0) {
		sched_stdio_status(thread, index, status);
		return;
	}
	sched_show_as_recorded(thread, status);
	sched_pin_status(sched_pins(thread), status);
}

static struct statx widen(const struct kernel_stat *old)
{
	return (struct statx){
		.stx_dev_major = major(old->st_dev),
		.stx_dev_minor = minor(old->st_dev),
		.stx_rdev_major = major(old->st_rdev),
		.stx_rdev_minor = minor(old->st_rdev),
		.stx_ino = old->st_ino,
		.stx_mode = old->st_mode,
		.stx_nlink = old->st_nlink,
		.stx_uid = old->st_uid,
		.stx_gid = old->st_gid,
		.stx_size = old->st_size,
		.stx_blksize = old->st_blksize,
		.stx_blocks = old->st_blocks,
		.stx_mtime = { .tv_sec = (long)old->st_mtime, .tv_nsec = old->st_mtime_nsec },
		.stx_ctime = { .tv_sec = (long)old->st_ctime, .tv_nsec = old->st_ctime_nsec },
	};
}

/* The types of the fields differ between architectures. */
#define SET(field, value)	((field) = (__typeof__(field))(value))

static void narrow(const struct statx *status, struct kernel_stat *old)
{
	SET(old->st_dev, makedev(status->stx_dev_major, status->stx_dev_minor));
	SET(old->st_rdev, makedev(status->stx_rdev_major, status->stx_rdev_minor));
	SET(old->st_ino, status->stx_ino);
	SET(old->st_mode, status->stx_mode);
	SET(old->st_nlink, status->stx_nlink);
	SET(old->st_uid, status->stx_uid);
	SET(old->st_gid, status->stx_gid);
	SET(old->st_size, status->stx_size);
	SET(old->st_blksize, status->stx_blksize);
	SET(old->st_blocks, status->stx_blocks);
	SET(old->st_atime, status->stx_atime.tv_sec);
	SET(old->st_atime_nsec, status->stx_atime.tv_nsec);
	SET(old->st_mtime, status->stx_mtime.tv_sec);
	SET(old->st_mtime_nsec, status->stx_mtime.tv_nsec);
	SET(old->st_ctime, status->stx_ctime.tv_sec);
	SET(old->st_ctime_nsec, status->stx_ctime.tv_nsec);
}

static enum action old_status(struct thread *thread, struct call *call, int fd,
			       unsigned long path, unsigned long address)
{
	struct kernel_stat old;
	bool direct = sched_stat_directly(thread, call, fd, &old);
	struct statx status;

	if (direct ? !call->result :
	    !sched_perform(thread, call) && !sched_read(thread, address, &old, sizeof(old))) {
		sched_note_found(thread, call);
		status = widen(&old);
		if (direct)
			sched_hide_owners(thread, &status);
		pin(thread, fd, &status);
		narrow(&status, &old);
		call->result = sched_write(thread, address, &old, sizeof(old));
	}
	return sched_machine_status(thread, call, fd, path, OUTPUT(address, sizeof(old)));
}

/* For a call that begins with a directory and a path. */
static int descriptor_meant(struct thread *thread, const struct call *call, unsigned long flags)
{
	const char *path = call->args[1] ? sched_path_argument(thread, call->args[1]) : "";

	if ((flags & AT_EMPTY_PATH) && path && !*path)
		return (int)call->args[0];
	return flags & AT_SYMLINK_NOFOLLOW ? -1 : sched_path_to_stdio(thread, call->args[1]);
}

enum action sched_stat(struct thread *thread, struct call *call)
{
	return old_status(thread, call, sched_path_to_stdio(thread, call->args[0]), call->args[0],
			  call->args[1]);
}

enum action sched_lstat(struct thread *thread, struct call *call)
{
	return old_status(thread, call, -1, call->args[0], call->args[1]);
}

enum action sched_fstat(struct thread *thread, struct call *call)
{
	return old_status(thread, call, (int)call->args[0], 0, call->args[1]);
}

enum action sched_fstatat(struct thread *thread, struct call *call)
{
	return old_status(thread, call, descriptor_meant(thread, call, call->args[3]),
			  call->args[1], call->args[2]);
}

enum action sched_statx(struct thread *thread, struct call *call)
{
	const size_t shown = offsetof(struct statx, stx_mnt_id);
	int fd = descriptor_meant(thread, call, call->args[2]);
	struct statx status;

	if (!sched_perform(thread, call) && !sched_read(thread, call->args[4], &status, shown)) {
		sched_note_found(thread, call);
		memset((char *)&status + shown, 0, sizeof(status) - shown);
		status.stx_mask = STATX_SHOWN;
		pin(thread, fd, &status);
		call->result = sched_write(thread, call->args[4], &status, sizeof(status));
	}
	return sched_machine_status(thread, call, fd, call->args[1],
				    OUTPUT(call->args[4], sizeof(status)));
}

/* An entry has its inode, an offset and its length. An @old one has its type after its name. */
static void renumber(struct thread *thread, const struct detpmu_file *directory, char *entry,
		     size_t left, bool old)
{
	size_t word = old ? sizeof(long) : sizeof(uint64_t);
	size_t name_at = 2 * word + sizeof(uint16_t) + !old;
	size_t low = LOW_PART(sizeof(uint64_t), word);
	uint16_t length;

	for (; left >= 2 * word + sizeof(length); entry += length, left -= length) {
		struct node *node;
		uint64_t inode = 0;
		unsigned char type;

		memcpy(&length, entry + 2 * word, sizeof(length));
		memcpy((char *)&inode + low, entry, word);
		if (!length || length > left)
			return;
		type = entry[(old ? length : name_at) - 1];
		node = sched_node_in(thread, directory, entry + name_at, inode, DTTOIF(type));
		if (!node)
			return;
		inode = sched_node_number(sched_pins(thread), node);
		memcpy(entry, (char *)&inode + low, word);
	}
}

enum action sched_getdents(struct thread *thread, struct call *call)
{
	struct detpmu_file directory;
	char *entries;

	if (sched_perform(thread, call) <= 0 || sched_file(thread, (int)call->args[0], &directory))
		return CALL_DONE;
	entries = sched_alloc(sched_of(thread), call->result);
	if (entries && !sched_read(thread, call->args[1], entries, call->result)) {
		renumber(thread, &directory, entries, call->result, call->nr != SYS_getdents64);
		sched_write(thread, call->args[1], entries, call->result);
	}
	free(entries);
	return CALL_DONE;
}
