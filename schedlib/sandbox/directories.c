// SPDX-License-Identifier: MIT
/*
 * What overlayfs refuses an ordinary user.
 *
 * It renames a directory of the lower layer only with trusted attributes. It removes one,
 * or makes one in its place, only with user attributes, which tmpfs lacks before Linux 6.6.
 * So a child of ours joins the world, and moves the entries one by one, or puts
 * whiteouts straight into the upper layer. A remount then makes overlayfs look again.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sandbox.h"

static int add_whiteout(int lower, const char *name, const void *upper)
{
	return mknodat(*(const int *)upper, name, S_IFCHR, 0) ? errno : 0;
}

static int remove_whiteout(int upper, const char *name, const void *unused)
{
	return unlinkat(upper, name, 0) ? errno : 0;
}

static int make_directory(const struct detpmu_sandbox *sandbox, const char *path, mode_t mode)
{
	int store = sandbox->store, fd, lower, error = 0;
	const struct layer *layer;
	char upper[PATH_MAX];

	if (!mkdir(path, mode))
		return 0;
	layer = errno == EIO ? sandbox_upper(sandbox, path, upper) : NULL;
	if (!layer || unlinkat(store, upper, 0) || mkdirat(store, upper, mode))
		return errno;
	fd = open_directory(store, upper);
	if (fd < 0)
		return errno;
	lower = open_directory(sandbox->real_root, path + 1);
	if (lower >= 0)
		error = visit_entries(lower, add_whiteout, &fd);
	close(fd);
	return error ?: sandbox_remount(layer);
}

static int remove_directory(const struct detpmu_sandbox *sandbox, const char *path)
{
	int store = sandbox->store, error;
	const struct layer *layer;
	char upper[PATH_MAX];

	if (!rmdir(path))
		return 0;
	/* Overlayfs has found it empty, so the upper layer has only whiteouts. */
	layer = errno == EIO ? sandbox_upper(sandbox, path, upper) : NULL;
	if (!layer)
		return errno;
	error = visit_entries(open_directory(store, upper), remove_whiteout, NULL);
	if (!error && (unlinkat(store, upper, AT_REMOVEDIR) || mknodat(store, upper, S_IFCHR, 0)))
		return errno;
	/* It cannot forget a directory that is in use. */
	return error ?: sandbox_remount(layer) ?: (access(path, F_OK) ? 0 : EBUSY);
}

struct move {
	const struct detpmu_sandbox *sandbox;
	const char *from, *to;
};

static int move_file(const struct move *move);

static int move_entry(int fd, const char *name, const void *data)
{
	const struct move *parent = data;
	char from[PATH_MAX], to[PATH_MAX];
	bool fits = snprintf(from, sizeof(from), "%s/%s", parent->from, name) < PATH_MAX &&
		    snprintf(to, sizeof(to), "%s/%s", parent->to, name) < PATH_MAX;

	return fits ? move_file(&(struct move){ parent->sandbox, from, to }) : ENAMETOOLONG;
}

static int move_file(const struct move *move)
{
	struct stat status;
	int error;

	if (!rename(move->from, move->to))
		return 0;
	if ((errno != EXDEV && errno != EIO) || lstat(move->from, &status))
		return errno;

	if (!S_ISDIR(status.st_mode)) {
		if (unlink(move->to) && errno != ENOENT)
			return errno;
		return copy_file_at(AT_FDCWD, move->from, &status, AT_FDCWD, move->to) ?:
		       (unlink(move->from) ? errno : 0);
	}
	error = remove_directory(move->sandbox, move->to);
	if (error && error != ENOENT)
		return error;
	return make_directory(move->sandbox, move->to, status.st_mode & ALLPERMS) ?:
	       visit_entries(open_directory(AT_FDCWD, move->from), move_entry, move) ?:
	       remove_directory(move->sandbox, move->from);
}

/* Returns zero in a child that has joined the world. */
static pid_t fork_into(struct detpmu_sandbox *sandbox)
{
	pid_t child = sandbox_fork(sandbox);

	if (!child && sandbox_join(sandbox))
		_exit(0);
	if (!child)
		umask(0);
	return child;
}

static _Noreturn void finish(struct detpmu_sandbox *sandbox, int result)
{
	sandbox->result = result;
	_exit(0);
}

int sandbox_mkdir(struct detpmu_sandbox *sandbox, const char *path, mode_t mode)
{
	pid_t child = fork_into(sandbox);

	if (!child)
		finish(sandbox, make_directory(sandbox, path, mode));
	return sandbox_wait(sandbox, child);
}

int sandbox_rmdir(struct detpmu_sandbox *sandbox, const char *path)
{
	pid_t child = fork_into(sandbox);

	if (!child)
		finish(sandbox, remove_directory(sandbox, path));
	return sandbox_wait(sandbox, child);
}

/* Shares are mounted only in the run's own namespace. */
int sandbox_rename(struct detpmu_sandbox *sandbox, int mounts, const char *from, const char *to)
{
	pid_t child = fork_into(sandbox);

	if (!child)
		finish(sandbox, setns(mounts, CLONE_NEWNS) ? errno :
				move_file(&(struct move){ sandbox, from, to }));
	return sandbox_wait(sandbox, child);
}
