/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that attaches and arms itself, and whose handler writes the registers that it
 * interrupted to standard output. Standard input holds a struct script: see kernel/self.c.
 */
#include "workload.inc"

#define SCRIPT_SIZE	128
#define SESSION_FD	(script+0)
#define THREAD_FD	(script+4)
#define ATTACH_REQUEST	(script+8)
#define ARM_REQUEST	(script+12)
#define ATTACH		(script+16)
#define ARM		(script+24)

	buffer	script, SCRIPT_SIZE
	variable seen, 0, 0, 0

	handler	report
	store	VAR_A, seen
	store	VAR_B, (seen+WORD_SIZE)
	store	LEFT, (seen+2*WORD_SIZE)
	sys	__NR_write, 1, seen, (3*WORD_SIZE)
	return_from_signal
	end_handler report

	program
	install	SIGUSR1, report
	sys	__NR_read, 0, script, SCRIPT_SIZE
	load_int ARG0, SESSION_FD
	load_int ARG1, ATTACH_REQUEST
	sys	__NR_ioctl, , , ATTACH
	mark	attached
	expect	RESULT, 0
	load_int ARG0, THREAD_FD
	load_int ARG1, ARM_REQUEST
	sys	__NR_ioctl, , , ARM
	mark	armed
	expect	RESULT, 0
	set	VAR_A, 0
	set	VAR_B, 0
	repeat	round
	add_value VAR_A, 1
	add_value VAR_B, 1
	next	round
	finish	main
