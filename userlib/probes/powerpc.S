/* SPDX-License-Identifier: MIT */
/* See probes.h. r3: rounds, r4: area, r5: page size. */
#include <asm/unistd.h>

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

.macro	probe name, length, branches=1, taken=1, conditional=1, loads=0, stores=0
	.section .rodata
.Lname\@:
	.asciz	"\name"
	.section .data.rel.ro
	WORD	.Lname\@, .Lrun\@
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

	probe	"page fault", 3, loads=1
1:	lwz	3, 0(4)
	add	4, 4, 5
	bdnz	1b
	blr

	/* A trap that fires does not complete. */
	.section .rodata
.Lbreakpoint:
	.asciz	"breakpoint"
	.section .data.rel.ro
	WORD	.Lbreakpoint, 0
	WORD	0, 0, 0, 0, 0, 0, 0, 0, 0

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

	.section .data.rel.ro
	WORD	0, 0
	WORD	0, 0, 0, 0, 0, 0, 0, 0, 0

	.section .note.GNU-stack, "", @progbits
