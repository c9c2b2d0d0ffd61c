// SPDX-License-Identifier: MIT
/* Listing, copying and removing files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sandbox.h"

int visit_entries(int fd, entry_action_t act, const void *data)
{
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int error = 0;

	if (!directory)
		return errno;
	while (!error && (entry = readdir(directory))) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			error = act(fd, entry->d_name, data);
	}
	closedir(directory);
	return error;
}

int open_directory(int at, const char *path)
{
	struct open_how how = {
		.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_NO_SYMLINKS,
	};

	return (int)syscall(SYS_openat2, at, path, &how, sizeof(how));
}

static int copy_link(int from, const char *name, int to, const char *as)
{
	char target[PATH_MAX] = "";

	if (readlinkat(from, name, target, sizeof(target) - 1) < 0 || symlinkat(target, to, as))
		return errno;
	return 0;
}

static int copy_contents(int from, const char *name, const struct stat *status, int to,
			 const char *as)
{
	int in = openat(from, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	int out = in < 0 ? -1 : openat(to, as, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t moved = out < 0 ? -1 : 1;
	int error;

	while (moved > 0 || (out >= 0 && moved && errno == EINTR))
		moved = sendfile(out, in, NULL, INT_MAX);
	error = moved || fchmod(out, status->st_mode & ALLPERMS) ? errno : 0;
	if (out >= 0 && close(out) && !error)
		error = errno;
	if (out >= 0 && error)
		unlinkat(to, as, 0);
	if (in >= 0)
		close(in);
	return error;
}

int copy_file_at(int from, const char *name, const struct stat *status, int to, const char *as)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };
	int error = EOPNOTSUPP;

	if (S_ISLNK(status->st_mode))
		error = copy_link(from, name, to, as);
	else if (S_ISREG(status->st_mode))
		error = copy_contents(from, name, status, to, as);
	if (!error)
		utimensat(to, as, times, AT_SYMLINK_NOFOLLOW);
	return error;
}

int remove_tree(int at, const char *name, const void *unused)
{
	if (!unlinkat(at, name, 0))
		return 0;
	if (errno != EISDIR)
		return errno;
	return visit_entries(open_directory(at, name), remove_tree, NULL) ?:
	       (unlinkat(at, name, AT_REMOVEDIR) ? errno : 0);
}

bool is_copied(int at, const char *name, const struct stat *status)
{
	return S_ISLNK(status->st_mode) ||
	       (S_ISREG(status->st_mode) && status->st_size <= MAX_COPIED_BYTES &&
		!faccessat(at, name, R_OK, 0));
}
