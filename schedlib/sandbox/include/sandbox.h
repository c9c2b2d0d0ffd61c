/* SPDX-License-Identifier: MIT */
/*
 * A private world for runs, one at a time. It is a mount namespace in which all is read-only
 * but for some layers, whose changes go to the store, a tmpfs. Each run begins by emptying the
 * store, and makes namespaces of its own under these.
 *
 * Functions that can fail return zero or an errno value, unless they say otherwise.
 */
#ifndef SCHED_SANDBOX_H
#define SCHED_SANDBOX_H

#include <detpmu-sched.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "list.h"

#define MAX_LAYERS	1024
#define MAX_ENTRIES	1024
#define MAX_SHARES	256
#define MAX_HIDDEN	16
/* /tmp, /dev/shm, /var/tmp, $HOME, $TMPDIR and the current directory. */
#define MAX_ROOTS	6
/* In a directory that is rebuilt, a larger file is mounted. */
#define MAX_COPIED_BYTES	(1 << 20)

/* The entries of a directory that a command or its environment names. */
struct entries {
	const char *directory;
	unsigned int count;
	int error;
	char *names[MAX_ENTRIES];
};

/* A directory that is to be copy-on-write. */
struct root {
	char *path;
	const struct entries *shown;	/* all that it shows, or NULL to hide nothing */
};

enum layer_kind {
	LAYER_UNUSED,
	LAYER_OVERLAY,
	LAYER_REBUILT,		/* a directory of the store, with copies and mounts in it */
	LAYER_ROOT,		/* the store itself, as the root; see rebuilt.c */
};

/* Its changes are in the store, under its number. */
struct layer {
	enum layer_kind kind;
	dev_t device;		/* as the program sees it */
	dev_t real_device;
	/* On 32 bits an overlay shows all but directories on other devices: old files, new ones. */
	dev_t lower_device, upper_device;
	const struct entries *shown;
	char path[PATH_MAX];
};

/* A real file or directory that is to show at @path, read-only. */
struct bind {
	char *source, *path;
};

/* How to make a world that has a root of its own. */
struct rebuild {
	const char *cwd;
	uid_t uid;
	gid_t gid;
	/* Called in a child, with the empty @root. It fails by way of sandbox_fail(). */
	int (*fill)(struct detpmu_sandbox *sandbox, int root, void *data);
	void *data;
	DECLARE_LIST(struct bind, binds);
};

/* In memory that the children which build and enter it share with us. */
struct detpmu_sandbox {
	char *shares[MAX_SHARES + 1];		/* canonical paths, up to a NULL */
	char *hidden[MAX_HIDDEN + 1];		/* likewise */
	struct root roots[MAX_ROOTS + 1];	/* sorted, up to one with no path */
	struct entries tmp, shm;
	char *cwd;				/* NULL if it has no path that we can follow */
	bool own_network, own_users;
	struct timespec built;			/* by the clock that stamps files */
	bool entered;				/* by a run, since then */
	unsigned int generation;		/* grows when it is entered, or is to hide more */
	uid_t uid;				/* the program's */
	gid_t gid;

	/* With a root of its own. */
	const struct rebuild *rebuild;		/* while it is being built */
	char rebuilt_cwd[PATH_MAX];		/* empty if it has none */
	struct stat last_file;			/* that was made there before the run */

	/* Descriptors, or -1. */
	int real_root;
	int users, mounts;			/* the namespaces */
	int network;				/* that of the last run, if it is as new */
	int root, nameless_cwd;			/* in them */
	int store;

	int result;				/* of the last child */
	int error;				/* why there is no private world, if not zero */
	char message[PATH_MAX + 512];
	unsigned int nr_layers;
	struct layer layers[MAX_LAYERS];
};

static inline bool sandbox_is_rebuilt(const struct detpmu_sandbox *sandbox)
{
	return sandbox && *sandbox->rebuilt_cwd;
}

static inline bool time_is_after(struct timespec a, struct timespec b)
{
	return (COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec)) > 0;
}

/* sandbox.c */
/* Make it anew, for one run: as @rebuild says, or with NULL as it first was. */
int sandbox_renew(struct detpmu_sandbox *sandbox, const struct rebuild *rebuild);
/* Note the step that has just failed with errno, and return that. */
int sandbox_fail(struct detpmu_sandbox *sandbox, const char *doing, const char *path);
/* The same, for namespaces that are refused with @error. */
int sandbox_deny(struct detpmu_sandbox *sandbox, int error);
/* The child leaves zero or an errno value in @result, which the wait returns. */
pid_t sandbox_fork(struct detpmu_sandbox *sandbox);
int sandbox_wait(struct detpmu_sandbox *sandbox, pid_t child);
/* Whether the absolute @path is @directory, or lies under it. */
bool path_is_within(const char *path, const char *directory);
bool sandbox_is_shared(const struct detpmu_sandbox *sandbox, const char *path);
/* The innermost layer that holds @path, or NULL. */
const struct layer *sandbox_layer_of(const struct detpmu_sandbox *sandbox, const char *path);
/* The same, with the name in the store of what is at @path. */
const struct layer *sandbox_upper(const struct detpmu_sandbox *sandbox, const char *path,
				  char upper[PATH_MAX]);
