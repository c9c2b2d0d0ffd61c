/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every form of instruction that the module may do in software, and neighbours of those that it
 * must not, on changing values. Only ptrace knows the count: the branches depend on the data.
 */
#include <asm/prctl.h>

#include "../workload.inc"

#define PAGE	4096

/* New values, of both signs and with both halves in use. */
.macro stir
	imul	$0x2545f491, %rbp, %rbp
	ror	$29, %rbp
	lea	0x1234567(%rbp), %rax
	lea	(%rbp, %rbp, 8), %rdx
	bswap	%rdx
	lea	(%rdx, %rbp, 2), %r8
	lea	(%rax, %rdx, 4), %r11
.endm

.macro forms name, low, other_low, high, other_high
	\name	\low, \other_low
	\name	\high, \low
	{load} \name \other_low, \high
	{load} \name \high, \other_high
	\name	$-3, \other_low
	\name	$0x7fffff01, \other_high
	\name	$-0x12345, \low
.endm

/* The same with an operand in memory, which is then shown in a register. */
.macro memory_forms name, suffix, low, high
	mov	%rdx, cell(%rip)
	mov	%r11, 8(%r12)
	\name\suffix \low, cell(%rip)
	\name\suffix $-3, cell(%rip)
	\name\suffix $0x71, 8(%r12)
	\name\suffix 8(%r12), \high
	mov	cell, %rsi
	mov	%fs:8, %rdi
.endm

.macro each_size name, operands:vararg
	.irp	register, %r8, %edx, %r11b, %ah, %sil, %dx
	\name	\operands \register
	.endr
	.irp	suffix, q, l, b
	\name\suffix \operands 1(%r12)
	mov	1(%r12), %rdi
	.endr
.endm

.macro branch_on_each
	.irp	condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
	j\condition 1f
	lea	1(%rbx), %rbx
1:	{disp32} j\condition 2f
	lea	1(%r10), %r10
2:	set\condition %ch
	cmov\condition %eax, %r9d
	.endr
.endm

	variable cell, 0, 0, 0
	buffer	fresh, (3*LARGEST_PAGE)

	.balign	PAGE
patching:
	nop
	nop
	mov	%ebp, 1f+1(%rip)
1:	mov	$0, %ecx
	mov	%ecx, %edi
	ret

leaf:
	endbr64
	push	%rbp
	mov	%rsp, %rbp
	push	%r8
	push	%rsp
	pop	%rsp
	pop	%r9
	sub	$24, %rsp
	leave
	ret

	program
	sys	__NR_arch_prctl, ARCH_SET_FS, cell
	sys	__NR_mprotect, patching, PAGE, (PROT_READ|PROT_WRITE|PROT_EXEC)
	mov	$cell, %r12d
	movabs	$0x9e3779b97f4a7c15, %rbp
	repeat	round
	.irp	name, add, or, adc, sbb, and, sub, xor, cmp, test, mov
	stir
	forms	\name, %rax, %rdx, %r8, %r11
	stir
	forms	\name, %eax, %edx, %r8d, %r11d
	stir
	\name	%ax, %dx
	\name	%r8b, %al
	\name	%dh, %ah
	{load} \name %sil, %r11b
	\name	$0x81, %al
	\name	$0x81, %dh
	memory_forms \name, q, %r8, %rax
	memory_forms \name, l, %eax, %r8d
	memory_forms \name, b, %ah, %r11b
	.endr

	.irp	name, not, neg, inc, dec, mul
	stir
	each_size \name
	.endr
	.irp	name, shl, shr, sar, rol
	stir
	each_size \name
	mov	%ebp, %ecx
	each_size \name, %cl,
	stir
	each_size \name, $5,
	\name	$0, %edx
	\name	$32, %r8d
	\name	$32, %rax
	.endr

	stir
	mov	%r11, (%r12)
	imul	%rax, %rdx
	imul	(%r12), %r8d
	imul	$-7, cell(%rip), %r9
	imul	$0x12345, cell(%rip), %ecx
	.irp	name, movzb, movsb
	\name\()l %ah, %ecx
	\name\()q %sil, %r9
	\name\()l 1(%r12), %r10d
	\name\()q 2(%r12), %rdi
	.endr
	.irp	name, movzw, movsw
	\name\()l %dx, %ecx
	\name\()q 3(%r12), %r9
	.endr
	movslq	%r8d, %rcx
	movslq	4(%r12), %r10
	cltq
	cwtl
	cmovs	(%r12), %rcx
	setnp	cell+1(%rip)
	mov	%fs:0, %rcx
	.byte	0x64			/* FS, which lea ignores */
	lea	8(%rax), %rcx

	/* Code that changes the next instruction. */
	call	patching

	/* What faults halfway must change nothing: the carry, say, or the stack pointer. */
	sys	__NR_madvise, fresh, (3*LARGEST_PAGE), MADV_DONTNEED
	cmp	%rbp, fresh
	adc	$0, %rdx
	cmp	%rbp, fresh
	adc	%rbp, fresh
	mov	$fresh+LARGEST_PAGE, %esp
	pop	%rcx
	mov	$fresh+3*LARGEST_PAGE, %esp
	call	leaf
	unwind_stack
	movq	$leaf, cell(%rip)
	call	*(%r12)
	mov	$leaf, %r9d
	call	*%r9
	movq	$1f, (%r12)
	jmp	*cell(%rip)
	ud2
1:	.nops	11
	.nops	9
	.nops	6
	.nops	3
	.nops	2

	/* These leave the carry alone, and overflow only at the edges. */
	.irp	value, 0, 0x7fffffff, 0x80000000, 0xffffffff
	mov	$\value, %ecx
	mov	$\value, %r9d
	cmp	%rcx, %rax
	inc	%ecx
	dec	%r9d
	dec	%rcx
	inc	%r9
	.endr

	.irp	to, %rsi, %r10d
	lea	(%rax), \to
	lea	(%r12), \to
	lea	(%r13), \to
	lea	-8(%rsp), \to
	lea	-0x12345(%r8), \to
	lea	0x7f(%rbp, %r12, 2), \to
	lea	0x1000(%r13, %rdx, 8), \to
	lea	-1(, %r11, 4), \to
	lea	-0x100, \to
	lea	round(%rip), \to
	lea	4(%eax, %edx), \to
	.endr

	nop
	xchg	%r8, %rax		/* nop's opcode, with a prefix */
	movabs	$0x1122334455667788, %rdi
	mov	$-1, %edi
	mov	$-1, %r10d
	jmp	1f
	ud2
2:	{disp32} jmp 3f
	ud2
1:	jmp	2b
3:
	/* Equal, below, overflowing both ways, and at random. */
	cmp	%rax, %rax
	branch_on_each
	mov	$0x80000000, %ecx
	cmp	$1, %ecx
	branch_on_each
	mov	$0x7fffffff, %ecx
	cmp	$-1, %ecx
	branch_on_each
	stir
	cmp	%rax, %rdx
	branch_on_each
	next	round
	finish	main
