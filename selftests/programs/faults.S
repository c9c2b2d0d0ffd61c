/* SPDX-License-Identifier: GPL-2.0 */
/* Twenty page faults a round: sixteen pages are read, and four of them then written. */
#include "workload.inc"

#define PAGES	16

	buffer	pages, (PAGES*LARGEST_PAGE)

	program
	repeat	round
	sys	__NR_mmap, pages, (PAGES*LARGEST_PAGE), (PROT_READ|PROT_WRITE), \
		(MAP_PRIVATE|MAP_ANONYMOUS|MAP_FIXED), -1, 0
	.set	page, 0
	.rept	PAGES
	load	VAR_A, (pages+page*LARGEST_PAGE)
	expect	VAR_A, 0
	.if	page % 4 == 0
	store	LEFT, (pages+page*LARGEST_PAGE)
	.endif
	.set	page, page + 1
	.endr
	next	round
	finish	main
