// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"
#include "vendor.h"

const char *vendor_code(const char *name, uint64_t *code)
{
	char *path = path_of_helper("detpmu-event"), *end;
	char *const argv[] = { path, (char *)name, NULL };
	posix_spawn_file_actions_t actions;
	static char answer[256];
	int ends[2], error;
	ssize_t length;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %s", strerror(errno));
	error = posix_spawn_file_actions_init(&actions) ?:
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ?:
		posix_spawn(&pid, path, &actions, NULL, argv, environ);
	if (error)
		die_without_helper(path, error);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	/* Its one line comes in one write. With SIGCHLD ignored there is no status to go by. */
	length = read(ends[0], answer, sizeof(answer));
	close(ends[0]);
	waitpid(pid, NULL, 0);
	if (length <= 0)
		die("%s gave no answer for \"%s\"; install detpmu again", path, name);
	free(path);
	answer[length - 1] = '\0';
	*code = strtoull(answer, &end, 0);
	return *end ? answer : NULL;
}
