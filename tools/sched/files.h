/* SPDX-License-Identifier: MIT */
/* What the program is told of its files. */
#ifndef SCHED_FILES_H
#define SCHED_FILES_H

#include <linux/stat.h>

#include "pins.h"

/* The times of whatever has none worth showing: before the run, and before any input. */
#define OLD_NS		(1000000000 * NS_PER_SECOND)

/* The numbers that the standard descriptors have. Other files' begin after them. */
#define STDIO_DEVICE	1
#define STDIO_INODES	3

/* nodes.c: a file that the run has looked at or changed. */
struct node {
	uint64_t device, inode;		/* the real ones */
	uint32_t number;		/* the inode number that is shown, once it has been */
	struct node *same;		/* if not NULL, the file is that one in another inode */
	bool moved;			/* it, or a directory above it, was renamed in the run */
	bool changed;			/* in the run, so that it has these times: */
	struct statx_timestamp atime, mtime, ctime, btime;
};

/* NULL for want of memory. */
struct node *sched_node(struct pinned *pinned, uint64_t device, uint64_t inode);
uint32_t sched_node_number(struct pinned *pinned, struct node *node);
/* Its contents have changed just now. */
void sched_node_touch(struct pinned *pinned, struct node *node);
struct statx_timestamp sched_timestamp(uint64_t ns);
void sched_pin_status(struct pinned *pinned, struct statx *status);
void sched_note_mounts(struct thread *thread);

/* status.c */
enum verdict sched_stat(struct thread *thread, struct call *call);
enum verdict sched_lstat(struct thread *thread, struct call *call);
enum verdict sched_fstat(struct thread *thread, struct call *call);
enum verdict sched_fstatat(struct thread *thread, struct call *call);
enum verdict sched_statx(struct thread *thread, struct call *call);
enum verdict sched_getdents(struct thread *thread, struct call *call);

/* moves.c. The paths are canonical. */
struct moved {
	struct thread *thread;
	struct node *nodes;
	size_t count, next;
};

/* Around a rename that copies. @to is NULL if it has failed. */
void sched_before_move(struct thread *thread, const char *from, struct moved *moved);
void sched_after_move(struct thread *thread, const char *to, struct moved *moved);
/* After any rename of a directory, to the path at @name. */
void sched_note_rename(struct thread *thread, int at, unsigned long name);
/* Without attributes, overlayfs shows the copy's own inode once it has forgotten the file. */
void sched_note_copy_up(struct thread *thread, const char *path);

/* directories.c */
enum verdict sched_list_directory(struct thread *thread, struct call *call);

/* stdio.c */
/* Which standard descriptor the program was given @fd as, or -1. */
int sched_stdio_index(struct thread *thread, int fd);
/* The pipe or terminal among them that @path names; -ENOENT, or -ENXIO for a missing terminal. */
int sched_stdio_named(struct thread *thread, unsigned long path);
void sched_stdio_status(struct thread *thread, int index, struct statx *status);
enum verdict sched_stdio_readlink(struct thread *thread, struct call *call);
enum verdict sched_stdio_ioctl(struct thread *thread, struct call *call);
enum verdict sched_stdio_fcntl(struct thread *thread, struct call *call);
enum verdict sched_stdio_seek(struct thread *thread, struct call *call);
enum verdict sched_stdio_advise(struct thread *thread, struct call *call);
enum verdict sched_stdio_sync(struct thread *thread, struct call *call);

/* terminal.c: the result of an ioctl on a standard descriptor that is shown as a terminal. */
long sched_terminal_ioctl(struct thread *thread, const struct call *call);

#endif /* SCHED_FILES_H */
