// SPDX-License-Identifier: GPL-2.0
/*
 * shuffle-files SEED STEPS OTHER: change the current directory's tree at random, and the
 * directory OTHER. Prints what each step returns, and then the tree.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *other;

static void draw_path(char path[256])
{
	int length = snprintf(path, 256, "%s", random() % 6 ? "." : other);

	for (long depth = 1 + random() % 4 / 3 + random() % 2; depth; depth--)
		length += snprintf(path + length, 256 - length, "/%c", (int)('a' + random() % 3));
}

static int append(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);

	return fd < 0 || write(fd, "x", 1) != 1 ? -1 : close(fd);
}

/* As Rust's library does it, with the directory still open at the end. */
static int remove_all(int at, const char *name) /* NOLINT(misc-no-recursion): a small tree */
{
	int fd = openat(at, name, O_RDONLY | O_DIRECTORY), result;
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!directory)
		return unlinkat(at, name, 0);
	while ((entry = readdir(directory))) {
		if (entry->d_name[0] != '.')
			remove_all(fd, entry->d_name);
	}
	result = unlinkat(at, name, AT_REMOVEDIR);
	closedir(directory);
	return result;
}

/* POSIX allows either error. */
static int rename_over(const char *from, const char *to)
{
	int result = rename(from, to);

	if (result && errno == EEXIST)
		errno = ENOTEMPTY;
	return result;
}

/* What is open before the rename must be the same thing after it. */
static int rename_open(const char *from, const char *to)
{
	int fd = open(from, O_WRONLY | O_APPEND), result;
	int directory = fd < 0 ? open(from, O_RDONLY | O_DIRECTORY) : -1;

	result = rename_over(from, to);
	if (!result && fd >= 0)
		result = write(fd, "y", 1) == 1 ? 0 : -1;
	else if (!result)
		result = mkdirat(directory, "c", 0755);
	if (fd >= 0 || directory >= 0)
		close(fd < 0 ? directory : fd);
	return result;
}

static int step(long kind, const char *first, const char *second)
{
	switch (kind) {
	case 0 ... 2:
		return mkdir(first, 0750);
	case 3:
		return rmdir(first);
	case 4:
		return unlink(first);
	case 5:
		return append(first);
	case 6:
		return remove_all(AT_FDCWD, first);
	case 7:
		return rename_open(first, second);
	default:
		return rename_over(first, second);
	}
}

static void list(const char *path) /* NOLINT(misc-no-recursion): likewise */
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		struct stat status;
		char name[512];

		snprintf(name, sizeof(name), "%s/%s", path, entries[i]->d_name);
		if (entries[i]->d_name[0] == '.' || lstat(name, &status))
			continue;
		printf("%s %o %d\n", name, status.st_mode,
		       S_ISDIR(status.st_mode) ? 0 : (int)status.st_size);
		/* A plain run has other numbers, but a replay must have its recording's. */
		fprintf(stderr, "%ju %ju\n", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
		list(name);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	srandom(strtoul(argv[1], NULL, 10));
	other = argv[3];
	for (long steps = strtol(argv[2], NULL, 10); steps; steps--) {
		long kind = random() % 10;
		char first[256], second[256];

		draw_path(first);
		draw_path(second);
		printf("%ld %s %s %d\n", kind, first, second,
		       step(kind, first, second) ? errno : 0);
	}
	list(".");
	list(other);
	return 0;
}
