/* SPDX-License-Identifier: GPL-2.0 */
/* One far return after a long loop. A PMU cannot tell it from the end of an interrupt. */
#include "../workload.inc"

	program
	repeat	round
	next	round
	op	mov %cs, %eax
	op	push %rax
	op	lea 1f(%rip), %rax
	op	push %rax
	op	lretq
1:	finish	main
