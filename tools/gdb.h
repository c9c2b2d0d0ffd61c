/* SPDX-License-Identifier: GPL-2.0 */
/* Giving a stopped program to gdb, and ending it afterwards. */
#ifndef GDB_H
#define GDB_H

#include <sys/types.h>

/* Die unless gdb is in PATH. */
void gdb_require(void);

/* Process @pid is to be killed when gdb ends. */
void gdb_adopt(pid_t pid);

/* Attach gdb to @pid with its thread @tid selected. Returns gdb's exit status. */
int gdb_run(pid_t pid, pid_t tid);

#endif /* GDB_H */
