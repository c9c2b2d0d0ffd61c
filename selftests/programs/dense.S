/* SPDX-License-Identifier: GPL-2.0 */
/* Hardly anything but conditional branches: no code ticks faster on the branch clock. */
#include "workload.inc"

	program
	repeat	round
	.rept	200
	branch_unless_done 1f
1:
	.endr
	next	round
	finish	main
