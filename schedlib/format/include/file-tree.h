/* SPDX-License-Identifier: MIT */
/*
 * The files of a run, as it first found them: a tree of every name that it looked up.
 *
 * A record names its parent by number, and holds one part of a path. So none can lead out of
 * the tree, or through a symbolic link. Documentation/schedule.md has the layouts.
 */
#ifndef SCHED_FILE_TREE_H
#define SCHED_FILE_TREE_H

#include <detpmu-schedule.h>
#include <limits.h>
#include <sys/stat.h>

#include "input-types.h"
#include "list.h"

/* Contents are stored and hashed in pieces of this size. */
#define FILE_CHUNK	65536

#define OWNER_EXECUTES	0100
#define OTHERS_READ	0004
#define OTHERS_SEARCH	0001

/* The structures that have only 64-bit members are stored as they are, little-endian. */

struct file_status {
	uint64_t mode;		/* zero if there is no such file */
	uint64_t uid, gid, links, size, blocks, device;
	int64_t seconds, nanoseconds;	/* of its last modification */
};

#define FILE_READ	(1U << 0)	/* the run may depend on its first contents */
#define FILE_CHANGED	(1U << 1)	/* it has made, removed, moved or changed it */
#define FILE_SAVED	(1U << 2)	/* the inputs have those contents */
#define FILE_BY_ID	(1U << 3)	/* the hash is of the page that has its build id */
#define FILE_ARCHIVED	(1U << 4)	/* a pack has them, and the hash is of them all */
#define FILE_LEFT_OUT	(1U << 5)	/* of a pack */
#define FILE_FLAGS	((1U << 6) - 1)

struct file_use {
	uint64_t flags, size, hash;
};

#define TREE_PRIVATE	(1U << 0)	/* the run had a private world */
#define TREE_PACKED	(1U << 1)

struct tree_start {
	uint64_t flags, uid, gid;
	uint64_t cwd;		/* its number, or zero if it has no path */
	uint64_t schedule_hash;	/* in a pack */
};

/* A call that the file system refused. */
struct file_error {
	uint64_t thread, count, nr, error;
};

/* These two hold from the file's @serial-th stat or listing on. */
struct file_update {
	uint64_t serial;
	struct file_status status;
};

struct file_listing {
	uint64_t serial;
	char *entries;		/* each a d_type, a name and a NUL */
	size_t length;
};

struct recorded_file {
	uint32_t id;			/* counts from 1, which is the root */
	struct recorded_file *parent;
	struct recorded_file *same;	/* itself, or an earlier hard link, which has the use */
	/* If the outside made it: its absence, whose use has the number of lookups for a size. */
	struct recorded_file *absent;
	const char *name, *target;
	size_t path_length;
	uint32_t access;		/* R_OK, W_OK and X_OK, for the run's user */
	uint64_t ctime_ns;
	struct file_status status;
	struct file_use use;
	void *children;			/* for tsearch() */
	DECLARE_LIST(struct file_update, updates);
	DECLARE_LIST(struct file_listing, listings);

	/* For whoever has the tree. They are freed with it. */
	struct file_state *state;
	char *source;
};

struct file_tree {
	struct tree_start start;
	bool started;
	DECLARE_LIST(struct recorded_file *, files);
	DECLARE_LIST(struct file_error, errors);
	uint64_t saved_bytes;
	uint64_t history_bytes;		/* of updates, listings and errors */
};

static inline bool is_file_input(uint32_t type)
{
	return type >= INPUT_FILE_START && type <= INPUT_FILE_ERROR;
}

static inline uint64_t file_size(const struct recorded_file *file)
{
	const struct file_use *use = &file->same->use;

	return use->flags & (FILE_READ | FILE_SAVED) ? use->size : file->same->status.size;
}

static inline bool file_lies_under(const struct recorded_file *file,
				   const struct recorded_file *directory)
{
	while (file && file != directory)
		file = file->parent;
	return file;
}

/* file-tree.c. Functions that can fail return a negative errno value. */

/* Add a copy of @model, with the next number. -EBADMSG if it does not fit in. */
int file_tree_add(struct file_tree *tree, const struct recorded_file *model);
/* A visitor for a scan: take any record into the tree @data. */
int file_tree_load(void *data, const struct detpmu_input *record);
void file_tree_free(struct file_tree *tree);

/* NULL if there is none. */
struct recorded_file *file_tree_at(const struct file_tree *tree, uint64_t id);
struct recorded_file *file_child(const struct recorded_file *directory, const char *name);
/* Whether it may be a secret, by its mode and those of its directories. */
bool file_is_private(const struct file_tree *tree, const struct recorded_file *file);
/* Returns @path. */
char *file_path(const struct recorded_file *file, char path[PATH_MAX]);

/* Turn a structure of 64-bit members into what is stored, or back. */
void file_swap_words(void *words, size_t size);

#define FILE_RECORD_MAX		(2 * PATH_MAX)

/* Returns the length of its INPUT_FILE. */
size_t file_encode(const struct recorded_file *file, char record[FILE_RECORD_MAX]);

/* An INPUT_FILE_DATA, of which only so many @bytes are stored as there are. */
struct file_chunk {
	uint64_t offset;
	char bytes[FILE_CHUNK];
};

/* file-hash.c */

uint64_t file_hash_bytes(uint64_t hash, const void *bytes, size_t length);
/* Of all the first @size bytes, chunk by chunk. */
int file_hash_whole(int fd, uint64_t size, uint64_t *hash);
/* Fill in @use's hash, and FILE_BY_ID if that will do for a file at @path. It has the size. */
int file_fingerprint(int fd, const char *path, struct file_use *use);

enum file_match {
	FILE_SAME,
	FILE_ALIKE,	/* it has been written since, but the parts that were hashed are the same */
	FILE_DIFFERENT,
	FILE_GONE,
};

/*
 * Look for the contents of a file that was read: where it was, and then as far from the current
 * directory as it was from the run's. @path is where they are, or else should be.
 */
enum file_match file_locate(const struct file_tree *tree, const struct recorded_file *file,
			    char path[PATH_MAX]);

static inline const char *file_match_text(enum file_match match)
{
	return match == FILE_GONE ? "is gone, or cannot be read" : "has changed";
}

static inline uint64_t file_ctime(const struct stat *status)
{
	return status->st_ctim.tv_sec * 1000000000ULL + status->st_ctim.tv_nsec;
}

#endif /* SCHED_FILE_TREE_H */
