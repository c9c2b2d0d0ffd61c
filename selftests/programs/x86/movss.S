/* SPDX-License-Identifier: GPL-2.0 */
/* A load of SS holds back the step trap until the next instruction has run too. */
#include "../workload.inc"

	program
	op	mov %ss, %edx
	repeat	round
	op	mov %edx, %ss
	add_value VAR_A, 1
	add_value VAR_B, 1
	next	round
	finish	main
