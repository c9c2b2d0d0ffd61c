/* SPDX-License-Identifier: GPL-2.0 */
/* Look for the trace flag wherever a program can see it, in a child too, and fail if it shows. */
#include "workload.inc"

	handler	look
	expect_untraced_frame
	expect_untraced
	return_from_signal
	end_handler look

	program
	remember_pid
	install	SIGUSR1, look
	repeat	round
	expect_untraced
	sys	__NR_getuid
	expect_untraced_call
	raise	SIGUSR1
	charge	look_cost
	expect_untraced_call
	expect_untraced
	next	round
	spawn	SIGCHLD
	expect_untraced_call
	join_process
	finish	main

	child_begins
	expect_untraced_call
	expect_untraced
	remember_pid
	raise	SIGUSR1
	charge	look_cost
	finish	child
