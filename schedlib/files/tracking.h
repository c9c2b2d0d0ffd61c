/* SPDX-License-Identifier: MIT */
/*
 * Following a run through its files. One that stores inputs notes how it first finds each name.
 * Its replay takes the same steps, and shows the program what was noted.
 */
#ifndef SCHED_FILES_TRACKING_H
#define SCHED_FILES_TRACKING_H

#include <fcntl.h>

#include "file-tree.h"
#include "internal.h"

/* A name, as things stand now. */
struct dentry {
	struct dentry *parent;
	char *name;
	char *target;			/* of a symbolic link */
	mode_t type;			/* zero if there is no such file */
	uint64_t device;		/* as in the recording */
	struct recorded_file *file;	/* what it was at the start; NULL if the run has made it */
	void *children;			/* for tsearch() */
	uint64_t misses;		/* lookups that have not found it */
	uint64_t idle_ns;		/* the run's, at the last of them */
	bool rebound;			/* the run has given the name another file, or none */
	bool moved;			/* it is not where it was at the start */
	bool stale;			/* a socket may have been bound to it */
};

/* What has become of a recorded file. */
struct file_state {
	struct file_status status;	/* that the program is shown */
	struct file_listing listing;	/* likewise; with no entries before the first */
	uint64_t stats, listings;	/* so far */
	size_t next_update, next_listing;
	int64_t missing_links;		/* that the replay's world does not have */
	struct node *node;
	bool emptied, written;
	bool altered;			/* its mode or its links */
	bool executed;
	bool checked, disturbed;	/* at the end: whether a directory has been written */
	bool rebuilt;			/* the replay's world has its own */
};

struct tracker {
	struct detpmu_sched *sched;
	struct file_tree tree;
	bool replays;			/* otherwise it records */
	int root;			/* the program's first */
	struct dentry *top;
	DECLARE_LIST(struct dentry *, entries);
	bool chrooted;
	struct {
		const struct thread *thread;
		struct dentry *entry;
	} cwds[64];

	/* Those of the call that is being served, and its flags if it opens. */
	struct dentry *operands[2];
	int flags;
	struct dentry *missed;		/* the name at which its last path came to nothing */
	bool took_own_link;		/* one of them leads through /proc/self */

	bool direct;			/* see direct.c */
	bool hides_owners;		/* the program's user namespace shows others as these: */
	uint32_t nobody, nogroup;

	unsigned int nr_lost;		/* files that are not as the recording read them */
	char *suspect;			/* what may make the replay diverge */
};

static inline struct tracker *sched_tracker(const struct thread *thread)
{
	return sched_pins(thread)->files->tracker;
}

/* entries.c. Each gives NULL for what is not followed, such as all of /proc. */
struct dentry *entry_of_root(struct tracker *tracker);
struct dentry *entry_of_fd(struct thread *thread, int fd);
/* @at is as for openat(2). The last part of @path need not exist. */
struct dentry *entry_at(struct thread *thread, int at, const char *path, bool follow);
struct dentry *entry_child(const struct dentry *directory, const char *name);
/* From the tracker's root, so with no slash in front. */
const char *entry_path(const struct dentry *entry, char path[PATH_MAX]);
/* Its name has another file now, or none. Returns the entry that takes its place. */
struct dentry *entry_renew(struct tracker *tracker, struct dentry *entry);
/* A recording's lookup has found it after all, so the outside has made it. */
void entry_appear(struct tracker *tracker, struct dentry *entry);
void entry_exchange(struct tracker *tracker, struct dentry *first, struct dentry *second);
void entries_close(struct tracker *tracker);
/* That of the first of its hard links; NULL for want of memory. */
struct file_state *file_state(struct tracker *tracker, const struct recorded_file *file);
struct file_status file_status_of(struct tracker *tracker, const struct statx *status);

/* saving.c: what a recording stores. In a replay, each does nothing. */
/* Add the file of a new @entry to the tree. @status is NULL if there is none. */
struct recorded_file *save_first_state(struct tracker *tracker, const struct dentry *entry,
				       const struct statx *status);
void save_words(struct tracker *tracker, uint32_t type, uint32_t source, void *words, size_t size);
void save_flags(struct tracker *tracker, struct recorded_file *file, uint64_t flags);
void save_before_read(struct tracker *tracker, const struct dentry *entry);
void save_before_write(struct tracker *tracker, const struct dentry *entry);
/* It is about to be emptied, removed or moved. */
void save_before_loss(struct tracker *tracker, const struct dentry *entry);
/* Warn of what has changed from outside while the run went on. */
void save_check_outside(struct tracker *tracker);

/* direct.c */
void direct_begin(struct thread *thread);
void direct_note_call(struct thread *thread, const struct call *call);

/* restore.c */
/* Before the program starts: give it the files that its recording had, or end the run. */
void restore_files(struct tracker *tracker);
/* The program does what its recording did not: look up @name, or with NULL read @file. */
void restore_check_unrecorded(struct tracker *tracker, const struct recorded_file *file,
			      const char *name);

/* tracker.c: the schedule and the inputs that are being written. One that is not has zeros. */
#define NR_OWN_FILES	2

void sched_own_files(const struct detpmu_sched *sched, struct stat own[NR_OWN_FILES]);
bool sched_is_own_file(const struct detpmu_sched *sched, const struct stat *status);

/* lookups.c */
void sched_note_first_program(struct thread *thread);
int sched_compare_errors(const void *left, const void *right);
/* Around a call that changes files. The first returns the recording's error, or zero. */
long sched_recorded_error(struct thread *thread, const struct call *call);
void sched_note_change(struct thread *thread, const struct call *call);

#endif /* SCHED_FILES_TRACKING_H */
