// SPDX-License-Identifier: MIT
/*
 * An empty /tmp. Whatever the command, its environment or the current directory
 * names in the real one is bound back, as the whole entry of /tmp that holds it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "startup.h"

#define TMP		"/tmp/"
#define TMP_LENGTH	(sizeof(TMP) - 1)
#define MAX_KEPT	256

struct kept {
	unsigned int count;
	int error;
	char *names[MAX_KEPT];
};

/* @path may have other text after it. */
static void keep_entry(struct kept *kept, const char *path, const char *ends)
{
	size_t length = strcspn(path + TMP_LENGTH, ends);
	char *name = strndup(path, TMP_LENGTH + length);
	bool wanted = name && strspn(name + TMP_LENGTH, ".") < length;
	struct stat status;

	if (!name)
		kept->error = ENOMEM;
	for (unsigned int i = 0; wanted && i < kept->count; i++)
		wanted = strcmp(kept->names[i], name) != 0;
	if (wanted && !lstat(name, &status)) {
		if (kept->count < MAX_KEPT) {
			kept->names[kept->count++] = name;
			return;
		}
		kept->error = E2BIG;
	}
	free(name);
}

/* @text may be a path, or hold some as an option, a list or a script does. */
static void keep_named(struct kept *kept, const char *text)
{
	char real[PATH_MAX];

	if (realpath(text, real) && !strncmp(real, TMP, TMP_LENGTH))
		keep_entry(kept, real, "/");
	for (; (text = strstr(text, TMP)); text++) {
		keep_entry(kept, text, "/");
		keep_entry(kept, text, "/:;,'\"<>|&() \t\n");
	}
}

static int bind_back(int real_tmp, const char *path)
{
	const char *name = path + TMP_LENGTH;
	char source[PATH_MAX] = "";
	struct stat status;

	if (fstatat(real_tmp, name, &status, AT_SYMLINK_NOFOLLOW))
		return 0;
	if (S_ISLNK(status.st_mode)) {
		if (readlinkat(real_tmp, name, source, sizeof(source) - 1) < 0)
			return errno;
		return symlink(source, path) ? errno : 0;
	}
	if (S_ISDIR(status.st_mode) ? mkdir(path, 0700) : mknod(path, S_IFREG | 0600, 0))
		return errno;
	snprintf(source, sizeof(source), "/proc/self/fd/%d/%s", real_tmp, name);
	return mount(source, path, NULL, MS_BIND | MS_REC, NULL) ? errno : 0;
}

static int cover(int real_tmp, const struct kept *kept)
{
	int error = 0;

	/* Nothing that is mounted here may show outside. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("tmpfs", TMP, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777"))
		return errno;
	for (unsigned int i = 0; !error && i < kept->count; i++)
		error = bind_back(real_tmp, kept->names[i]);
	if (error)
		umount2(TMP, MNT_DETACH);
	return error;
}

int sched_private_tmp(char *const *argv, char *const *envp)
{
	int real_tmp = open(TMP, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct kept kept = {};
	int error;

	if (real_tmp < 0)
		return errno;
	keep_named(&kept, ".");
	for (; *argv; argv++)
		keep_named(&kept, *argv);
	for (; envp && *envp; envp++)
		keep_named(&kept, *envp);

	error = kept.error ?: cover(real_tmp, &kept);
	while (kept.count)
		free(kept.names[--kept.count]);
	close(real_tmp);
	return error;
}
