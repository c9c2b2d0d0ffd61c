/* SPDX-License-Identifier: GPL-2.0 */
/* Accesses to memory that follow an instruction with no step trap of its own. */
#include "workload.inc"

	variable sum, 0

	program
#ifdef __x86_64__
	op	mov %ss, %edx
#endif
	repeat	round
	sys	__NR_getuid
	load_argument VAR_A, 0
#ifdef __x86_64__
	op	mov %edx, %ss
#else
	op	isync
	op	isync
#endif
	load_argument VAR_B, 0
	atomic_increment sum
	load_argument VAR_C, 0
	next	round
	finish	main
