/* SPDX-License-Identifier: GPL-2.0 */
/* A search's files: the program's input and output, and the schedule that is saved. */
#ifndef EXPLORE_FILES_H
#define EXPLORE_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util.h"

/* One in memory. This dies if it fails. */
void file_empty(int fd);

/* The same file, with an offset of its own. */
int file_reopen(int fd, int flags);

/* A pipe that gives all of the file, and then its end. Dies if that does not fit. */
int file_as_pipe(int fd);

/* Its last @most bytes and a NUL, for the caller to free. @skipped is how many come before. */
char *file_tail(int fd, size_t most, size_t *length, uint64_t *skipped);
uint64_t file_hash(int fd);
/* Whether it is not empty, and @test holds of its contents. */
bool file_has(int fd, bool (*test)(const char *text, size_t length));

/* A copy of all of stdin, or -1 if that is empty or a terminal. */
int file_of_stdin(void);

/* Die now if @path could not be written later, for a run of @argv. It is not touched. */
void file_check_writable(const char *path, char *const *argv);

/*
 * Make a file that is named after @program, with the OUTFILE_* @flags. Neither it nor those
 * that go with it replace any. Returns its name, or NULL.
 */
char *file_claim_name(const char *program, bool in_tmp, unsigned int flags);

struct file_copy {
	int fd;			/* what is to be copied */
	const char *path;
	unsigned int flags;	/* OUTFILE_* */
	struct outfile out;
};

/* Save all of them whole, or else none. Returns false, after a message, if that fails. */
bool files_save(struct file_copy *files, size_t count);

#endif /* EXPLORE_FILES_H */
