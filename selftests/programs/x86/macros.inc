/* SPDX-License-Identifier: GPL-2.0 */
/* The operations of portable workloads, for x86-64. lib/arch.h names the same registers. */

#define VAR_A		%rbx
#define VAR_B		%rbp
#define VAR_C		%r12
#define STACK		%r13	/* the initial stack pointer */
#define LEFT		%r14
#define ROUNDS		%r15
#define RESULT		%rax
#define ARG0		%rdi
#define ARG1		%rsi
#define ARG2		%rdx
#define ARG3		%r10
#define ARG4		%r8
#define ARG5		%r9

#define WORD_SIZE		8
#define HANDLER_ENTRY_COST	0
#define TRACE_FLAG		0x100
#define O_DIRECTORY		0200000
#define UCONTEXT_RFLAGS		176

.macro word values:vararg
	.quad	\values
.endm

.macro set register, value
	op	mov $\value, \register
.endm

.macro copy to, from
	op	mov \from, \to
.endm

.macro add_value register, value
	op	add $\value, \register
.endm

.macro add_register to, from
	op	add \from, \to
.endm

.macro load register, address
	op	mov \address, \register
.endm

.macro load_int register, address
	op	movslq \address, \register
.endm

.macro load_argument register, index
	op	mov 8+8*\index(STACK), \register
.endm

.macro store register, address
	op	mov \register, \address
.endm

.macro jump label
	op	jmp \label
.endm

.macro call_c function
	call	\function
.endm

.macro branch_if_zero register, label
	op	test \register, \register
	op	jz \label
.endm

.macro count_down register
	op	dec \register
.endm

.macro branch_unless_done label
	op	jnz \label
.endm

.macro expect register, value
	op	cmp $\value, \register
	op	jne fail
.endm

.macro expect_same first, second
	op	cmp \first, \second
	op	jne fail
.endm

.macro expect_error error
	expect	RESULT, -\error
.endm

.macro enter_kernel number
	op	mov $\number, %eax
	op	syscall
.endm

.macro return_from_signal
	op	add $8, %rsp
	enter_kernel __NR_rt_sigreturn
.endm

.macro unwind_stack
	op	mov STACK, %rsp
.endm

.macro breakpoint
	op	int3
.endm

.macro atomic_increment address
	op	lock incq \address
.endm

/* Replace the word at the address, if it equals VAR_A, by VAR_B. */
.macro weak_compare_and_swap address, failed
	op	mov VAR_A, %rax
	op	lock cmpxchg VAR_B, \address
	op	jne \failed
.endm

/* These three fail if the trace flag shows: now, after a system call, in a handler's frame. */
.macro expect_untraced
	op	pushf
	op	testl $TRACE_FLAG, (%rsp)
	op	jnz fail
	op	popf
.endm

.macro expect_untraced_call
	op	test $TRACE_FLAG, %r11
	op	jnz fail
.endm

.macro expect_untraced_frame
	op	testl $TRACE_FLAG, UCONTEXT_RFLAGS(%rdx)
	op	jnz fail
.endm

/* Read up to ten digits of argv[1] without a branch, so that every number costs the same. */
.macro parse_rounds
	op	mov %rsp, STACK
	op	cmpq $2, (%rsp)
	op	jb fail
	load_argument %rsi, 1
	set	ROUNDS, 0
	.rept	10
	op	movzbl (%rsi), %eax
	op	sub $0x30, %eax
	op	lea (ROUNDS, ROUNDS, 4), %rdx
	op	lea (%rax, %rdx, 2), %rdx
	op	cmovae %rdx, ROUNDS
	op	sbb $-1, %rsi
	.endr
.endm
