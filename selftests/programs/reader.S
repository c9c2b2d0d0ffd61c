/* SPDX-License-Identifier: GPL-2.0 */
/* Read one byte a round from standard input, so that a test decides when the call returns. */
#include "workload.inc"

	variable byte, 0

	program
	repeat	round
	sys	__NR_read, 0, byte, 1
	mark	returned
	expect	RESULT, 1
	next	round
	finish	main
