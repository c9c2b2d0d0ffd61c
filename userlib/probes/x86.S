/* SPDX-License-Identifier: MIT */
/* See probes.h. rdi: rounds, rsi: area, rdx: page size. */
#include <asm/unistd.h>

#include "probes.h"

#define LONG_REP	2048

	.section .data.rel.ro, "aw"
	.balign	8
	.globl	detpmu_probes, detpmu_probe_counter, detpmu_probe_tick
	.hidden	detpmu_probes, detpmu_probe_counter, detpmu_probe_tick
detpmu_probe_counter:
	.quad	7			/* DETPMU_X86_RDI */
detpmu_probe_tick:
	.quad	4			/* DETPMU_EVENT_BRANCHES_CONDITIONAL */
detpmu_probes:

.macro	probe name, length, branches=1, taken=1, conditional=1, loads=0, stores=0, flags=0
	.section .rodata
.Lname\@:
	.asciz	"\name"
	.section .data.rel.ro
	.quad	.Lname\@, .Lrun\@, \flags, 0, 0
	.quad	\length, 0, \branches, \taken, \conditional, 0, \loads, \stores, 0
	.text
.Lrun\@:
	endbr64
.endm

/* This architecture has none. */
.macro	absent name
	.section .rodata
.Lname\@:
	.asciz	"\name"
	.section .data.rel.ro
	.quad	.Lname\@
	.fill	13, 8, 0
.endm

/* Two instructions. */
.macro	again
	dec	%rdi
	jnz	1b
.endm

	probe	"loop", 2
1:	again
	ret

	probe	"system call", 4
1:	mov	$__NR_getppid, %eax
	syscall
	again
	ret

	probe	"page fault", 4, loads=1, flags=PROBE_TOUCHES
1:	mov	(%rsi), %eax
	add	%rdx, %rsi
	again
	ret

	probe	"breakpoint", 3
1:	int3
	again
	ret

	absent	"scv"

	probe	"straight code", 128, flags=PROBE_LONG
1:	.rept	42
	inc	%eax
	mov	%ecx, %edx
	nop
	.endr
	again
	ret

	probe	"untaken branches", 66, branches=64, conditional=64, flags=PROBE_LONG
1:	or	$1, %eax
	.rept	63
	{disp32} jz 2f
	.endr
	again
2:	ret

	probe	"branch", 11, branches=8, taken=5, conditional=5, loads=1, stores=1
1:	jmp	2f
2:	xor	%ecx, %ecx
	jnz	1b
	jrcxz	3f
	ud2
3:	inc	%ecx
	loop	1b
	{disp32} jz 1b
	call	4f
	again
4:	ret

	/* Each copy is cut in two by a page fault. */
	probe	"REP string", 7, loads=1, stores=1, flags=PROBE_TOUCHES
	mov	%rdi, %r8
	mov	%rsi, %r9
1:	add	%rdx, %r9
	lea	-8(%r9), %rsi
	lea	-16(%rsp), %rdi
	mov	$16, %ecx
	rep movsb
	dec	%r8
	jnz	1b
	ret

	/* Nearly all of its time goes inside one, so that is where interrupts land. */
	probe	"REP strings in a row", 38, stores=12, flags=PROBE_LONG
	mov	%rdi, %r8
1:	.rept	12
	lea	-16(%rsp), %rdi
	mov	$16, %ecx
	rep stosb
	.endr
	dec	%r8
	jnz	1b
	ret

	/* Errata need one long enough for the fast microcode. Interrupts are due just before it. */
	probe	"long REP string", 70, loads=1, stores=1, flags=PROBE_LONG
	sub	$2 * LONG_REP, %rsp
	mov	%rdi, %r8
1:	.fill	64, 1, 0x90
	mov	%rsp, %rsi
	lea	LONG_REP(%rsp), %rdi
	mov	$LONG_REP, %ecx
	rep movsb
	dec	%r8
	jnz	1b
	add	$2 * LONG_REP, %rsp
	ret

	/* The store goes past the caches, so the load waits for memory. */
	probe	"cache miss", 5, loads=1, stores=1
1:	movnti	%rdi, -8(%rsp)
	mfence
	mov	-8(%rsp), %rax
	again
	ret

	/* A hypervisor does this one itself. */
	probe	"cpuid", 4, flags=PROBE_SLOW
	mov	%rbx, %r8
1:	xor	%eax, %eax
	cpuid
	again
	mov	%r8, %rbx
	ret

	/* With a denormal, for which microcode steps in. */
	probe	"SSE", 7
	stmxcsr	-8(%rsp)
	movl	$0x1f80, -16(%rsp)
	ldmxcsr	-16(%rsp)
	mov	$1, %eax
1:	movq	%rax, %xmm0
	cvtsi2sd %rdi, %xmm1
	mulsd	%xmm1, %xmm0
	sqrtsd	%xmm1, %xmm1
	paddd	%xmm0, %xmm1
	again
	ldmxcsr	-8(%rsp)
	ret

	/* The cases known to miscount: clearing a raised flag, and changing the rounding. */
	probe	"x87", 12, loads=1, flags=PROBE_X87
	fnstenv	-32(%rsp)
	fninit
	movw	$0x0f7f, -40(%rsp)
1:	fld1
	fldz
	fdivrp
	fstp	%st(0)
	fnclex
	fldcw	-40(%rsp)
	fldz
	fldz
	fdivp
	fninit
	again
	fldenv	-32(%rsp)
	ret

	probe	"atomic", 5, loads=3, stores=3
1:	lock incq -8(%rsp)
	xchg	%rax, -8(%rsp)
	lock cmpxchg %rax, -8(%rsp)
	again
	ret

	.section .data.rel.ro
	.fill	14, 8, 0

	.section .note.GNU-stack, "", @progbits
