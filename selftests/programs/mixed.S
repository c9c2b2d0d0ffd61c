/* SPDX-License-Identifier: GPL-2.0 */
/* A loop with a different number of each kind of event: see mixed_count() in lib/counting.h. */
#include "workload.inc"

	variable one, 1
	variable sink, 0

	program
	repeat	round
	load	VAR_A, one
	load	VAR_B, one
	load	VAR_C, one
	store	VAR_C, sink
	branch_if_zero VAR_A, fail
	.rept	3
	jump	1f
	word	0		/* so that the jump goes somewhere */
1:
	.endr
	next	round
	finish	main
