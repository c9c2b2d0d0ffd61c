/* SPDX-License-Identifier: GPL-2.0 */
/* Long runs of the simplest instruction: no code ticks faster on the instruction clock. */
#include "workload.inc"

	program
	repeat	round
	.rept	400
	op	nop
	.endr
	next	round
	finish	main
