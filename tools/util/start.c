// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util.h"

/*
 * Keep our own files out of a closed stdin, stdout or stderr. The fillers cannot
 * be written, and the program finds those descriptors closed as we did.
 */
void fill_standard_descriptors(void)
{
	int fd;

	do {
		fd = open("/", O_PATH | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

char *path_of_helper(const char *name)
{
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		die("cannot find %s, for want of /proc/self/exe: %s; mount /proc", name,
		    strerror(errno));
	return path_beside(self, name);
}

void die_without_helper(const char *path, int error)
{
	die("cannot run %s: %s; it is installed with detpmu, and must stay beside it", path,
	    strerror(error));
}
