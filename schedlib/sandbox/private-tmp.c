// SPDX-License-Identifier: MIT
/*
 * An empty /tmp. Whatever the command, its environment or the current directory
 * names in the real one is kept, as the whole entry of /tmp that holds it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "sandbox.h"

bool entries_include(const struct entries *entries, const char *name)
{
	for (unsigned int i = 0; entries && i < entries->count; i++) {
		if (!strcmp(entries->names[i], name))
			return true;
	}
	return !entries;
}

/* @text begins with the directory, and the entry's name goes as far as one of @ends. */
static void add_entry(struct entries *entries, const char *text, const char *ends)
{
	size_t start = strlen(entries->directory) + 1, length;
	char path[PATH_MAX];
	struct stat status;

	if (text[start - 1] != '/')
		return;
	length = strcspn(text + start, ends);
	if (start + length >= sizeof(path))
		return;
	snprintf(path, start + length + 1, "%s", text);
	if (strspn(path + start, ".") == length || entries_include(entries, path + start) ||
	    lstat(path, &status))
		return;
	if (entries->count == MAX_ENTRIES) {
		entries->error = E2BIG;
		return;
	}
	entries->names[entries->count] = strdup(path + start);
	if (entries->names[entries->count])
		entries->count++;
	else
		entries->error = ENOMEM;
}

/* @text may be a path, or hold some as an option, a list or a script does. */
void entries_add(struct entries *entries, const char *text)
{
	char real[PATH_MAX];

	if (!strchr(text, '=') && realpath(text, real) && path_is_within(real, entries->directory))
		add_entry(entries, real, "/");
	for (; (text = strstr(text, entries->directory)); text++) {
		add_entry(entries, text, "/");
		add_entry(entries, text, "/:;,'\"<>|&() \t\n");
	}
}

void entries_add_named(struct entries *entries, const struct detpmu_setting *setting)
{
	entries_add(entries, ".");
	for (char *const *word = setting->argv; *word; word++)
		entries_add(entries, *word);
	for (char *const *entry = setting->envp; *entry; entry++)
		entries_add(entries, *entry);
}

void entries_free(const struct entries *entries)
{
	for (unsigned int i = 0; i < entries->count; i++)
		free(entries->names[i]);
}

static int bind_back(int real_tmp, const char *name)
{
	char source[PATH_MAX], path[PATH_MAX];
	struct stat status;

	if (fstatat(real_tmp, name, &status, AT_SYMLINK_NOFOLLOW))
		return 0;
	snprintf(path, sizeof(path), "/tmp/%s", name);
	if (S_ISLNK(status.st_mode))
		return copy_file_at(real_tmp, name, &status, AT_FDCWD, path);
	if (S_ISDIR(status.st_mode) ? mkdir(path, 0700) : mknod(path, S_IFREG | 0600, 0))
		return errno;
	snprintf(source, sizeof(source), "/proc/self/fd/%d/%s", real_tmp, name);
	return mount(source, path, NULL, MS_BIND | MS_REC, NULL) ? errno : 0;
}

static int cover(int real_tmp, const struct entries *kept)
{
	int error = 0;

	/* Nothing that is mounted here may show outside. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777"))
		return errno;
	for (unsigned int i = 0; !error && i < kept->count; i++)
		error = bind_back(real_tmp, kept->names[i]);
	if (error)
		umount2("/tmp", MNT_DETACH);
	return error;
}

int sched_private_tmp(const struct detpmu_setting *setting)
{
	int real_tmp = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct entries kept = { .directory = "/tmp" };
	int error;

	if (real_tmp < 0)
		return errno;
	entries_add_named(&kept, setting);
	error = kept.error ?: cover(real_tmp, &kept);
	entries_free(&kept);
	close(real_tmp);
	return error;
}
