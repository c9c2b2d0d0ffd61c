/* SPDX-License-Identifier: GPL-2.0 */
/* Atomic increments. The count assumes that none is retried. */
#include "workload.inc"

	variable sum, 0

	program
	repeat	round
	atomic_increment sum
	next	round
	load	VAR_A, sum
	expect_same VAR_A, ROUNDS
	finish	main
