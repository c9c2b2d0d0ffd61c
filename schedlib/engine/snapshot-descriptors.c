// SPDX-License-Identifier: MIT
/*
 * The descriptors of a snapshot.
 *
 * A real file, a file with no name and a standard descriptor are kept: each run shares that open
 * file with the template, and it is rewound in between. A pipe could not come to its end that way,
 * and a file of the store may have been made anew. So each run opens its own of those.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "checkpoint.h"

#define MAX_DESCRIPTORS		256
#define MAX_NAMELESS_BYTES	(64 << 20)
/* A process begins with a table of so many. */
#define FIRST_TABLE		32

struct kept_file {
	uint64_t id;		/* zero for a standard one that the program has closed */
	int fd;			/* our duplicate */
	int flags;
	off_t offset;		/* negative if it has none */
	int writer;		/* if its contents are kept, they are written through this; or -1 */
	struct contents contents;
	struct stat status;
	bool is_standard;
};

struct own_fd {
	struct detpmu_file file;
	bool closes_on_exec;
	off_t offset;
	char *path;		/* NULL for a pipe */
	struct contents waiting;	/* at a pipe's end for reading */
};

struct table {
	struct detpmu_file *at;
	size_t count;
};

bool snapshot_read_link(const struct thread *thread, const char *name, char path[PATH_MAX])
{
	char link[64];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%d/%s", thread->state->tid, name);
	length = readlink(link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return length > 0 && length < PATH_MAX - 1;
}

bool snapshot_fd_path(const struct thread *thread, int fd, char path[PATH_MAX])
{
	char name[32];

	snprintf(name, sizeof(name), "fd/%d", fd);
	return snapshot_read_link(thread, name, path);
}

bool snapshot_is_deleted(const char *path)
{
	const char *last = strrchr(path, ' ');

	return last && !strcmp(last, " (deleted)");
}

struct listing {
	struct thread *thread;
	struct table *table;
};

static int add_to_table(int at, const char *name, const void *data)
{
	const struct listing *listing = data;
	struct detpmu_file file;

	return listing->table->count == MAX_DESCRIPTORS ||
	       sched_file(listing->thread, (int)strtol(name, NULL, 10), &file) ||
	       !list_try_add(listing->table, file);
}

/* In the order of their numbers. */
static const char *read_table(struct thread *thread, struct table *table)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", thread->state->tid);
	if (visit_entries(open_directory(AT_FDCWD, path), add_to_table,
			  &(struct listing){ thread, table }))
		return "has more than 256 files open";
	return NULL;
}

static bool is_memory_device(mode_t mode, dev_t device)
{
	return S_ISCHR(mode) && major(device) == MEM_MAJOR;
}

/* As in a run from the exec, it is left as the last run has left it. */
static bool is_callers(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	list_for_each(given, &sched->inherited) {
		if (given->id != file->id)
			continue;
		if (!sched->checkpointing)
			return given->fd > STDERR_FILENO;
		/* The journal answers for all but files. */
		return !(S_ISREG(file->mode) || S_ISDIR(file->mode)) ||
		       (given->fd <= STDERR_FILENO &&
			sched->setting.stdio[given->fd] != DETPMU_STDIO_FILE);
	}
	return false;
}

static bool is_pipe(const struct detpmu_file *file)
{
	return file->magic == PIPEFS_MAGIC;
}

static bool is_same_end(const struct detpmu_file *a, const struct detpmu_file *b)
{
	return is_pipe(b) && a->inode == b->inode &&
	       (a->flags & O_ACCMODE) == (b->flags & O_ACCMODE);
}

static const char *check_pipe(struct thread *thread, const struct table *table,
			      const struct detpmu_file *file)
{
	int fd = sched_borrow_file(thread, file->fd), waiting = 1;
	bool plain = (file->flags & ~O_NONBLOCK) <= O_WRONLY && file->mode == (S_IFIFO | 0600) &&
		     !sched_is_inherited(thread->sched, file);

	ioctl(fd, FIONREAD, &waiting);
	if (thread->sched->checkpointing && pipe_can_be_saved(thread->sched, fd))
		waiting = 0;
	close(fd);
	list_for_each(other, table)
		plain &= other->id == file->id || !is_same_end(file, other);
	return waiting ? "has data in a pipe" : plain ? NULL : "has an unusual pipe open";
}

