/* SPDX-License-Identifier: GPL-2.0 */
/* Two threads increment one word. On PowerPC the counts hold only if they run one at a time. */
#include "workload.inc"

	variable sum, 0

	program
	spawn	THREAD_FLAGS
	repeat	round
	atomic_increment sum
	next	round
	mark	joining
	join_thread
	load	VAR_A, sum
	add_register ROUNDS, ROUNDS
	expect_same VAR_A, ROUNDS
	finish	main

	child_begins
	repeat	child_round
	atomic_increment sum
	next	child_round
	finish	child
