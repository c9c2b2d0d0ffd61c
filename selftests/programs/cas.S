/* SPDX-License-Identifier: GPL-2.0 */
/* Increments by weak compare-and-swap, whose retry path is not the sequence's own loop. */
#include "workload.inc"

	variable sum, 0

	program
	repeat	round
	load	VAR_A, sum
	copy	VAR_B, VAR_A
	add_value VAR_B, 1
	weak_compare_and_swap sum, round
	next	round
	load	VAR_A, sum
	expect_same VAR_A, ROUNDS
	finish	main
