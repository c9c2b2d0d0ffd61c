// SPDX-License-Identifier: MIT
/*
 * Emptying the store for the next run.
 *
 * Mounting an overlay is slow, and adds lines to the kernel's log. So each stays mounted,
 * and while no run uses it we change its upper layer directly.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "sandbox.h"
#include "startup.h"

/* What is discarded gets this time, by which we know it if overlayfs shows it still. */
#define DISCARDED_NS	123456789

struct reset {
	const struct layer *layer;
	int upper, real, view, trash;
};

int sandbox_remount(const struct layer *layer)
{
	return mount(NULL, layer->path, NULL, MS_REMOUNT, NULL) ? errno : 0;
}

/* Give @name in @at the owner and the mode of @real_name in @real. */
static int copy_access(int at, const char *name, int real, const char *real_name)
{
	struct stat status;

	if (fstatat(real, real_name, &status, 0))
		return errno;
	/* If it has to be ours, it must allow us just what the real one does. */
	if (fchownat(at, name, status.st_uid, status.st_gid, 0)) {
		status.st_mode &= ~0200;
		if (!faccessat(real, real_name, W_OK, 0))
			status.st_mode |= 0200;
	}
	return fchmodat(at, name, status.st_mode & ALLPERMS, 0) ? errno : 0;
}

