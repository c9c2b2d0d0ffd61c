/* SPDX-License-Identifier: GPL-2.0 */
/* Files that the CLI writes: none destroys an input, and an old one lasts until it is replaced. */
#ifndef OUTFILE_H
#define OUTFILE_H

#include <stdbool.h>
#include <sys/queue.h>

/* It holds the user's data, so nobody else may read it. */
#define OUTFILE_PRIVATE	(1U << 0)
/* It is written whole before the commit, and takes the old one's place only then. */
#define OUTFILE_WHOLE	(1U << 1)

struct outfile {
	int fd;
	char *path;		/* behind any link; NULL unless it is a regular file's */
	char *temporary;	/* what @fd is, if it is to be renamed to @path */
	bool created;		/* there was no old one */
	bool in_place;		/* the old contents are to be cut off */
	bool committed;

	LIST_ENTRY(outfile) link;
};

/* Die if @path is the same regular file as the program of @argv, an argument, or stdin. */
void outfile_check(const char *path, char *const *argv);

/* Whether @path is something such as a pipe or our stdout, which cannot be written over. */
bool outfile_is_stream(const char *path);

/* The name of the file that goes with @path, for the caller to free. NULL for a pipe or device. */
char *outfile_companion(const char *path, const char *suffix);
/* Check that one too, if there is one. */
void outfile_check_companion(const char *path, const char *suffix, char *const *argv);

/*
 * These three return zero or a negative errno value. A close or an exit that comes before the
 * commit leaves things as they were, but for what has been written over in place.
 */
int outfile_open(struct outfile *file, const char *path, unsigned int flags);
int outfile_commit(struct outfile *file);
int outfile_close(struct outfile *file);

#endif /* OUTFILE_H */
