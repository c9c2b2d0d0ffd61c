/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions that raise no trace of their own. */
#include "../workload.inc"

	.machine power7

	program
	repeat	round
	op	mfpvr VAR_A			/* privileged: the kernel always emulates it */
	op	mfpvr VAR_B
	expect_same VAR_A, VAR_B
	op	popcntb VAR_C, LEFT		/* a G4 lacks these two, so there it does too */
	op	isel VAR_C, VAR_A, LEFT, 2
	expect_same VAR_C, VAR_A
	op	isync				/* a 7400 does not trace this */
	next	round
	finish	main
