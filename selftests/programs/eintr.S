/* SPDX-License-Identifier: GPL-2.0 */
/* A system call that a handler ends with EINTR. */
#include "workload.inc"

	variable only_sigusr1, (1<<(SIGUSR1-1)), 0

	handler	wake
	add_value VAR_A, 1
	return_from_signal
	end_handler wake

	program
	remember_pid
	install	SIGUSR1, wake
	sys	__NR_rt_sigprocmask, SIG_BLOCK, only_sigusr1, 0, SIGSET_SIZE
	repeat	round
	raise	SIGUSR1
	sys	__NR_rt_sigsuspend, no_signals, SIGSET_SIZE
	charge	wake_cost
	expect_error EINTR
	next	round
	finish	main
