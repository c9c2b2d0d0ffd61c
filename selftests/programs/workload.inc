/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every workload includes. A workload is run as "NAME ROUNDS", checks its own results and
 * exits with 0, or with 1 if a check fails.
 *
 * The assembler does the arithmetic. Every instruction goes through "op", which adds one to a
 * tally, and "publish main" leaves two symbols such that the thread executes
 *
 *	main_fixed + ROUNDS * main_per_round
 *
 * instructions. ARCH/macros.inc supplies the few operations that portable workloads are made of.
 */
#define __ASSEMBLY__
#include <asm/errno.h>
#include <asm/mman.h>
#include <asm/unistd.h>
#include <linux/sched.h>

/* The headers that define these are not fit for assembly. */
#define MAP_PRIVATE	2
#define SIGTRAP		5
#define SIGUSR1		10
#define SIGSEGV		11
#define SIGUSR2		12
#define SIGALRM		14
#define SIGCHLD		17
#define SIGURG		23
#define SIGIO		29
#define SIG_BLOCK	0
#define SA_SIGINFO	0x00000004
#define SA_RESTORER	0x04000000
#define SA_RESTART	0x10000000
#define SA_NODEFER	0x40000000
#define O_RDONLY	0
#define O_RDWR		2
#define O_TMPFILE	(020000000 | O_DIRECTORY)
#define F_SETLEASE	1024
#define F_WRLCK		1
#define F_UNLCK		2
#define FUTEX_WAIT	0
#define ITIMER_REAL	0

#define LARGEST_PAGE	0x10000
#define SIGSET_SIZE	8
#define THREAD_FLAGS	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | \
			 CLONE_CHILD_CLEARTID)

	.set	tally, 0
	.set	per_round, 0

/* Account for instructions that run at this point but are written elsewhere. */
.macro charge count
	.set	tally, tally + \count
.endm

.macro op instruction:vararg
	\instruction
	charge	1
.endm

#if defined(__x86_64__)
#include "x86/macros.inc"
#elif defined(__powerpc__)
#include "powerpc/macros.inc"
#else
#error "no workloads for this architecture"
#endif

/* A label, and in NAME_at the position at which the main thread first gets there. */
.macro mark name
\name:
	.set	\name\()_at, tally
.endm

.macro publish thread
	.set	\thread\()_fixed, tally
	.set	\thread\()_per_round, per_round
	.set	tally, 0
	.set	per_round, 0
.endm

.macro program
	.text
	.globl	_start
_start:
	parse_rounds
.endm

/* "repeat NAME" ... "next NAME" runs ROUNDS times, at least once. */
.macro repeat name
	copy	LEFT, ROUNDS
	mark	\name
.endm

.macro next name
	count_down LEFT
	mark	\name\()_branch
	branch_unless_done \name
	.set	per_round, per_round + tally - \name\()_at
	.set	tally, \name\()_at
.endm

/* A system call. An argument that is left out keeps what its register holds. */
.macro sys number, a0, a1, a2, a3, a4, a5
	.ifnb \a0
	set	ARG0, \a0
	.endif
	.ifnb \a1
	set	ARG1, \a1
	.endif
	.ifnb \a2
	set	ARG2, \a2
	.endif
	.ifnb \a3
	set	ARG3, \a3
	.endif
	.ifnb \a4
	set	ARG4, \a4
	.endif
	.ifnb \a5
	set	ARG5, \a5
	.endif
	enter_kernel \number
.endm

.macro finish thread
	sys	__NR_exit, 0
	publish	\thread
.endm

/* Signal handlers come before "program". NAME_cost is what one delivery executes. */
.macro handler name, flags=0
	.data
	.balign	8
\name\()_action:
	word	\name, (SA_SIGINFO|SA_RESTORER|\flags), fail, 0, 0
	.text
\name:
	charge	HANDLER_ENTRY_COST
.endm

.macro end_handler name
	.set	\name\()_cost, tally
	.set	tally, 0
.endm

.macro install signal, name
	sys	__NR_rt_sigaction, \signal, \name\()_action, 0, SIGSET_SIZE
	expect	RESULT, 0
.endm

/* Send a signal to the process whose id is in VAR_C. */
.macro raise signal
	copy	ARG0, VAR_C
	sys	__NR_kill, , \signal
.endm

.macro remember_pid
	sys	__NR_getpid
	copy	VAR_C, RESULT
.endm

/* Clone, and go on at "child" in the child. The word "alive" is cleared when a thread ends. */
.macro spawn flags
	sys	__NR_clone, \flags, 0, 0, alive, alive
	mark	cloned
	branch_if_zero RESULT, child
	.set	child_entry_cost, tally - cloned_at
.endm

.macro child_begins
child:
	charge	child_entry_cost
.endm

/* One call, whether or not the thread has ended yet. */
.macro join_thread
	sys	__NR_futex, alive, FUTEX_WAIT, -1, 0
.endm

.macro join_process
	sys	__NR_wait4, -1, status, 0, 0
	load_int VAR_B, status
	expect	VAR_B, 0
.endm

.macro variable name, values:vararg
	.pushsection .data
	.balign	8
\name:
	word	\values
	.popsection
.endm

.macro buffer name, size
	.pushsection .bss
	.balign	LARGEST_PAGE
\name:
	.skip	\size
	.popsection
.endm

	variable alive, -1
	variable status, -1
	variable no_signals, 0, 0

	.section .note.GNU-stack, "", @progbits
	.text
fail:
	sys	__NR_exit_group, 1
	.set	tally, 0
