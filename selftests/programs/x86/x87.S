/* SPDX-License-Identifier: GPL-2.0 */
/* x87 instructions, which some processors overcount. */
#include "../workload.inc"

	variable result, 0

	program
	repeat	round
	op	fninit
	op	fld1
	op	fldpi
	op	fmulp
	op	fsqrt
	op	fwait
	op	fistpq result
	op	fnclex
	next	round
	load	VAR_A, result
	expect	VAR_A, 2
	finish	main