static off_t offset_of(struct thread *thread, int fd)
{
	int copy = sched_borrow_file(thread, fd);
	off_t offset = lseek(copy, 0, SEEK_CUR);

	close(copy);
	return offset;
}

static bool is_locked(const struct thread *thread, int fd)
{
	char text[256];
	ssize_t length;

	snprintf(text, sizeof(text), "/proc/%d/fdinfo/%d", thread->state->tid, fd);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	length = read(fd, text, sizeof(text));
	close(fd);
	return length < 0 || memmem(text, length, "\nlock:", strlen("\nlock:"));
}

static const char *check_file(struct thread *thread, const struct table *table,
			      const struct detpmu_file *file)
{
	if (is_callers(thread->sched, file) || is_memory_device(file->mode, file->rdev))
		return NULL;
	if (is_pipe(file))
		return check_pipe(thread, table, file);
	if (sched_is_made_up(file))
		return "has a file of /proc or /sys open";
	if (S_ISDIR(file->mode))
		return offset_of(thread, file->fd) > 0 ? "is listing a directory" : NULL;
	if (S_ISSOCK(file->mode))
		return "has a socket open";
	if (file->magic == ANON_INODE_FS_MAGIC)
		return "has an epoll, an eventfd or the like open";
	if (!S_ISREG(file->mode))
		return "has a device or a named pipe open";
	return thread->sched->checkpointing && is_locked(thread, file->fd) ? "holds a lock" : NULL;
}

const char *descriptors_check(struct thread *thread, int *highest)
{
	struct table table = { 0 };
	const char *obstacle = read_table(thread, &table);

	list_for_each(file, &table) {
		*highest = MAX(*highest, file->fd);
		obstacle = obstacle ?: check_file(thread, &table, file);
	}
	list_free(&table);
	return obstacle;
}

/* Takes over @fd. Returns false if that fails. With no @room, the contents are not kept. */
static bool keep(struct descriptors *saved, uint64_t id, int fd, size_t *room)
{
	struct kept_file *kept = list_try_add(&saved->kept, { .id = id, .fd = fd, .writer = -1 });
	char link[32];

	if (!kept) {
		close(fd);
		return false;
	}
	kept->flags = fcntl(fd, F_GETFL);
	kept->offset = lseek(fd, 0, SEEK_CUR);
	if (fstat(fd, &kept->status))
		return false;
	if (!room || is_memory_device(kept->status.st_mode, kept->status.st_rdev))
		return true;
	if (!S_ISREG(kept->status.st_mode))
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	kept->writer = open(link, O_RDWR | O_CLOEXEC);
	return kept->writer >= 0 && !contents_read(kept->writer, &kept->contents, room);
}

/* They come first, whatever the program has done with them. */
static const char *keep_standard(struct descriptors *saved, const struct detpmu_sched *sched,
				 size_t *room)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int copy = fcntl(sched_given_fd(sched, fd), F_DUPFD_CLOEXEC, 0);
		uint64_t id = 0;

		list_for_each(given, &sched->inherited)
			id = given->fd == fd && S_ISREG(given->mode) ? given->id : id;
		if (!keep(saved, id, copy, fd == STDIN_FILENO ? NULL : room))
			return "prints more than 64 MiB, or to what is no regular file";
		saved->kept.at[fd].is_standard = true;
		if (!S_ISREG(saved->kept.at[fd].status.st_mode) &&
		    !is_memory_device(saved->kept.at[fd].status.st_mode,
				      saved->kept.at[fd].status.st_rdev))
			return "is given a stdin that cannot be rewound";
	}
	return NULL;
}

static bool add_own(struct descriptors *saved, struct thread *thread,
		    const struct detpmu_file *file, const char *path)
{
	struct own_fd *own = list_try_add(&saved->own, {
		.file = *file,
		.closes_on_exec = sched_call(thread, SYS_fcntl, file->fd, F_GETFD) > 0,
		.offset = offset_of(thread, file->fd),
	});

	if (!own || !path)
		return own;
	saved->writes_store |= !!(file->flags & O_ACCMODE);
	own->path = strdup(path);
	return own->path;
}

