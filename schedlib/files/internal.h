/* SPDX-License-Identifier: MIT */
/* What the sources of this folder share. */
#ifndef SCHED_FILES_INTERNAL_H
#define SCHED_FILES_INTERNAL_H

#include "files.h"
#include "virt.h"

#define NO_ARGUMENT	(-1)

#ifndef SYS_fchmodat2
#define SYS_fchmodat2	452
#endif

struct files {
	void *listings;			/* for tsearch() */
	struct tracker *tracker;	/* NULL unless the run stores inputs, or has them */
	unsigned long path_address;	/* in the call that is being served, or zero */
	char path[PATH_MAX];
	long machine_fd;	/* the last that was opened in /proc or /sys, plus one */
};

/* operands.c */
enum access {
	MAKES,
	REMOVES,
	OPENS,
	WRITES,
	LABELS,		/* it changes extended attributes */
	OWNS,		/* it changes what only the owner may */
	ASKS,		/* what it could do */
	EXECUTES,
	ENTERS,
	LOOKS,
};

struct operand {
	signed char at, name;	/* which arguments hold them */
	unsigned char access;
	unsigned char flags;	/* the argument that holds AT_*, or zero */
	bool is_link;		/* it means a symbolic link itself */
};

struct file_call {
	unsigned int count;
	struct operand operands[2];
};

/* With a count of zero if it names no file. */
const struct file_call *sched_file_call(const struct call *call);
int operand_directory(const struct call *call, const struct operand *operand);
/* As sched_path_argument(). Empty if the descriptor is all. */
const char *operand_name(struct thread *thread, const struct call *call,
			 const struct operand *operand);
bool operand_follows(const struct call *call, const struct operand *operand);
/* Of open(2) or one of its kin. */
int sched_open_flags(struct thread *thread, const struct call *call);

/* confine.c: as sched_perform(), for a call that changes files. It fails only as real ones do. */
long sched_change_files(struct thread *thread, struct call *call);
/* Before a call that opens an existing file for writing. */
void sched_confine_check_mappings(struct thread *thread, const struct call *call);

/* paths.c */
#define OWN_PATH_MAX	(PATH_MAX + 32)

/* The path at @address, good until the next is asked for; or NULL if it cannot be read. */
const char *sched_path_argument(struct thread *thread, unsigned long address);
/* As sched_stdio_named(), but quick for all other paths. */
int sched_path_to_stdio(struct thread *thread, unsigned long address);
/* The way by which we get to the thread's canonical @path. Returns where that begins in @own. */
int sched_path_for_us(struct thread *thread, const char *path, char own[OWN_PATH_MAX]);
/* The path that one of the links in /proc/PID, such as "cwd" or "fd/3", stands for. */
int sched_link_target(pid_t pid, const char *link, char path[PATH_MAX]);
/* Cut off the last part of the absolute @path. */
void path_go_up(char *path);

/*
 * reopen.c: run @change, which takes the directory or file @from to @to, or with no @to
 * removes it. What the thread's process has open in there goes with it. Returns an errno value.
 */
int sched_reopen_around(struct thread *thread, const char *from, const char *to, bool files_too,
			int (*change)(struct thread *thread, const char *from, const char *to));

/* machine-files.c. If the string at @path names such a file, the first does the call. */
bool sched_open_machine_file(struct thread *thread, struct call *call, unsigned long path,
			     int flags);
/* After a call has written the @status of @fd, or if that is negative of @path. */
enum action sched_machine_status(struct thread *thread, struct call *call, int fd,
				 unsigned long path, struct output status);

/* status.c */
enum action sched_stat(struct thread *thread, struct call *call);
enum action sched_lstat(struct thread *thread, struct call *call);
enum action sched_fstat(struct thread *thread, struct call *call);
enum action sched_fstatat(struct thread *thread, struct call *call);
enum action sched_statx(struct thread *thread, struct call *call);
enum action sched_getdents(struct thread *thread, struct call *call);

/*
 * direct.c: make a stat(2) of the thread's, on @fd unless that is negative, into the kernel's
 * @status; or return false. The owners are then to be hidden as the thread would find them.
 */
bool sched_stat_directly(struct thread *thread, struct call *call, int fd, void *status);
void sched_hide_owners(struct thread *thread, struct statx *status);

/* lookups.c: a stat(2) has succeeded. */
void sched_note_found(struct thread *thread, const struct call *call);

/* shown.c: before the rest of @status is pinned. */
void sched_show_as_recorded(struct thread *thread, struct statx *status);

/* moves.c. The paths are canonical. */
struct moved {
	struct thread *thread;
	DECLARE_LIST(struct node, nodes);
	size_t next;
};

/* Around a rename that copies. @to is NULL if it has failed. */
void sched_before_move(struct thread *thread, const char *from, struct moved *moved);
void sched_after_move(struct thread *thread, const char *to, struct moved *moved);
/* After any rename of a directory, to the path at @name. */
void sched_note_rename(struct thread *thread, int at, unsigned long name);
/* Without attributes, overlayfs shows the copy's own inode once it has forgotten the file. */
void sched_note_copy_up(struct thread *thread, const char *path);

/* directories.c */
void sched_free_listings(struct files *files);
enum action sched_list_directory(struct thread *thread, struct call *call);

/* stdio.c */
/* Which standard descriptor the program was given @fd as, or -1. */
int sched_stdio_index(struct thread *thread, int fd);
/* The pipe or terminal among them that @path names; -ENOENT, or -ENXIO for a missing terminal. */
int sched_stdio_named(struct thread *thread, unsigned long path);
void sched_stdio_status(struct thread *thread, int index, struct statx *status);
enum action sched_stdio_readlink(struct thread *thread, struct call *call);
enum action sched_stdio_seek(struct thread *thread, struct call *call);
enum action sched_stdio_advise(struct thread *thread, struct call *call);
enum action sched_stdio_sync(struct thread *thread, struct call *call);

/* terminal.c: the result of an ioctl on a standard descriptor that is shown as a terminal. */
long sched_terminal_ioctl(struct thread *thread, const struct call *call);

#endif /* SCHED_FILES_INTERNAL_H */
