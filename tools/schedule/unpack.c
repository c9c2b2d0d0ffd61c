// SPDX-License-Identifier: GPL-2.0
/* Having detpmu-pack turn a pack into a schedule and its inputs. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schedule.h"
#include "util.h"

bool is_pack(int fd, off_t start)
{
	static const char zstd_magic[] = { 0x28, (char)0xb5, 0x2f, (char)0xfd };
	char first[sizeof(zstd_magic)];

	return pread(fd, first, sizeof(first), start) == sizeof(first) &&
	       !memcmp(first, zstd_magic, sizeof(first));
}

/* Out of the way of the numbers that the helper is to have. */
static int move_up(int fd)
{
	int moved = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, PACK_INPUTS_FD + 1);

	if (moved < 0)
		die("cannot make a file in memory: %s", strerror(errno));
	close(fd);
	return moved;
}

int unpack(const struct schedule_file *file, int *inputs)
{
	char *path = path_of_helper("detpmu-pack");
	char *const argv[] = { PACK_EXTRACTOR, (char *)file->path, inputs ? "whole" : NULL, NULL };
	int schedule = move_up(memfd_create("detpmu", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	int stored = move_up(file_in_memory()), error, status = 0;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	lseek(file->pack_fd, file->pack_start, SEEK_SET);
	error = posix_spawn_file_actions_init(&actions) ?:
		posix_spawn_file_actions_adddup2(&actions, file->pack_fd, PACK_FD) ?:
		posix_spawn_file_actions_adddup2(&actions, schedule, PACK_SCHEDULE_FD) ?:
		posix_spawn_file_actions_adddup2(&actions, stored, PACK_INPUTS_FD) ?:
		posix_spawn(&pid, path, &actions, NULL, argv, environ);
	if (error)
		die_without_helper(path, error);
	posix_spawn_file_actions_destroy(&actions);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	if (WIFSIGNALED(status))
		die("%s was killed by signal %d while it read %s", path, WTERMSIG(status),
		    file->path);
	/* With SIGCHLD ignored there is no status to go by. It has said why. */
	if (!(fcntl(schedule, F_GET_SEALS) & F_SEAL_WRITE))
		exit(STATUS_FAILED);
	free(path);
	lseek(schedule, 0, SEEK_SET);
	if (inputs)
		*inputs = stored;
	else
		close(stored);
	return schedule;
}
