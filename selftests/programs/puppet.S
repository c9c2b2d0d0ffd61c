/* SPDX-License-Identifier: GPL-2.0 */
/* One system call a round, for a controller to rewrite, and code for it to send a thread to. */
#include "workload.inc"

#define NOT_MAPPED	8

	buffer	scratch, LARGEST_PAGE
	variable delivered, 0

	handler	count
	load	VAR_A, delivered
	add_value VAR_A, 1
	store	VAR_A, delivered
	return_from_signal
	end_handler count

	handler	leave
	sys	__NR_exit_group, 0
	end_handler leave

	program
	repeat	round
	sys	__NR_getppid
	mark	returned
	next	round
	finish	main

	mark	faulty
	load	VAR_B, NOT_MAPPED
	mark	past_fault
	jump	round

	/* The second of these raises no step trap of its own. */
	mark	before_untraced
#ifdef __powerpc__
	op	nop
	op	isync
#else
	op	mov %ss, %edx
	op	mov %edx, %ss
#endif
	jump	returned
