/* SPDX-License-Identifier: GPL-2.0 */
/* A second thread, with a loop of its own. */
#include "workload.inc"

	program
	spawn	THREAD_FLAGS
	repeat	round
	add_value VAR_A, 1
	next	round
	join_thread
	finish	main

	child_begins
	repeat	child_round
	add_value VAR_A, 1
	add_value VAR_B, 1
	next	child_round
	finish	child
