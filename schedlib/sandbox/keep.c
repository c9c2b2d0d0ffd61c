// SPDX-License-Identifier: MIT
/* Keeping what a run has written. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>

#include "errors.h"
#include "sandbox.h"

struct keep {
	const char *directory;
	char *first;
	size_t size;
	long count;
};

/* A copy keeps the time of the real file until it is written. */
static bool is_news(const struct detpmu_sandbox *sandbox, const char *path, const struct stat *copy)
{
	struct stat real;

	if (!S_ISREG(copy->st_mode) && !S_ISLNK(copy->st_mode) && !S_ISDIR(copy->st_mode))
		return false;
	if (sandbox_is_rebuilt(sandbox))
		return S_ISDIR(copy->st_mode) ? copy->st_ino > sandbox->last_file.st_ino :
		       time_is_after(copy->st_ctim, sandbox->last_file.st_ctim);
	if (lstat(path, &real))
		return true;
	/* One with no mode at all is the mount point of a file that was not copied. */
	if (copy->st_mode == S_IFREG || (S_ISDIR(real.st_mode) && S_ISDIR(copy->st_mode)))
		return false;
	return real.st_size != copy->st_size || real.st_mtim.tv_sec != copy->st_mtim.tv_sec ||
	       real.st_mtim.tv_nsec != copy->st_mtim.tv_nsec;
}

static int copy_out(const char *directory, const char *path, const FTSENT *entry)
{
	struct stat status = *entry->fts_statp;
	char to[PATH_MAX];

	if (snprintf(to, sizeof(to), "%s%s%s", directory, path,
		     S_ISDIR(status.st_mode) ? "/" : "") >= (int)sizeof(to))
		return -ENAMETOOLONG;
	for (char *slash = to + strlen(directory); (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (mkdir(to, 0700) && errno != EEXIST)
			return -errno;
	}
	status.st_mode = (status.st_mode & (S_IFMT | 0100)) | 0600;
	if (S_ISDIR(status.st_mode))
		return 0;
	return -copy_file_at(AT_FDCWD, entry->fts_path, &status, AT_FDCWD, to);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int walk_layer(const struct detpmu_sandbox *sandbox, unsigned int number, struct keep *keep)
{
	char upper[48], path[2 * PATH_MAX], *tops[] = { upper, NULL };
	bool whole = sandbox_is_rebuilt(sandbox);
	int length = whole ? snprintf(upper, sizeof(upper), "/proc/self/fd/%d/.", sandbox->store) :
		     snprintf(upper, sizeof(upper), "/proc/self/fd/%d/%u", sandbox->store, number);
	FTS *tree = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
	const FTSENT *entry;
	int ret = 0;

	if (!tree)
		return -errno;
	while (!ret && (entry = fts_read(tree))) {
		const struct stat *status = entry->fts_statp;

		if (entry->fts_info == FTS_DP)
			continue;
		if (entry->fts_errno) {
			ret = -entry->fts_errno;
			break;
		}
		snprintf(path, sizeof(path), "%s%s", whole ? "" : sandbox->layers[number].path,
			 entry->fts_path + length);
		/* The program may have locked us out. */
		if (S_ISDIR(status->st_mode) && (status->st_mode & 0700) != 0700)
			chmod(entry->fts_path, status->st_mode | 0700);
		if (!is_news(sandbox, path, status))
			continue;
		if (S_ISREG(status->st_mode) && !(status->st_mode & 0400))
			chmod(entry->fts_path, status->st_mode | 0400);
		if (!keep->count++)
			snprintf(keep->first, keep->size, "%s", path);
		if (keep->directory)
			ret = copy_out(keep->directory, path, entry);
	}
	fts_close(tree);
	return ret;
}

long detpmu_sandbox_keep(const struct detpmu_sandbox *sandbox, const char *directory, char *first,
			 size_t size)
{
	struct keep keep = { .directory = directory, .first = first, .size = size };
	int ret = 0;

	if (is_null(sandbox) || (size && is_null(first)))
		return -EINVAL;
	snprintf(first, size, "%s", "");
	for (unsigned int i = 0; !ret && sandbox->entered && i < sandbox->nr_layers; i++)
		ret = sandbox->layers[i].kind ? walk_layer(sandbox, i, &keep) : 0;
	return system_result(ret) ?: keep.count;
}
