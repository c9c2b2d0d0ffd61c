/* SPDX-License-Identifier: GPL-2.0 */
/* System calls that succeed, fail, yield the CPU and do not exist. */
#include "workload.inc"

#define NO_SUCH_CALL	4000

	program
	repeat	round
	sys	__NR_getuid
	sys	__NR_close, -1
	expect_error EBADF
	sys	__NR_sched_yield
	sys	NO_SUCH_CALL
	expect_error ENOSYS
	next	round
	finish	main
