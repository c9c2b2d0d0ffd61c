/* SPDX-License-Identifier: MIT */
/* See probes.h. rdi: rounds, rsi: area, rdx: page size. */
#include <asm/unistd.h>

	.section .data.rel.ro, "aw"
	.balign	8
	.globl	detpmu_probes, detpmu_probe_counter
	.hidden	detpmu_probes, detpmu_probe_counter
detpmu_probe_counter:
	.quad	7			/* DETPMU_X86_RDI */
detpmu_probes:

.macro	probe name, length
	.section .rodata
.Lname\@:
	.asciz	"\name"
	.section .data.rel.ro
	.quad	.Lname\@, .Lrun\@, \length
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

	probe	"page fault", 4
1:	mov	(%rsi), %eax
	add	%rdx, %rsi
	again
	ret

	probe	"breakpoint", 3
1:	int3
	again
	ret

	/* Each copy is cut in two by a page fault. */
	probe	"REP string", 7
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

	/* The cases known to miscount: clearing a raised flag, and changing the rounding. */
	probe	"x87", 12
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

	probe	"atomic", 5
1:	lock incq -8(%rsp)
	xchg	%rax, -8(%rsp)
	lock cmpxchg %rax, -8(%rsp)
	again
	ret

	.section .data.rel.ro
	.quad	0, 0, 0

	.section .note.GNU-stack, "", @progbits
