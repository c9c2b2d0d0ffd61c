/* SPDX-License-Identifier: GPL-2.0 */
/* Sleeps of 2 ms. Stopping and continuing the process restarts one through restart_syscall. */
#include "workload.inc"

	variable duration, 0, 2000000

	program
	repeat	round
	sys	__NR_nanosleep, duration, 0
	expect	RESULT, 0
	next	round
	finish	main