/* Make in the upper layer each directory of @name that a slash follows. */
static int make_directories(const struct reset *reset, char *name)
{
	int error = 0;

	for (char *slash = name; !error && (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (!mkdirat(reset->upper, name, 0700))
			error = copy_access(reset->upper, name, reset->real, name);
		else if (errno != EEXIST)
			error = errno;
	}
	return error;
}

/* Overlayfs cannot copy up another user's directory, so those on the way to a root are made now. */
static int make_inner_roots(const struct reset *reset, const struct root *roots)
{
	size_t length = strlen(reset->layer->path);
	char name[PATH_MAX + 1];
	int error = 0;

	for (; roots->path && !error; roots++) {
		if (!path_is_within(roots->path, reset->layer->path) || !roots->path[length])
			continue;
		snprintf(name, sizeof(name), "%s/", roots->path + length + 1);
		error = make_directories(reset, name);
	}
	return error;
}

/* One that is in a directory which does not show is hidden already. */
static void hide_named(const struct detpmu_sandbox *sandbox, const struct reset *reset)
{
	char name[PATH_MAX];

	for (char *const *path = sandbox->hidden; *path; path++) {
		if (sandbox_layer_of(sandbox, *path) != reset->layer)
			continue;
		snprintf(name, sizeof(name), "%s", *path + strlen(reset->layer->path) + 1);
		if (reset->layer->kind == LAYER_REBUILT)
			unlinkat(reset->upper, name, 0);
		else if (!faccessat(reset->real, name, F_OK, 0) && !make_directories(reset, name))
			mknodat(reset->upper, name, S_IFCHR, 0);
	}
}

/* Overlayfs takes the character device 0:0 for a file that has been removed. */
static int hide(int real, const char *name, const void *data)
{
	const struct reset *reset = data;

	if (entries_include(reset->layer->shown, name) || !mknodat(reset->upper, name, S_IFCHR, 0))
		return 0;
	return errno == EEXIST ? 0 : errno;
}

static int discard(int upper, const char *name, const void *data)
{
	static const struct timespec marks[] = { { 0, DISCARDED_NS }, { 0, DISCARDED_NS } };
	const struct reset *reset = data;
	struct stat status;

	/* Those that hide the rest of /tmp can be many, and would only be made again. */
	if (!entries_include(reset->layer->shown, name) &&
	    !fstatat(upper, name, &status, AT_SYMLINK_NOFOLLOW) && S_ISCHR(status.st_mode))
		return 0;
	if (utimensat(upper, name, marks, AT_SYMLINK_NOFOLLOW) ||
	    renameat(upper, name, reset->trash, name))
		return errno;
	return 0;
}

/* It does so for as long as the last run's processes, which are ending, hold the file. */
static int await_forgotten(int trash, const char *name, const void *data)
{
	const struct reset *reset = data;
	struct stat status;
	int waits = 0, error = 0;

	while (!error && !fstatat(reset->view, name, &status, AT_SYMLINK_NOFOLLOW) &&
	       !status.st_mtim.tv_sec && status.st_mtim.tv_nsec == DISCARDED_NS)
		error = sched_await_cleanup(&waits) ? sandbox_remount(reset->layer) : EBUSY;
	return error ?: remove_tree(trash, name, NULL);
}

static int reset_overlay(const struct detpmu_sandbox *sandbox, const struct reset *reset)
{
	int error = visit_entries(open_directory(reset->upper, "."), discard, reset) ?:
		    make_inner_roots(reset, sandbox->roots);

	if (!error && reset->layer->shown)
		error = visit_entries(open_directory(reset->real, "."), hide, reset);
	hide_named(sandbox, reset);
	return error ?: sandbox_remount(reset->layer) ?:
	       visit_entries(open_directory(reset->trash, "."), await_forgotten, reset);
}

static int remove_unless_mounted(int view, const char *name, const void *unused)
{
	struct statx status;

	if (statx(view, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, 0, &status) ||
	    (status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return 0;
	return remove_tree(view, name, NULL);
}

static int copy_again(int real, const char *name, const void *data)
{
	const struct reset *reset = data;
	struct stat status;
	int error;

	if (!entries_include(reset->layer->shown, name) ||
	    fstatat(real, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) ||
	    !is_copied(real, name, &status))
		return 0;
	error = copy_file_at(real, name, &status, reset->upper, name);
	return error == EEXIST || error == ENOENT ? 0 : error;
}

static int reset_rebuilt(const struct detpmu_sandbox *sandbox, const struct reset *reset)
{
	const struct entries *shown = reset->layer->shown;
	int error = visit_entries(open_directory(reset->view, "."), remove_unless_mounted, NULL);

	if (error || (shown && !shown->count))
		return error;
	error = visit_entries(open_directory(reset->real, "."), copy_again, reset);
	hide_named(sandbox, reset);
	return error;
}

static int reset_layer(const struct detpmu_sandbox *sandbox, unsigned int number, int trash)
{
	struct reset reset = { .layer = &sandbox->layers[number], .trash = trash };
	char name[16];
	int error;

	snprintf(name, sizeof(name), "%u", number);
	reset.upper = openat(sandbox->store, name, O_PATH | O_CLOEXEC);
	reset.real = openat(sandbox->real_root, reset.layer->path + 1, O_PATH | O_CLOEXEC);
	reset.view = open(reset.layer->path, O_PATH | O_CLOEXEC);
	if (reset.upper < 0 || reset.real < 0 || reset.view < 0)
		error = errno;
	else if (reset.layer->kind == LAYER_OVERLAY)
		error = reset_overlay(sandbox, &reset);
	else
		error = reset_rebuilt(sandbox, &reset);
	error = error ?: copy_access(AT_FDCWD, reset.layer->path, reset.real, ".");
	close(reset.upper);
	close(reset.real);
	close(reset.view);
	return error;
}

int sandbox_reset(struct detpmu_sandbox *sandbox)
{
	int trash;

	mkdirat(sandbox->store, "trash", 0700);
	trash = openat(sandbox->store, "trash", O_PATH | O_CLOEXEC);
	for (unsigned int i = 0; i < sandbox->nr_layers && !sandbox->error; i++) {
		errno = sandbox->layers[i].kind ? reset_layer(sandbox, i, trash) : 0;
		if (errno)
			sandbox_fail(sandbox, "make a private copy of", sandbox->layers[i].path);
	}
	close(trash);
	return sandbox->error;
}
