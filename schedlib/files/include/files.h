/* SPDX-License-Identifier: MIT */
/* What the program is told of its files, and where it meets the edge of its private world. */
#ifndef SCHED_FILES_H
#define SCHED_FILES_H

#include <limits.h>

#include "core.h"

/* Each ends with a row that has no name. The second's are caught only in a private world. */
extern const struct rule sched_file_rules[], sched_confine_rules[], sched_tracker_rules[];

/* Before the launch, which gives a replay its recording's files; and at the first exec. */
void sched_files_open(struct detpmu_sched *sched);
void sched_files_start(struct thread *thread);
/* After the last turn. Returns what of the files may have made a replay diverge, or NULL. */
const char *sched_files_end(struct detpmu_sched *sched);
/* Takes NULL. */
void sched_files_close(struct pinned *pinned);

/* Before the handler of any call. False if it names a file that the outside has yet to make. */
bool sched_note_lookups(struct thread *thread, const struct call *call);

/* If the call is on a standard descriptor and must hide what that really is, do it. */
bool sched_stdio_ioctl(struct thread *thread, struct call *call, const struct detpmu_file *file);
bool sched_stdio_fcntl(struct thread *thread, struct call *call);

/* End the run: the program @does @what, and --share @share would let it. */
void sched_confine(struct detpmu_sched *sched, const char *does, const char *what,
		   const char *share);
/* Likewise, if it may have been refused a write for want of room. */
void sched_confine_check_room(struct detpmu_sched *sched);
/* @call has failed to make a file at @path: see that it fails only as it would on the real ones. */
void sched_refused_entry(struct thread *thread, struct call *call, const char *path);

/* The canonical path of @name in the thread's world. With @follow, of what it links to. */
int sched_resolve(struct thread *thread, int at, const char *name, bool follow,
		  char path[PATH_MAX]);

#endif /* SCHED_FILES_H */