/* The layer that shows as @device, or NULL. */
const struct layer *sandbox_layer_on(const struct detpmu_sandbox *sandbox, dev_t device);
bool sandbox_is_full(const struct detpmu_sandbox *sandbox);

/* roots.c */
/* The value of @name, or NULL. */
const char *sched_variable(char *const *envp, const char *name);
int sandbox_choose_roots(struct detpmu_sandbox *sandbox, const struct detpmu_setting *setting);

/* mounts.c */
int sandbox_build(struct detpmu_sandbox *sandbox);
/* In a child of ours: move into the namespaces. */
int sandbox_join(struct detpmu_sandbox *sandbox);
/* In the child that starts a run, and then in the init of the run's own namespaces. */
int sandbox_enter(struct detpmu_sandbox *sandbox);
int sandbox_set_up_run(void *data);
unsigned long sandbox_run_namespaces(const struct detpmu_sandbox *sandbox);
/* A network is slow to make, so the next run has that of process @pid, unless it is spoilt. */
void sandbox_keep_network(struct detpmu_sandbox *sandbox, pid_t pid);
void sandbox_spoil_network(struct detpmu_sandbox *sandbox);

/* A detached copy of the mounts at and under @path, or -1. */
int sandbox_copy_tree(int at, const char *path);

/* rebuilt.c: in the child that builds the world, and in the init of a run. */
int sandbox_mount_rebuilt(struct detpmu_sandbox *sandbox, const int *shared_trees);
int sandbox_enter_rebuilt(struct detpmu_sandbox *sandbox);

/* layers.c: mount a layer or more on @root, whose real directory is @fd. */
int sandbox_cover(struct detpmu_sandbox *sandbox, const struct root *root, int fd);

/* reset.c: after sandbox_join(), make every layer show what the real directory has. */
int sandbox_reset(struct detpmu_sandbox *sandbox);
/* Make overlayfs see what has been done to its upper layer. */
int sandbox_remount(const struct layer *layer);

/*
 * saved.c: the store as it is at some point of a run, and putting that back. It is changed
 * through the overlays, since a process of that run still has files and directories in them.
 * These functions, and those of contents.c, return zero unless they fail.
 */
struct saved_store;

/* What a process that is saved with the store needs of a file that it has mapped. */
enum hold {
	HOLD_NONE,
	HOLD_INODE,
	HOLD_CONTENTS,	/* and that they have never been touched */
};

/* Takes over @root, that process's. Close *@saved even after a failure. */
int sandbox_save(const struct detpmu_sandbox *sandbox, int root, struct saved_store **saved);
/* Returns whether the file at the canonical @path is in the store. */
bool saved_store_hold(struct saved_store *saved, const char *path, enum hold hold);
/* After a failure, only a reset makes the world fit for a run. */
int saved_store_restore(struct saved_store *saved);
/* For each file that has had to be made anew, with how the program saw it and now sees it. */
typedef void (*remade_action_t)(void *data, const struct stat *was, const struct stat *is);
void saved_store_visit_remade(const struct saved_store *saved, remade_action_t act, void *data);
/* Takes NULL. */
void saved_store_close(struct saved_store *saved);

/* contents.c: a regular file's bytes, in memory. */
struct contents {
	char *bytes;
	size_t size;
};

/* What it takes comes off *@room. */
int contents_read(int fd, struct contents *contents, size_t *room);
bool contents_are_in(int fd, const struct contents *contents);
int contents_write(int fd, const struct contents *contents);

/* copy.c */
/* Returns a descriptor, or -1. It follows no symbolic link. */
int open_directory(int at, const char *path);
/* Call @act for each entry until it fails, and close @fd. That may be -1, with errno set. */
typedef int (*entry_action_t)(int fd, const char *name, const void *data);
int visit_entries(int fd, entry_action_t act, const void *data);
/* The contents, mode and times of a regular file or a link, as a new file. */
int copy_file_at(int from, const char *name, const struct stat *status, int to, const char *as);
int remove_tree(int at, const char *name, const void *unused);
/* Whether a rebuilt layer has a copy of the file, rather than a mount. */
bool is_copied(int at, const char *name, const struct stat *status);

/* directories.c: what overlayfs refuses an ordinary user. The paths are canonical. */
int sandbox_mkdir(struct detpmu_sandbox *sandbox, const char *path, mode_t mode);
int sandbox_rmdir(struct detpmu_sandbox *sandbox, const char *path);
/* @mounts is the program's mount namespace. */
int sandbox_rename(struct detpmu_sandbox *sandbox, int mounts, const char *from, const char *to);

/* private-tmp.c */
void entries_add(struct entries *entries, const char *text);
void entries_add_named(struct entries *entries, const struct detpmu_setting *setting);
/* NULL stands for all. */
bool entries_include(const struct entries *entries, const char *name);
void entries_free(const struct entries *entries);
/* In new namespaces, with no private world: an empty /tmp, but for the real entries named. */
int sched_private_tmp(const struct detpmu_setting *setting);

#endif /* SCHED_SANDBOX_H */
