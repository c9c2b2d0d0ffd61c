/* SPDX-License-Identifier: GPL-2.0 */
/* exec ROUNDS PROGRAM ARGUMENT...: a loop, an exec that fails, and then one of PROGRAM. */
#include "workload.inc"

	variable empty_path, 0

	program
	repeat	round
	add_value VAR_A, 1
	next	round
	sys	__NR_execve, empty_path, 0, 0
	expect_error ENOENT
	load_argument ARG0, 2
	copy	ARG1, STACK
	add_value ARG1, (3*WORD_SIZE)
	sys	__NR_execve, , , 0
	publish	main
	jump	fail
