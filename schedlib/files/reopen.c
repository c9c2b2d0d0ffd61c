// SPDX-License-Identifier: MIT
/*
 * A directory that a private world moves entry by entry is another directory afterwards.
 * So the descriptors for it, and a current directory in it, are opened again.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"
#include "sandbox.h"

#define MAX_HELD	64
/* Stands in meanwhile, and for good after a removal: an empty directory that has no name. */
#define NOWHERE		"/dev/shm/.detpmu-removed"

struct holdings {
	struct thread *thread;
	const char *from;
	bool files_too;
	pid_t pid;		/* that is being looked at */
	unsigned long page;	/* in the thread's memory, for paths */
	size_t count;
	struct held {
		int fd;		/* or AT_FDCWD */
		int flags;
		bool closes;	/* on exec */
		off_t offset;
		char *rest;	/* of its path, after @from */
	} held[MAX_HELD];
};

static void describe(struct thread *thread, struct held *held)
{
	int copy = sched_borrow_file(thread, held->fd);

	held->flags = fcntl(copy, F_GETFL);
	held->offset = lseek(copy, 0, SEEK_CUR);
	held->closes = sched_call(thread, SYS_fcntl, held->fd, F_GETFD) == FD_CLOEXEC;
	close(copy);
}

static int note(struct holdings *holdings, const char *link, int fd)
{
	struct held *held = &holdings->held[holdings->count];
	char path[PATH_MAX], own[64];
	struct stat status;

	snprintf(own, sizeof(own), "/proc/%d/%s", holdings->pid, link);
	if (sched_link_target(holdings->pid, link, path) || !path_is_within(path, holdings->from) ||
	    stat(own, &status) || !status.st_nlink ||
	    !(S_ISDIR(status.st_mode) || holdings->files_too))
		return 0;
	/* Only the thread in its turn can be had to make calls. */
	if (holdings->pid != sched_process(holdings->thread)->pid || holdings->count == MAX_HELD)
		return -EBUSY;
	*held = (struct held){ .fd = fd, .rest = strdup(path + strlen(holdings->from)) };
	if (!held->rest)
		return -ENOMEM;
	if (fd != AT_FDCWD)
		describe(holdings->thread, held);
	if (S_ISDIR(status.st_mode))
		held->offset = 0;
	holdings->count++;
	return 0;
}

static int note_descriptor(int fds, const char *name, const void *data)
{
	char link[NAME_MAX + 4];

	snprintf(link, sizeof(link), "fd/%s", name);
	return -note(*(struct holdings *const *)data, link, (int)strtol(name, NULL, 10));
}

static int find_holdings(struct holdings *holdings)
{
	const struct detpmu_sched *sched = sched_of(holdings->thread);
	int error = 0;

	for (uint32_t n = DETPMU_FIRST_THREAD; !error && detpmu_sched_thread(sched, n); n++) {
		const struct detpmu_state *state = sched_live_state(sched, n);
		char fds[32];

		if (!state || state->tid != state->pid)
			continue;
		holdings->pid = state->pid;
		snprintf(fds, sizeof(fds), "/proc/%d/fd", state->pid);
		error = -note(holdings, "cwd", AT_FDCWD) ?:
			visit_entries(open_directory(AT_FDCWD, fds), note_descriptor, &holdings);
	}
	return error;
}

static long call_on(const struct holdings *holdings, long nr, const char *path, unsigned long flags)
{
	return sched_write(holdings->thread, holdings->page, path, strlen(path) + 1) ?:
	       sched_call(holdings->thread, nr, AT_FDCWD, holdings->page, flags);
}

static int open_in_place(const struct holdings *holdings, const struct held *held, const char *path)
{
	struct thread *thread = holdings->thread;
	long fd = call_on(holdings, SYS_openat, path, held->fd == AT_FDCWD ? O_PATH : held->flags);
	long result = fd;

	if (fd >= 0 && held->fd == AT_FDCWD)
		result = sched_call(thread, SYS_fchdir, fd);
	else if (fd >= 0)
		result = sched_call(thread, SYS_dup3, fd, held->fd, held->closes ? O_CLOEXEC : 0);
	if (fd >= 0 && held->offset > 0)
		sched_call(thread, SYS_lseek, fd, held->offset, SEEK_SET);
	if (fd >= 0)
		sched_call(thread, SYS_close, fd);
	return result < 0 ? EBUSY : 0;
}

static int let_go(const struct holdings *holdings)
{
	int error = call_on(holdings, SYS_mkdirat, NOWHERE, 0700) ? EBUSY : 0;

	for (size_t i = 0; !error && i < holdings->count; i++) {
		struct held held = holdings->held[i];

		held.flags = O_RDONLY;
		error = open_in_place(holdings, &held, NOWHERE);
	}
	call_on(holdings, SYS_unlinkat, NOWHERE, AT_REMOVEDIR);
	return error;
}

static int take_again(const struct holdings *holdings, const char *top)
{
	char path[PATH_MAX];
	int error = 0;

	for (size_t i = 0; top && !error && i < holdings->count; i++) {
		snprintf(path, sizeof(path), "%s%s", top, holdings->held[i].rest);
		error = open_in_place(holdings, &holdings->held[i], path);
	}
	return error;
}

int sched_reopen_around(struct thread *thread, const char *from, const char *to, bool files_too,
			int (*change)(struct thread *thread, const char *from, const char *to))
{
	struct holdings holdings = { .thread = thread, .from = from, .files_too = files_too };
	int error = find_holdings(&holdings);

	if (!error && !holdings.count)
		return change(thread, from, to);
	/* Not the scratch page: one that stayed would move the mappings that follow. */
	holdings.page = sched_call(thread, SYS_mmap, 0, PATH_MAX, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1UL, 0);
	error = error ?: let_go(&holdings);
	if (!error) {
		error = change(thread, from, to);
		error = take_again(&holdings, error ? from : to) ?: error;
	}
	sched_call(thread, SYS_munmap, holdings.page, PATH_MAX);
	while (holdings.count)
		free(holdings.held[--holdings.count].rest);
	return error;
}
