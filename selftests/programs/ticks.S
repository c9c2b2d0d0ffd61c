/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loop under timer signals, which land anywhere. It writes their number to standard output as
 * one word: each adds tick_cost instructions.
 */
#include "workload.inc"

	variable ticks, 0
	variable soon, 0, 0, 0, 1000
	variable only_sigalrm, (1<<(SIGALRM-1)), 0

	handler	tick
	expect_untraced_frame
	load	VAR_A, ticks
	add_value VAR_A, 1
	store	VAR_A, ticks
	sys	__NR_setitimer, ITIMER_REAL, later, 0
	return_from_signal
	end_handler tick

	/* Long enough that a slow machine does more than take signals. */
	variable later, 0, 0, 0, 5000

	program
	install	SIGALRM, tick
	sys	__NR_setitimer, ITIMER_REAL, soon, 0
	repeat	round
	add_value VAR_A, 1
	next	round
	sys	__NR_rt_sigprocmask, SIG_BLOCK, only_sigalrm, 0, SIGSET_SIZE
	sys	__NR_write, 1, ticks, WORD_SIZE
	finish	main
