/* SPDX-License-Identifier: GPL-2.0 */
/* Two forks with no branch between them. */
#include "workload.inc"

	program
	sys	__NR_clone, SIGCHLD, 0, 0, 0, 0
	sys	__NR_clone, SIGCHLD, 0, 0, 0, 0
	finish	main
