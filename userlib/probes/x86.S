/* SPDX-License-Identifier: MIT */
/* See probes.h. rdi: rounds, rsi: area, rdx: page size. */
#include <asm/unistd.h>

	.section .data.rel.ro, "aw"
	.balign	8
	.globl	detpmu_probes, detpmu_probe_counter, detpmu_probe_tick
	.hidden	detpmu_probes, detpmu_probe_counter, detpmu_probe_tick
detpmu_probe_counter:
	.quad	7			/* DETPMU_X86_RDI */
detpmu_probe_tick:
	.quad	4			/* DETPMU_EVENT_BRANCHES_CONDITIONAL */
detpmu_probes:

.macro	probe name, length, branches=1, taken=1, conditional=1, loads=0, stores=0
	.section .rodata
.Lname\@:
	.asciz	"\name"
	.section .data.rel.ro
	.quad	.Lname\@, .Lrun\@
	.quad	\length, 0, \branches, \taken, \conditional, 0, \loads, \stores, 0
	.text
.Lrun\@:
	endbr64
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

	probe	"page fault", 4, loads=1
1:	mov	(%rsi), %eax
	add	%rdx, %rsi
	again
	ret

	probe	"breakpoint", 3
1:	int3
	again
	ret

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
	probe	"REP string", 7, loads=1, stores=1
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
	probe	"REP strings in a row", 38, stores=12
	mov	%rdi, %r8
1:	.rept	12
	lea	-16(%rsp), %rdi
	mov	$16, %ecx
	rep stosb
	.endr
	dec	%r8
	jnz	1b
	ret

	/* The cases known to miscount: clearing a raised flag, and changing the rounding. */
	probe	"x87", 12, loads=1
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
	.quad	0, 0
	.quad	0, 0, 0, 0, 0, 0, 0, 0, 0

	.section .note.GNU-stack, "", @progbits
