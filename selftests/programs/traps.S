/* SPDX-License-Identifier: GPL-2.0 */
/* A store that faults until its handler mends it, and a breakpoint whose handler never returns. */
#include "workload.inc"

	buffer	guarded, LARGEST_PAGE

	handler	mend
	sys	__NR_mprotect, guarded, LARGEST_PAGE, (PROT_READ|PROT_WRITE)
	return_from_signal
	end_handler mend

	handler	escape, SA_NODEFER
	unwind_stack
	jump	escaped
	end_handler escape

	program
	install	SIGSEGV, mend
	install	SIGTRAP, escape
	repeat	round
	sys	__NR_mprotect, guarded, LARGEST_PAGE, PROT_NONE
	charge	mend_cost
	store	LEFT, guarded
	breakpoint
	charge	escape_cost
	word	0		/* not reached */
escaped:
	next	round
	finish	main
