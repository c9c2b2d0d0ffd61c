/* SPDX-License-Identifier: GPL-2.0 */
/* POWER10's eight-byte instructions, each of which counts once. */
#include "../workload.inc"

	.machine power10

	variable cell, 0

	program
	set	VAR_C, cell
	jump	aligned
	/* The assembler would pad, uncounted, an instruction that crossed a 64-byte line. */
	.balign	64
aligned:
	repeat	round
	op	paddi VAR_A, VAR_A, 0x123456, 0
	op	pstd VAR_A, 0(VAR_C), 0
	op	pld VAR_B, 0(VAR_C), 0
	op	pnop
	expect_same VAR_A, VAR_B
	next	round
	finish	main
