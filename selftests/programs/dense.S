/* SPDX-License-Identifier: GPL-2.0 */
/* Hardly anything but conditional branches: no code ticks faster on the branch clock. */
#include "workload.inc"

	program
	repeat	round
	count_down LEFT
	.rept	200
	branch_unless_done 1f
1:
	.endr
	branch_unless_done round
	.set	per_round, tally - round_at
	.set	tally, round_at
	finish	main
