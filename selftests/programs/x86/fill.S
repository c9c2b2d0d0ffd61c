/* SPDX-License-Identifier: GPL-2.0 */
/* One REP store of ROUNDS bytes, from none to 16 MiB, into untouched memory. */
#include "../workload.inc"

	buffer	untouched, 0x1000000

	program
	set	%rdi, untouched
	copy	%rcx, ROUNDS
	set	%rax, 0x5a
	mark	before
	op	rep stosb
	mark	after
	add_value VAR_A, 1
	add_value VAR_A, 1
	mark	later
	expect	%rcx, 0
	finish	main
