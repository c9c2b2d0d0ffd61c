/* SPDX-License-Identifier: GPL-2.0 */
/* System calls that the kernel restarts, with and without a handler, at the same point each run. */
#include "workload.inc"

#define LEASED	9

	variable no_time, 0, 0
	variable only_sigurg, (1<<(SIGURG-1)), 0

	.data
/* A tmpfs everywhere. Other file systems may lack O_TMPFILE or leases. */
directory:
	.asciz	"/dev/shm"
leased_path:
	.asciz	"/proc/self/fd/9"

	handler	give_up_lease, SA_RESTART
	sys	__NR_fcntl, LEASED, F_SETLEASE, F_UNLCK
	add_value VAR_A, 1
	store	VAR_A, restarts
	return_from_signal
	end_handler give_up_lease

	variable restarts, 0

	program
	remember_pid
	install	SIGIO, give_up_lease
	sys	__NR_rt_sigprocmask, SIG_BLOCK, only_sigurg, 0, SIGSET_SIZE
	sys	__NR_open, directory, (O_TMPFILE|O_RDWR), 0600
	copy	ARG0, RESULT
	sys	__NR_dup2, , LEASED
	expect	RESULT, LEASED
	repeat	round

	/* This open signals the lease's holder and waits for it, so it interrupts itself. */
	sys	__NR_fcntl, LEASED, F_SETLEASE, F_WRLCK
	sys	__NR_open, leased_path, O_RDONLY
	charge	give_up_lease_cost
	copy	ARG0, RESULT
	sys	__NR_close
	expect	RESULT, 0
	load	VAR_A, restarts

	/* ppoll unblocks a pending signal, which turns out to be ignored. */
	raise	SIGURG
	sys	__NR_ppoll, 0, 0, no_time, no_signals, SIGSET_SIZE
	expect	RESULT, 0

	next	round
	expect_same VAR_A, ROUNDS
	finish	main
