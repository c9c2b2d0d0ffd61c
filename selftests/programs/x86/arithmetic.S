/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every form of instruction that the module may do in software, and neighbours of those that it
 * must not, on changing values. Only ptrace knows the count: the branches depend on the data.
 */
#include "../workload.inc"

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

.macro branch_on_each
	.irp	condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
	j\condition 1f
	lea	1(%rbx), %rbx
1:	{disp32} j\condition 2f
	lea	1(%r12), %r12
2:
	.endr
.endm

	program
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
	.endr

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
