/* SPDX-License-Identifier: GPL-2.0 */
/* A system call after each long stretch of additions. */
#include "workload.inc"

	.set	stretch, 200

	program
	set	VAR_A, 0
	repeat	round
	.rept	stretch
	add_value VAR_A, 1
	.endr
	sys	__NR_getppid
	next	round
	finish	main
