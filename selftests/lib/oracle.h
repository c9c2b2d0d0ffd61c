/* SPDX-License-Identifier: GPL-2.0 */
/* The positions of a program's first thread, found by ptrace stepping and without detpmu. */
#ifndef SELFTESTS_ORACLE_H
#define SELFTESTS_ORACLE_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct moment {
	struct detpmu_regs regs;
	uint64_t other_pc;	/* after EINTR, @regs is the handler's start and this the return */
	uint64_t moved_to;	/* if inside an indivisible sequence, its end; otherwise zero */
	bool after_call;	/* a system call has run, and may have spoiled volatile registers */
};

struct trace {
	struct moment *at;	/* positions 0 to @count - 1 */
	uint64_t count;		/* up to and including the exit, or an exec */
	int status;		/* as from wait(2); zero after an exec */
	pid_t pid;
};

/* Runs with no environment and no address randomisation. A failure ends the process. */
void oracle_trace(struct trace *trace, char *const argv[]);
void oracle_free(struct trace *trace);

/*
 * The first register that is not as at @position, or -1. A register may hold @pid where the
 * traced run had its own.
 */
int oracle_mismatch(const struct trace *trace, uint64_t position, const struct detpmu_regs *regs,
		    pid_t pid);

#endif /* SELFTESTS_ORACLE_H */
