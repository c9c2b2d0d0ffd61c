/* SPDX-License-Identifier: MIT */
/* See probes.h. r3: rounds, r4: area, r5: page size. */
#include <asm/cputable.h>
#include <asm/unistd.h>

#include "probes.h"

#if defined(__powerpc64__) && _CALL_ELF != 2
#error "64-bit PowerPC needs the ELFv2 ABI"
#elif defined(__powerpc64__)
	.abiversion 2
#define WORD	.quad
#define LOAD	ld
#define STORE	std
#define PUSH	stdu
#else
#define WORD	.long
#define LOAD	lwz
#define STORE	stw
#define PUSH	stwu
#endif

#define FRAME	48
#define LOCAL	32

	.section .data.rel.ro, "aw"
	.balign	8
	.globl	detpmu_probes, detpmu_probe_counter, detpmu_probe_tick
	.hidden	detpmu_probes, detpmu_probe_counter, detpmu_probe_tick
detpmu_probe_counter:
	WORD	32			/* DETPMU_PPC_CTR */
detpmu_probe_tick:
	WORD	2			/* DETPMU_EVENT_BRANCHES */
detpmu_probes:

.macro	probe name, length, branches=1, taken=1, conditional=1, loads=0, stores=0, flags=0, \
	      hwcap=0, hwcap2=0
	.section .rodata
.Lname\@:
	.asciz	"\name"
	.section .data.rel.ro
	WORD	.Lname\@, .Lrun\@, \flags, \hwcap, \hwcap2
	WORD	\length, 0, \branches, \taken, \conditional, 0, \loads, \stores, 0
	.text
	.balign	4
.Lrun\@:
	mtctr	3
.endm

	probe	"loop", 2
1:	addi	3, 3, 1
	bdnz	1b
	blr

	probe	"system call", 4
	PUSH	1, -FRAME(1)
	STORE	31, LOCAL(1)
	mr	31, 3
1:	li	0, __NR_getppid
	sc
	addic.	31, 31, -1
	bne	1b
	LOAD	31, LOCAL(1)
	addi	1, 1, FRAME
	blr

	probe	"page fault", 3, loads=1, flags=PROBE_TOUCHES
1:	lwz	3, 0(4)
	add	4, 4, 5
	bdnz	1b
	blr

	/* A trap that fires does not complete, but this one stands for lwarx 3, 0, 1. */
	probe	"marker", 2, loads=1
1:	.long	0x0fc00806
	bdnz	1b
	blr

	probe	"scv", 4, hwcap2=PPC_FEATURE2_SCV
	PUSH	1, -FRAME(1)
	STORE	31, LOCAL(1)
	mflr	0
	STORE	0, LOCAL + 8(1)
	mr	31, 3
1:	li	0, __NR_getppid
	.long	0x44000001		/* scv 0 */
	addic.	31, 31, -1
	bne	1b
	LOAD	0, LOCAL + 8(1)
	mtlr	0
	LOAD	31, LOCAL(1)
	addi	1, 1, FRAME
	blr

	probe	"straight code", 127, flags=PROBE_LONG
1:	.rept	42
	addi	4, 3, 1
	addi	5, 3, 1
	addi	6, 3, 1
	.endr
	bdnz	1b
	blr

	probe	"untaken branches", 64, branches=64, conditional=64, flags=PROBE_LONG
	cmpw	3, 3
1:	.rept	63
	bne	2f
	.endr
	bdnz	1b
2:	blr

	/* Those that a G4 folds. */
	probe	"branch", 5, branches=4, taken=3, conditional=3
1:	b	2f
	trap
2:	cmpw	3, 3
	beq	3f
	trap
3:	bne	1b
	bdnz	1b
	blr

	probe	"load and store", 3, loads=1, stores=1
	PUSH	1, -FRAME(1)
1:	stw	3, LOCAL(1)
	lwz	3, LOCAL(1)
	bdnz	1b
	addi	1, 1, FRAME
	blr

	/* POWER8 and later may turn the branch into a condition on what it skips. */
	probe	"branch over one", 6, branches=3, taken=2, conditional=3
1:	cmpw	3, 3
	beq	2f
	addi	4, 4, 1
2:	cmpw	3, 3
	bne	3f
	addi	4, 4, 1
3:	bdnz	1b
	blr

	/* Pairs that are decoded as one, and instructions that are dropped as they are decoded. */
	probe	"fused pairs", 10, loads=1
	addi	6, 1, 0
1:	addis	4, 6, 0
	lwz	4, 0(4)
	addis	5, 3, 1
	addi	5, 5, 1
	add	5, 5, 4
	add	5, 5, 3
	nop
	nop
	ori	2, 2, 0
	bdnz	1b
	blr

	/* With a denormal, for which the processor may replay the instruction. */
	probe	"floating point", 5, hwcap=PPC_FEATURE_HAS_FPU
	PUSH	1, -FRAME(1)
	li	0, 0
	stw	0, LOCAL(1)
	stw	0, LOCAL + 4(1)
	lfd	1, LOCAL(1)
	mffs	0
	mtfsf	0xff, 1
	li	0, 1
	stw	0, LOCAL(1)
	stw	0, LOCAL + 4(1)
	lfd	1, LOCAL(1)
1:	fadd	2, 1, 1
	fdiv	3, 2, 1
	fmadd	4, 1, 3, 2
	frsp	4, 4
	bdnz	1b
	mtfsf	0xff, 0
	addi	1, 1, FRAME
	blr

	.machine push
	.machine altivec
	probe	"vector", 5, hwcap=PPC_FEATURE_HAS_ALTIVEC
1:	vspltisw 0, 3
	vcfsx	1, 0, 0
	vmaddfp	1, 1, 1, 1
	vperm	1, 1, 0, 0
	bdnz	1b
	blr
	.machine pop

	/* paddi 4, 3, 0, and pnop. Neither may cross a 64-byte boundary. */
	probe	"prefixed", 3, hwcap2=PPC_FEATURE2_ARCH_3_1
	.balign	32
1:	.long	0x06000000, 0x38830000
	.long	0x07000000, 0
	bdnz	1b
	blr

	probe	"emulated instruction", 2
1:	mfpvr	3
	bdnz	1b
	blr

	probe	"atomic", 5, branches=2, conditional=2, loads=1, stores=1
	PUSH	1, -FRAME(1)
	addi	4, 1, LOCAL
	stw	3, 0(4)
1:	lwarx	3, 0, 4
	addi	3, 3, 1
	stwcx.	3, 0, 4
	bne-	1b
	bdnz	1b
	addi	1, 1, FRAME
	blr

	/* The last system call has ended any reservation. */
	probe	"failed store", 2, flags=PROBE_FAILS
	PUSH	1, -FRAME(1)
	addi	4, 1, LOCAL
1:	stwcx.	3, 0, 4
	bdnz	1b
	addi	1, 1, FRAME
	blr

	.section .data.rel.ro
	WORD	0, 0, 0, 0, 0
	WORD	0, 0, 0, 0, 0, 0, 0, 0, 0

	.section .note.GNU-stack, "", @progbits
