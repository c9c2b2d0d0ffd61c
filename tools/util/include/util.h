/* SPDX-License-Identifier: GPL-2.0 */
/* Messages, signals, paths and output files. */
#ifndef TOOLS_UTIL_H
#define TOOLS_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>
#include <time.h>

#include "list.h"

/* message.c: diagnostics on stderr, and the exit statuses that go with them. */

#define STATUS_FOUND		1
#define STATUS_INCONCLUSIVE	2
#define STATUS_DEADLOCK		124
#define STATUS_FAILED		125
#define STATUS_NOT_EXECUTABLE	126
#define STATUS_NOT_FOUND	127
#define STATUS_SIGNAL_BASE	128

#define PRINTF(string, first)	__attribute__((__format__(__printf__, string, first)))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* Print one line, in one write, so that the program's output cannot split it. */
PRINTF(1, 2) void message(const char *format, ...);

/* Print one line and exit with STATUS_FAILED. The module then kills the program. */
PRINTF(1, 2) _Noreturn void die(const char *format, ...);

/* From now on keep a copy of those lines, a fork's too. The caller frees what is returned. */
void messages_keep(void);
char *messages_so_far(void);

/* Return @pointer, the result of an allocation, or die if it is NULL. */
void *allocated(void *pointer);

/* A status from wait(2) as a shell would give it. */
int exit_status(int wait_status);

/* Real time, on CLOCK_MONOTONIC. */
static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* signals.c: the CLI's own signals: caught for the poll loop, and put back for the program. */

/* How long the CLI still waits for anything once it has been told to end. */
#define SIGNALS_GRACE_MS	1000

struct signal_event {
	int number;
	bool from_keyboard;	/* so the program has had it too */
};

/*
 * Take over SIGCHLD and the signals that ask a process to end, and hold them
 * blocked until signals_unblock(). Returns a descriptor that is readable when
 * signals_next() has something.
 */
int signals_catch(void);
void signals_unblock(void);
bool signals_next(struct signal_event *event);

/* Zero, or the first of SIGINT, SIGTERM and the like that we have had. */
int signals_told_to_end(void);

/* Call @hook, which may be NULL, from the handler of that first signal. */
void signals_on_end(void (*hook)(void));
/* Before that, offer the signal to @hook: if it takes it, we go on. SIGUSR1 and SIGUSR2 too. */
void signals_offer(bool (*hook)(int number));

/* In the child: put back the dispositions and the mask that the CLI was given. */
void signals_restore(void);

/*
 * Write all of @data, and return zero or a negative errno value. After a
 * request to end, a reader that stalls for the grace period gives -EINTR.
 */
int signals_write(int fd, const char *data, size_t length);

/*
 * suspend.c
 * A scheduled program is never told of Ctrl-Z. So between these calls we do for it what an
 * editor does: give the shell the terminal's modes as they were, and take its own back at fg.
 */

void suspend_keep_modes(void);
void suspend_leave_modes(void);

/* start.c: starting our own programs. */

/* Before anything is opened. */
void fill_standard_descriptors(void);

/* Of one that is installed beside this one. The caller frees it. */
char *path_of_helper(const char *name);
_Noreturn void die_without_helper(const char *path, int error);

/* path.c: names of files. The caller frees each result. */

/* The real path of what execvp() would run, or NULL. @search is PATH's value, or NULL. */
char *path_of_program(const char *name, const char *search);

/* @name, taken from the directory that @path is in. */
char *path_beside(const char *path, const char *name);
/* What @path leads to, if its last part is a symbolic link; or else a copy of it. */
char *path_follow(const char *path);
char *path_with_suffix(const char *path, const char *suffix);

/*
 * outfile.c
 * Files that the CLI writes: none destroys an input, and an old one lasts until it is replaced.
 */

/* It holds the user's data, so nobody else may read it. */
#define OUTFILE_PRIVATE	(1U << 0)
/* It is written whole before the commit, and takes the old one's place only then. */
#define OUTFILE_WHOLE	(1U << 1)

struct outfile {
	int fd;
	char *path;		/* behind any link; NULL unless it is a regular file's */
	char *temporary;	/* what @fd is, if it is to be renamed to @path */
	bool created;		/* there was no old one */
	bool in_place;		/* the old contents are to be cut off */
	bool committed;

	LIST_ENTRY(outfile) link;
};

/* Die if @path is the same regular file as the program of @argv, an argument, or stdin. */
void outfile_check(const char *path, char *const *argv);

/* Die if writing @path would destroy @other, or the other way round. Neither need exist yet. */
void outfile_check_apart(const char *path, const char *other);

/* Whether @path is something such as a pipe or our stdout, which cannot be written over. */
bool outfile_is_stream(const char *path);

/* The name of the file that goes with @path, for the caller to free. NULL for a pipe or device. */
char *outfile_companion(const char *path, const char *suffix);
/* Check that one too, if there is one. */
void outfile_check_companion(const char *path, const char *suffix, char *const *argv);

/*
 * These three return zero or a negative errno value. A close or an exit that comes before the
 * commit leaves things as they were, but for what has been written over in place.
 */
int outfile_open(struct outfile *file, const char *path, unsigned int flags);
int outfile_commit(struct outfile *file);
int outfile_close(struct outfile *file);

/* An empty one, or we die. */
int file_in_memory(void);

/* host.c: what /proc and /sys say about this machine, with or without the module. */

bool host_has_module(void);
/* The group, other than root's, that may open the device, or NULL. Good until the next call. */
const char *host_device_group(void);
bool host_enforces_signatures(void);
bool host_perf_has_pmu(void);
bool host_perf_is_paranoid(void);	/* it refuses unprivileged users altogether */
bool host_watchdog_uses_pmu(void);

/* Find up to @room processes that we can see to have perf events open. */
size_t host_perf_users(pid_t *pids, size_t room);

#endif /* TOOLS_UTIL_H */
