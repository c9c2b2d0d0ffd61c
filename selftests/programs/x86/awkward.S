/* SPDX-License-Identifier: GPL-2.0 */
/* A stretch that is dear to step, and then the places where a breakpoint could go wrong. */
#include "../workload.inc"

	buffer	bytes, 4096

	program
	op	mov %ss, %ebp
	repeat	round
	.rept	150
	load_argument VAR_A, 0
	.endr
	set	%rdi, bytes
	set	%rcx, 4096
	mark	awkward
	op	rep stosb
	op	mov %ebp, %ss
	load_argument VAR_A, 0
	sys	__NR_getuid
	next	round
	finish	main
never:
	ud2
