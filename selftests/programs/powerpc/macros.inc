/* SPDX-License-Identifier: GPL-2.0 */
/* The operations of portable workloads, for PowerPC. lib/arch.h names the same registers. */

#define VAR_A		14
#define VAR_B		15
#define VAR_C		16
#define STACK		17	/* the initial stack pointer */
#define LEFT		18
#define ROUNDS		19
#define ADDRESS		20	/* the macros' own */
#define SCRATCH		21	/* likewise */
#define RESULT		3
#define ARG0		3
#define ARG1		4
#define ARG2		5
#define ARG3		6
#define ARG4		7
#define ARG5		8

#define TRACE_FLAG	0x400
#define O_DIRECTORY	040000

#ifdef __powerpc64__
	.abiversion 2
#define WORD_SIZE		8
#define WORD			.quad
#define LOAD			ld
#define STORE			std
#define LOAD_RESERVED		ldarx
#define STORE_CONDITIONAL	stdcx.
#define HANDLER_ENTRY_COST	1	/* the vDSO's bctrl */
#define SIGNAL_FRAME_GAP	128
#define UCONTEXT_REGS		224
#else
#define WORD_SIZE		4
#define WORD			.long
#define LOAD			lwz
#define STORE			stw
#define LOAD_RESERVED		lwarx
#define STORE_CONDITIONAL	stwcx.
#define HANDLER_ENTRY_COST	0
#define SIGNAL_FRAME_GAP	0
#define UCONTEXT_REGS		48
#endif

#define REGS_MSR		(33 * WORD_SIZE)

.macro word values:vararg
	WORD	\values
.endm

.macro set register, value
	op	lis \register, (\value)@ha
	op	addi \register, \register, (\value)@l
.endm

.macro copy to, from
	op	mr \to, \from
.endm

.macro add_value register, value
	op	addi \register, \register, \value
.endm

.macro add_register to, from
	op	add \to, \to, \from
.endm

.macro load register, address
	set	ADDRESS, \address
	op	LOAD \register, 0(ADDRESS)
.endm

.macro load_int register, address
	set	ADDRESS, \address
	op	lwz \register, 0(ADDRESS)
.endm

.macro load_argument register, index
	op	LOAD \register, WORD_SIZE*(1+\index)(STACK)
.endm

.macro store register, address
	set	ADDRESS, \address
	op	STORE \register, 0(ADDRESS)
.endm

.macro jump label
	op	b \label
.endm

.macro call_c function
#ifdef __powerpc64__
	set	2, .TOC.
#endif
	addi	1, 1, -128
	bl	\function
	nop
.endm

.macro branch_if_zero register, label
	op	cmpwi \register, 0
	op	beq \label
.endm

.macro count_down register
	op	addic. \register, \register, -1
.endm

.macro branch_unless_done label
	op	bne \label
.endm

.macro expect register, value
	op	cmpwi \register, \value
	op	bne fail
.endm

.macro expect_same first, second
	op	cmpw \first, \second
	op	bne fail
.endm

.macro expect_error error
	op	bns fail
	expect	RESULT, \error
.endm

.macro enter_kernel number
	op	li 0, \number
	op	sc
.endm

.macro return_from_signal
	op	addi 1, 1, SIGNAL_FRAME_GAP
	enter_kernel __NR_rt_sigreturn
.endm

.macro unwind_stack
	op	mr 1, STACK
.endm

/* A trap that is taken never completes, so it is not counted. */
.macro breakpoint
	trap
.endm

.macro atomic_increment address
	set	ADDRESS, \address
1:	op	LOAD_RESERVED SCRATCH, 0, ADDRESS
	op	addi SCRATCH, SCRATCH, 1
	op	STORE_CONDITIONAL SCRATCH, 0, ADDRESS
	op	bne 1b
.endm

/* Replace the word at the address, if it equals VAR_A, by VAR_B. */
.macro weak_compare_and_swap address, failed
	set	ADDRESS, \address
	op	LOAD_RESERVED SCRATCH, 0, ADDRESS
	op	cmpw SCRATCH, VAR_A
	op	bne \failed
	op	STORE_CONDITIONAL VAR_B, 0, ADDRESS
	op	bne \failed
.endm

/* User code can see its MSR only in a signal frame. */
.macro expect_untraced
.endm

.macro expect_untraced_call
.endm

.macro expect_untraced_frame
	op	LOAD SCRATCH, UCONTEXT_REGS(5)
	op	LOAD SCRATCH, REGS_MSR(SCRATCH)
	op	andi. SCRATCH, SCRATCH, TRACE_FLAG
	op	bne fail
.endm

/* Read up to ten digits of argv[1] without a branch, so that every number costs the same. */
.macro parse_rounds
	op	mr STACK, 1
	op	LOAD 3, 0(1)
	op	cmpwi 3, 2
	op	blt fail
	load_argument 3, 1
	op	li ROUNDS, 0
	.rept	10
	op	lbz 4, 0(3)
	op	addi 4, 4, -0x30
	op	srawi 5, 4, 31
	op	mulli 6, ROUNDS, 9
	op	add 6, 6, 4
	op	andc 6, 6, 5
	op	add ROUNDS, ROUNDS, 6
	op	addi 3, 3, 1
	op	add 3, 3, 5
	.endr
.endm
