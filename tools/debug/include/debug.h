/* SPDX-License-Identifier: GPL-2.0 */
/* Showing a deadlock or a divergence, and handing a program to gdb. */
#ifndef TOOLS_DEBUG_H
#define TOOLS_DEBUG_H

#include <detpmu-sched.h>
#include <sys/types.h>

/* deadlock.c: what each thread of a deadlocked run waits for, and where. */

/* Before the run is closed: add that to the report, as lines or as the array "waiting". */
void deadlock_text(const struct detpmu_sched *sched);
void deadlock_json(const struct detpmu_sched *sched);

/* divergence.c: where a replay first left its recording. */

/* Keep the stack of @thread, unless one has been kept. It fits config.astray. */
void divergence_note(void *data, struct detpmu_sched *sched, uint32_t thread);
void divergence_forget(void);
/* Add it to the report, as lines or as "thread" and "stack". */
void divergence_text(void);
void divergence_json(void);

/* gdb.c: giving a stopped program to gdb, and ending it afterwards. */

/* Die unless gdb is in PATH. */
void gdb_require(void);

/* Process @pid is to be killed when gdb ends. */
void gdb_adopt(pid_t pid);

/* It keeps @fds, up to a -1, if there are any. Returns its id, or says why not and returns -1. */
pid_t gdb_start(const char *const *argv, const int *fds);
/* Returns its exit status. Ctrl-C is gdb's, and any other request to end ends gdb too. */
int gdb_await(pid_t gdb, int signal_fd);

/* Attach gdb to @pid, and select @tid. Returns gdb's exit status. */
int gdb_run(pid_t pid, pid_t tid);

#endif /* TOOLS_DEBUG_H */
