/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every form of instruction that the module may do in software, and neighbours of those that it
 * must not, on changing values. Only ptrace knows the count: the branches depend on the data.
 */
#include "../workload.inc"

/* New values in r4 and r5, of both signs and in all of the register. r6 is sometimes r4. */
.macro stir
	mullw	VAR_B, VAR_B, VAR_C
	rotlwi	6, VAR_B, 13
	add	VAR_B, VAR_B, 6
	mulli	4, VAR_B, 0x3fed
	mulli	5, 4, -0x61c9
	andi.	6, VAR_B, 0x100
	add	6, 6, 4
.endm

/* Into a register that an interrupt reloads, and into one that it may not. */
.macro both name, operands:vararg
	\name	7, \operands
	\name	22, \operands
.endm

/* Plain, updating, indexed, and both; then not aligned. A store is shown in r12. */
.macro accesses name
	set	24, (cells+16)
	li	8, -8
	\name	5, 8(24)
	\name\()u 22, 8(24)
	\name\()x 4, 24, 8
	\name\()ux 7, 24, 8
	\name\()x 7, 0, 24
	li	8, 3
	\name\()x 6, 24, 8
	.irp	offset, 0, 4, 8, 12
	lwz	12, \offset(24)
	.endr
.endm

	variable cells, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
	buffer	fresh, (16*LARGEST_PAGE)

	.text
leaf:
	addi	9, 9, 1
	beqlr	1
	addi	9, 9, 1
	blr

	program
	set	VAR_B, 0x1e3779b9
	set	VAR_C, 0x2545f491
	repeat	round
	.irp	name, add, addc, adde, subf, subfc, subfe, mullw, and, andc, or, orc, xor, nor, \
		nand, eqv, slw, srw, sraw
	stir
	both	\name, 4, 5
	both	\name\()., 4, 6
	.endr
	.irp	name, addo, addco., subfo., mullwo
	stir
	both	\name, 4, 5
	.endr
	li	8, 0
	mtxer	8
	.irp	name, neg, addze, addme, subfze, subfme, extsb, extsh, cntlzw
	stir
	addic	8, 4, -1
	both	\name, 4
	both	\name\()., 5
	.endr
	.irp	name, addi, addis, addic, addic., subfic, mulli
	stir
	both	\name, 4, -0x1234
	both	\name, 0, 0x7fff
	.endr
	.irp	name, ori, oris, xori, xoris, andi., andis.
	both	\name, 5, 0x8001
	.endr
	.irp	name, rlwinm, rlwinm., rlwimi, rlwimi.
	stir
	both	\name, 4, 7, 3, 25
	both	\name, 5, 19, 28, 4
	.endr
	both	rlwnm, 4, 5, 0, 31
	both	srawi, 4, 5
	both	srawi., 5, 0
#ifdef __powerpc64__
	.irp	name, rldicl, rldicr., rldic, rldimi
	stir
	both	\name, 4, 37, 11
	both	\name, 5, 3, 45
	.endr
	.irp	name, sld, srd., srad, mulld
	both	\name, 4, 5
	.endr
	both	sradi, 5, 35
	both	extsw., 4
	cmpd	2, 4, 5
	cmpld	3, 4, 5
	cmpdi	4, 5, -1
	cmpldi	5, 5, 0x8000
	stir
	accesses std
	accesses ld
	lwa	7, 4(24)
	lwa	22, 8(24)
#endif
	nop
	.irp	name, stw, lwz, stb, lbz, sth, lhz, lha
	stir
	accesses \name
	.endr

	/* What faults must not update its base. */
	set	24, fresh
	clrlwi	8, LEFT, 28
	slwi	8, 8, 16
	add	24, 24, 8
	lwzu	7, 4(24)
	stwu	24, 4(24)
	lwz	7, 0(24)

	stir
	addo	7, 4, 4		/* compares copy the summary overflow */
	cmpw	1, 4, 6
	cmplw	5, 4, 5
	cmpwi	6, 5, -1
	cmplwi	7, 4, 0x8000
	crxor	9, 6, 20
	mcrf	3, 5
	mfcr	10
	.irp	bit, 0, 1, 2, 3, 4, 5, 6, 20, 21, 24, 29
	bt	\bit, 1f
	addi	9, 9, 1
1:	bf	\bit, 2f
	addi	11, 11, 1
2:
	.endr

	li	8, 3
	mtctr	8
1:	bdnz	1b
	bdz	1f		/* the counter wraps */
	mfctr	11
1:	mtctr	8
2:	bdnzt	6, 2b
	bdzf	6, 1f
	bl	leaf
1:	bcl	20, 31, 1f
1:	mflr	12
	bltl	1, leaf		/* sets the link register even if not taken */
	set	8, (leaf+3)	/* the low bits are ignored */
	mtctr	8
	bctrl
	bnectrl	1
	mtlr	8
	blrl			/* reads the link register before it sets it */
	b	1f
	trap
1:	next	round
	finish	main
