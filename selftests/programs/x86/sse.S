/* SPDX-License-Identifier: GPL-2.0 */
/* Floating point as compilers do it, and the one x87 instruction that printf() adds. */
#include "../workload.inc"

	variable control, 0

	program
	repeat	round
	op	cvtsi2sd %rsp, %xmm0
	op	sqrtsd %xmm0, %xmm1
	op	divsd %xmm1, %xmm0
	op	fnstcw control
	next	round
	finish	main
