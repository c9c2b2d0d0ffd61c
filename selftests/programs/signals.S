/* SPDX-License-Identifier: GPL-2.0 */
/* A signal handler that takes another signal. */
#include "workload.inc"

	variable delivered, 0

	handler	inner
	load	VAR_A, delivered
	add_value VAR_A, 1
	store	VAR_A, delivered
	return_from_signal
	end_handler inner

	handler	outer
	raise	SIGUSR2
	charge	inner_cost
	return_from_signal
	end_handler outer

	program
	remember_pid
	install	SIGUSR1, outer
	install	SIGUSR2, inner
	repeat	round
	raise	SIGUSR1
	charge	outer_cost
	next	round
	load	VAR_A, delivered
	expect_same VAR_A, ROUNDS
	finish	main
