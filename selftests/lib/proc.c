// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proc.h"

/* The text is good until the next call. */
static const char *status_field(pid_t pid, const char *field)
{
	size_t length = strlen(field);
	static char line[256];
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	file = fopen(path, "re");
	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, field, length) && line[length] == ':') {
			fclose(file);
			return line + length + strlen(":\t");
		}
	}
	errx(1, "%s has no %s", path, field);
}

uint64_t proc_status(pid_t pid, const char *field)
{
	return strtoull(status_field(pid, field), NULL, 16);
}

void proc_wait_until_blocked(pid_t pid)
{
	while (*status_field(pid, "State") != 'S')
		usleep(1000);
}

bool proc_put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool done;

	if (fd < 0)
		return false;
	done = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
	close(fd);
	return done;
}

uint64_t proc_get(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[32] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		err(1, "%s", path);
	close(fd);
	return strtoull(text, NULL, 0);
}

void proc_wait_until_module_idle(void)
{
	while (proc_get("/sys/module/detpmu/refcnt"))
		usleep(10000);
}
