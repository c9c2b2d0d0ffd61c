/* SPDX-License-Identifier: GPL-2.0 */
/* System calls by scv, of POWER9 and later: plain, failing, and restarted. */
#include "../workload.inc"

	.machine power9

	variable no_time, 0, 0
	variable only_sigurg, (1<<(SIGURG-1)), 0

	.purgem	enter_kernel
.macro enter_kernel number
	op	li 0, \number
	op	scv 0
.endm

	program
	remember_pid
	sys	__NR_rt_sigprocmask, SIG_BLOCK, only_sigurg, 0, SIGSET_SIZE
	repeat	round
	sys	__NR_close, -1
	expect	RESULT, -EBADF
	raise	SIGURG
	sys	__NR_ppoll, 0, 0, no_time, no_signals, SIGSET_SIZE
	expect	RESULT, 0
	next	round
	finish	main