static bool add_pipe(struct descriptors *saved, struct thread *thread,
		     const struct detpmu_file *file)
{
	int fd = sched_borrow_file(thread, file->fd);
	bool added = add_own(saved, thread, file, NULL) &&
		     ((file->flags & O_ACCMODE) || pipe_save(fd, &list_last(&saved->own)->waiting));

	close(fd);
	return added;
}

static bool save_file(struct descriptors *saved, struct thread *thread,
		      const struct detpmu_file *file, struct saved_store *store, size_t *room)
{
	char path[PATH_MAX];
	bool nameless;

	if (is_callers(thread->sched, file) || descriptors_are_keeping(saved, file))
		return true;
	if (is_pipe(file))
		return add_pipe(saved, thread, file);
	if (sched_is_inherited(thread->sched, file) && !(file->flags & O_ACCMODE) &&
	    thread->sched->checkpointing)
		return keep(saved, file->id, sched_borrow_file(thread, file->fd), NULL);
	if (!snapshot_fd_path(thread, file->fd, path))
		return false;
	nameless = snapshot_is_deleted(path);
	if (!nameless && saved_store_hold(store, path, HOLD_NONE))
		return add_own(saved, thread, file, path);
	if (!keep(saved, file->id, sched_borrow_file(thread, file->fd), nameless ? room : NULL))
		return false;
	if (nameless)
		return !list_last(&saved->kept)->status.st_nlink;
	return !S_ISREG(file->mode) || !(file->flags & O_ACCMODE);
}

const char *descriptors_save(struct descriptors *saved, struct thread *thread,
			     struct saved_store *store)
{
	size_t room = MAX_NAMELESS_BYTES;
	struct table table = { 0 };
	const char *obstacle = NULL;

	if (!thread->sched->checkpointing)
		obstacle = keep_standard(saved, thread->sched, &room);
	obstacle = obstacle ?: read_table(thread, &table);
	list_for_each(file, &table) {
		if (!obstacle && !save_file(saved, thread, file, store, &room))
			obstacle = "has a file open that cannot be saved";
	}
	list_free(&table);
	return obstacle;
}

bool descriptors_close_own(const struct descriptors *saved, struct thread *thread)
{
	list_for_each(own, &saved->own) {
		if (sched_call(thread, SYS_close, own->file.fd))
			return false;
	}
	return true;
}

bool descriptors_rewind(const struct descriptors *saved)
{
	list_for_each(kept, &saved->kept) {
		if (kept->writer >= 0 && contents_write(kept->writer, &kept->contents))
			return false;
		if (kept->writer >= 0 && !kept->is_standard &&
		    fchmod(kept->writer, kept->status.st_mode & ALLPERMS))
			return false;
		if (!(kept->flags & O_PATH) &&
		    (fcntl(kept->fd, F_SETFL, kept->flags) ||
		     (kept->offset >= 0 && lseek(kept->fd, kept->offset, SEEK_SET) < 0)))
			return false;
	}
	return true;
}

/* Make @own, and its duplicates, of the thread's descriptor @fd, which is none of theirs. */
static bool place(const struct descriptors *saved, struct thread *thread, const struct own_fd *own,
		  long fd)
{
	int copy = sched_borrow_file(thread, (int)fd);
	bool done = (own->offset <= 0 || lseek(copy, own->offset, SEEK_SET) == own->offset) &&
		    (own->path || !fcntl(copy, F_SETFL, own->file.flags));

	close(copy);
	list_for_each(other, &saved->own) {
		if (done && other->file.id == own->file.id)
			done = sched_call(thread, SYS_dup3, fd, other->file.fd,
					  other->closes_on_exec ? O_CLOEXEC : 0) >= 0;
	}
	return done;
}

static bool is_own(const struct descriptors *saved, long fd)
{
	list_for_each(own, &saved->own) {
		if (own->file.fd == fd)
			return true;
	}
	return false;
}

