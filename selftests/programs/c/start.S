/* SPDX-License-Identifier: GPL-2.0 */
/* The "compiled" workload: work.c with no C library, so that every register repeats. */
#include "../workload.inc"

	program
	copy	ARG0, ROUNDS
	call_c	work
	expect	RESULT, 0
	sys	__NR_exit, 0
