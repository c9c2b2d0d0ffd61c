/* SPDX-License-Identifier: GPL-2.0 */
/* Every kind of REP string instruction: long, empty, backwards, ended early, back to back. */
#include "../workload.inc"

#define LENGTH	40

	buffer	source, LARGEST_PAGE
	buffer	destination, LARGEST_PAGE

.macro operands length
	set	%rsi, source
	set	%rdi, destination
	set	%rcx, \length
.endm

	program
	repeat	round
	set	%rax, 0
	operands LENGTH
	op	rep stosq
	op	rep stosb
	operands LENGTH
	op	rep movsb
	operands 1
	op	rep movsw
	operands LENGTH
	op	repe cmpsb
	expect	%rcx, 0
	operands LENGTH
	op	repne scasb
	expect	%rcx, (LENGTH-1)
	operands LENGTH
	op	addr32 rep lodsl
	operands LENGTH
	add_value %rdi, LENGTH
	op	std
	op	rep stosb
	op	cld

	/* These have the prefix, or stay at one address, and yet are no string instructions. */
	op	pause
	set	%rcx, 3
1:	op	loop 1b
	charge	2
	next	round
	finish	main