/* Returns the number to which it has moved the new descriptor @fd, out of the way. */
static long move_aside(const struct descriptors *saved, struct thread *thread, long fd)
{
	long moved = fd;

	if (fd >= 0 && is_own(saved, fd)) {
		moved = sched_call(thread, SYS_fcntl, fd, F_DUPFD,
				   list_last(&saved->own)->file.fd + 1);
		sched_call(thread, SYS_close, fd);
	}
	return moved;
}

static bool rebuild_file(const struct descriptors *saved, struct thread *thread,
			 const struct own_fd *own)
{
	unsigned long path = sched_scratch(thread, own->path, strlen(own->path) + 1);
	long fd = move_aside(saved, thread,
			     sched_call(thread, SYS_openat, AT_FDCWD, path, own->file.flags));

	return fd >= 0 && place(saved, thread, own, fd) && !sched_call(thread, SYS_close, fd);
}

static bool rebuild_pipe(const struct descriptors *saved, struct thread *thread,
			 const struct own_fd *first)
{
	unsigned long address = sched_scratch(thread, NULL, 0);
	struct detpmu_file made;
	int ends[2];

	if (sched_call(thread, SYS_pipe2, address, 0) ||
	    sched_read(thread, address, ends, sizeof(ends)) || sched_file(thread, ends[0], &made))
		return false;
	sched_node_replace(sched_pins(thread), made.device, made.inode, made.mode,
			   sched_node_of_file(thread, &first->file));
	sched_move_wait_queues(thread->sched, &first->file, &made);
	for (size_t end = 0; end < ARRAY_SIZE(ends); end++)
		ends[end] = (int)move_aside(saved, thread, ends[end]);
	for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
		const struct own_fd *own = NULL;

		made = first->file;
		made.flags = end ? O_WRONLY : O_RDONLY;
		list_for_each(other, &saved->own)
			own = is_same_end(&made, &other->file) ? other : own;
		if ((own && own->waiting.size && !pipe_refill(thread, ends[1], &own->waiting)) ||
		    (own && !place(saved, thread, own, ends[end])) ||
		    sched_call(thread, SYS_close, ends[end]))
			return false;
	}
	return true;
}

static bool is_made_already(const struct descriptors *saved, const struct own_fd *own)
{
	for (const struct own_fd *other = saved->own.at; other < own; other++) {
		if (other->file.id == own->file.id ||
		    (!own->path && !other->path && other->file.inode == own->file.inode))
			return true;
	}
	return false;
}

/* A fork's table is no larger than it needs to be, and select(2) can tell. */
void descriptors_grow_table(const struct descriptors *saved, struct thread *thread)
{
	int highest = saved->highest;
	struct detpmu_file file;

	for (int fd = 0; highest >= FIRST_TABLE && fd <= STDERR_FILENO; fd++) {
		if (!sched_file(thread, highest, &file))
			return;
		if (sched_call(thread, SYS_dup3, fd, highest, 0) == highest) {
			sched_call(thread, SYS_close, highest);
			return;
		}
	}
}

bool descriptors_rebuild(const struct descriptors *saved, struct thread *thread)
{
	list_for_each(own, &saved->own) {
		if (!is_made_already(saved, own) &&
		    !(own->path ? rebuild_file : rebuild_pipe)(saved, thread, own))
			return false;
	}
	return true;
}

bool descriptors_are_keeping(const struct descriptors *saved, const struct detpmu_file *file)
{
	list_for_each(kept, &saved->kept) {
		if (kept->id == file->id)
			return true;
	}
	return saved->stands_for_all && !is_pipe(file);
}

bool descriptors_suit(const struct descriptors *saved, const struct detpmu_sched *sched)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		const struct stat *kept = &saved->kept.at[fd].status;
		struct stat status;

		if (fstat(sched_given_fd(sched, fd), &status) || status.st_dev != kept->st_dev ||
		    status.st_ino != kept->st_ino)
			return false;
	}
	return true;
}

void descriptors_free(struct descriptors *saved)
{
	list_for_each(kept, &saved->kept) {
		close(kept->fd);
		close(kept->writer);
		free(kept->contents.bytes);
	}
	list_for_each(own, &saved->own) {
		free(own->path);
		free(own->waiting.bytes);
	}
	free(saved->kept.at);
	free(saved->own.at);
}
