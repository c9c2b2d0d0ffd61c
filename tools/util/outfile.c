// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

static LIST_HEAD(, outfile) open_files;
static pid_t owner;

static bool are_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_at(const struct stat *file, const char *path)
{
	struct stat other;

	return path && !stat(path, &other) && are_same(file, &other);
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;

	return !fstat(fd, &other) && are_same(file, &other);
}

/* As FILE, NAME=FILE or -xFILE. */
static bool is_named_by(const struct stat *file, const char *word)
{
	const char *equals = strchr(word, '=');

	return is_at(file, word) || (equals && is_at(file, equals + 1)) ||
	       (word[0] == '-' && word[1] && word[1] != '-' && is_at(file, word + 2));
}

static _Noreturn void refuse(const char *path, const char *what)
{
	die("%s is the same file as %s, and writing it would destroy that; give it another name",
	    path, what);
}

void outfile_check(const char *path, char *const *argv)
{
	struct stat file;
	char *program;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return;
	program = path_of_program(argv[0], getenv("PATH"));
	if (is_at(&file, program))
		refuse(path, "the program");
	free(program);
	while (*++argv) {
		if (is_named_by(&file, *argv))
			refuse(path, "an argument of the program");
	}
	if (is_open_as(&file, STDIN_FILENO))
		refuse(path, "stdin");
}

/* With a real path for its directory, if that exists. */
static char *future_path(const char *path)
{
	char *target = path_follow(path), *directory = path_beside(target, ".");
	char *real = realpath(directory, NULL), *name;

	if (asprintf(&name, "%s/%s", real ?: directory, basename(target)) < 0)
		name = NULL;
	free(real);
	free(directory);
	free(target);
	return allocated(name);
}

void outfile_check_apart(const char *path, const char *other)
{
	char *name = future_path(path), *others = future_path(other);
	struct stat file;

	if (stat(path, &file) ? !strcmp(name, others) :
	    S_ISREG(file.st_mode) && is_at(&file, other))
		refuse(path, other);
	free(name);
	free(others);
}

/* To open such a file anew would lose what the shell has put there, and a socket forbids it. */
static int own_descriptor(const struct stat *file)
{
	if (!S_ISREG(file->st_mode) && !S_ISSOCK(file->st_mode))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (is_open_as(file, fd))
			return fd;
	}
	return -1;
}

bool outfile_is_stream(const char *path)
{
	struct stat file;

	return !stat(path, &file) && (!S_ISREG(file.st_mode) || own_descriptor(&file) >= 0);
}

static bool names_descriptor(const char *path)
{
	return !fnmatch("/dev/std@(out|err)", path, FNM_EXTMATCH) ||
	       !fnmatch("/@(dev|proc/*)/fd/*", path, FNM_EXTMATCH);
}

char *outfile_companion(const char *path, const char *suffix)
{
	char *real = NULL, *name;
	struct stat file;

	if (!stat(path, &file) && !S_ISREG(file.st_mode))
		return NULL;
	if (names_descriptor(path)) {
		real = realpath(path, NULL);
		if (!real)
			return NULL;
	}
	name = path_with_suffix(real ?: path, suffix);
	free(real);
	return name;
}

void outfile_check_companion(const char *path, const char *suffix, char *const *argv)
{
	char *name = outfile_companion(path, suffix);
	struct stat file;

	if (name && !stat(name, &file)) {
		/* Nobody has asked for this name, so a pipe there may be a stranger's. */
		if (!S_ISREG(file.st_mode))
			die("cannot write %s, which is not a regular file; give -o another name",
			    name);
		if (is_at(&file, path))
			refuse(name, path);
		outfile_check(name, argv);
	}
	free(name);
}

static void undo(const struct outfile *file)
{
	if (file->committed)
		return;
	if (file->temporary)
		unlink(file->temporary);
	if (file->created && file->path)
		unlink(file->path);
}

static void undo_all(void)
{
	const struct outfile *file;

	if (getpid() != owner)
		return;
	LIST_FOREACH(file, &open_files, link)
		undo(file);
}

static bool is_mounted_on(int fd)
{
	struct statx status;

	return !statx(fd, "", AT_EMPTY_PATH, 0, &status) &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Write beside the old file, unless that cannot be replaced. */
static int open_temporary(struct outfile *file)
{
	char *name;
	int fd;

	if (is_mounted_on(file->fd))
		return 0;
	name = path_beside(file->path, ".detpmu-XXXXXX");
	fd = mkostemp(name, O_CLOEXEC);
	if (fd < 0) {
		fd = -errno;
		free(name);
		return fd == -EACCES ? 0 : fd;
	}
	close(file->fd);
	file->fd = fd;
	file->temporary = name;
	file->in_place = false;
	return 0;
}

/* A change of mode would not shut out those who have the old file open, so a new one is better. */
static int prepare(struct outfile *file, const char *path, unsigned int flags, bool own)
{
	bool exposed;
	struct stat old;
	int error = 0;

	if (fstat(file->fd, &old))
		return -errno;
	if (!S_ISREG(old.st_mode))
		return 0;
	exposed = flags & OUTFILE_PRIVATE && (old.st_mode & 077 || old.st_uid != geteuid());
	if (!own) {
		file->path = path_follow(path);
		file->in_place = true;
		if (!file->created && !names_descriptor(path) && (exposed || flags & OUTFILE_WHOLE))
			error = open_temporary(file);
	}
	/* As far as the file system has modes. */
	if (file->temporary && !(flags & OUTFILE_PRIVATE))
		fchmod(file->fd, old.st_mode & 0777);
	if (!error && exposed && !file->temporary && !file->created && fchmod(file->fd, 0600))
		return -errno;
	return error;
}

int file_in_memory(void)
{
	int fd = memfd_create("detpmu", MFD_CLOEXEC);

	if (fd < 0)
		die("cannot make a file in memory: %s", strerror(errno));
	return fd;
}

int outfile_open(struct outfile *file, const char *path, unsigned int flags)
{
	struct stat old;
	int own, error;

	*file = (struct outfile){ .created = stat(path, &old) };
	own = file->created ? -1 : own_descriptor(&old);
	file->fd = own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
			      open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY,
				   flags & OUTFILE_PRIVATE ? 0600 : 0666);
	if (file->fd < 0)
		return -errno;
	if (!owner) {
		owner = getpid();
		atexit(undo_all);
	}
	LIST_INSERT_HEAD(&open_files, file, link);
	error = prepare(file, path, flags, own >= 0);
	if (error)
		outfile_close(file);
	return error;
}

int outfile_commit(struct outfile *file)
{
	if (file->committed)
		return 0;
	if (file->temporary && rename(file->temporary, file->path))
		return -errno;
	if (file->in_place && ftruncate(file->fd, lseek(file->fd, 0, SEEK_CUR)))
		return -errno;
	file->committed = true;
	return 0;
}

int outfile_close(struct outfile *file)
{
	int error = close(file->fd) ? -errno : 0;

	undo(file);
	LIST_REMOVE(file, link);
	free(file->path);
	free(file->temporary);
	return error;
}
