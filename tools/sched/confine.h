/* SPDX-License-Identifier: MIT */
/* Where a program meets the edge of its private world. */
#ifndef SCHED_CONFINE_H
#define SCHED_CONFINE_H

#include "sandbox.h"
#include "services.h"

#define NO_ARGUMENT	(-1)

/* confine.c. The rules are caught only in a private world. */
extern const struct rule sched_confine_rules[];
/* End the run if the program may have been refused a write for want of room. */
void sched_confine_check_room(struct detpmu_sched *sched);

/* End the run: the program @does @what, and --share @share would let it. */
void sched_confine(struct detpmu_sched *sched, const char *does, const char *what,
		   const char *share);

/* As sched_perform(), for a call that changes files. It fails only as it would on the real ones. */
long sched_change_files(struct thread *thread, struct call *call);
/* Likewise, after @call has failed to make a file at @path. */
void sched_refused_entry(struct thread *thread, struct call *call, const char *path);

/* paths.c: the canonical path of @name in the thread's world. With @follow, of what it links to. */
int sched_resolve(struct thread *thread, int at, const char *name, bool follow,
		  char path[PATH_MAX]);
/* The path that one of the links in /proc/PID, such as "cwd" or "fd/3", stands for. */
int sched_link_target(pid_t pid, const char *link, char path[PATH_MAX]);
/* Cut off the last part of the absolute @path. */
void path_go_up(char *path);

/*
 * reopen.c: run @change, which takes the directory or file @from to @to, or with no @to
 * removes it. What the thread's process has open in there goes with it. Returns an errno value.
 */
int sched_reopen_around(struct thread *thread, const char *from, const char *to, bool files_too,
			int (*change)(struct thread *thread, const char *from, const char *to));

#endif /* SCHED_CONFINE_H */
