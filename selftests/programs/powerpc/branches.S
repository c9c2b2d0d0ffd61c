/* SPDX-License-Identifier: GPL-2.0 */
/* The branches that a G4 can fold out of its count. */
#include "../workload.inc"

	.text
leaf:
	op	blr
	.set	tally, 0

	program
	repeat	round
	op	b 1f
1:	op	b 2f
2:	op	bl leaf
	charge	1
	set	VAR_A, leaf
	op	mtctr VAR_A
	op	bctrl
	charge	1
	expect_same VAR_A, VAR_A
	op	li VAR_B, 3
	op	mtctr VAR_B
3:	op	bdnz 3b
	charge	2
	next	round
	finish	main
