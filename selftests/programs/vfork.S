/* SPDX-License-Identifier: GPL-2.0 */
/* A child that borrows its parent's memory, with a loop of its own. */
#include "workload.inc"

	program
	spawn	(CLONE_VM|CLONE_VFORK|SIGCHLD)
	repeat	round
	add_value VAR_A, 1
	next	round
	join_process
	finish	main

	child_begins
	repeat	child_round
	add_value VAR_A, 1
	add_value VAR_B, 1
	next	child_round
	finish	child
