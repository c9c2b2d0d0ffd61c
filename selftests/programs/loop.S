/* SPDX-License-Identifier: GPL-2.0 */
/* A tight loop whose registers at any position follow from arithmetic: see lib/loop.c. */
#include "workload.inc"

	program
	set	VAR_A, 0
	set	VAR_B, 0
	set	VAR_C, 0
	repeat	round
	add_value VAR_A, 1
	mark	phase1
	add_value VAR_B, 3
	mark	phase2
	jump	phase3
	word	0		/* so that the jump goes somewhere */
	mark	phase3
	add_register VAR_C, VAR_A
	mark	phase4
	next	round
	finish	main
