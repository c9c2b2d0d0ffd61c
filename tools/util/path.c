// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

#define MAX_LINKS	40

/* A directory above the current one may be closed to us, and then there is no real path. */
static char *real_if_known(const char *path)
{
	return realpath(path, NULL) ?: allocated(strdup(path));
}

char *path_of_program(const char *name, const char *search)
{
	char standard[PATH_MAX], path[PATH_MAX];
	struct stat status;

	if (strchr(name, '/'))
		return access(name, F_OK) ? NULL : real_if_known(name);
	if (!search) {
		confstr(_CS_PATH, standard, sizeof(standard));
		search = standard;
	}
	do {
		int length = (int)strcspn(search, ":");

		/* An empty entry is the current directory. */
		if (snprintf(path, sizeof(path), "%.*s%s%s", length, search, length ? "/" : "",
			     name) < PATH_MAX &&
		    !stat(path, &status) && S_ISREG(status.st_mode) && !eaccess(path, X_OK))
			return real_if_known(path);
		search += length;
	} while (*search++);
	return NULL;
}

char *path_beside(const char *path, const char *name)
{
	const char *slash = *name == '/' ? NULL : strrchr(path, '/');
	char *joined;

	if (asprintf(&joined, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) < 0)
		joined = NULL;
	return allocated(joined);
}

char *path_follow(const char *path)
{
	char target[PATH_MAX], *name = allocated(strdup(path));

	for (int links = 0; links < MAX_LINKS; links++) {
		ssize_t length = readlink(name, target, sizeof(target) - 1);
		char *link = name;

		if (length < 0)
			break;
		target[length] = '\0';
		name = path_beside(link, target);
		free(link);
	}
	return name;
}

char *path_with_suffix(const char *path, const char *suffix)
{
	char *name;

	return allocated(asprintf(&name, "%s%s", path, suffix) < 0 ? NULL : name);
}
