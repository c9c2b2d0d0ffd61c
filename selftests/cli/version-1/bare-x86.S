/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The program of the version 1 schedules. They fit these very bytes, so never change it.
 * This is the whole ELF file, headers and all: no compiler, C library or linker has a say.
 *
 * bare threads|pipes|waitid|signals|files|input|race
 */
#include <asm/unistd.h>

#define BASE		0x400000
#define AT(label)	(BASE + label - start)

/* Zeros that follow the file. */
#define COUNTER		0x410000
#define ROUNDS		0x410008
#define ENDS		0x410010	/* of a pipe */
#define TIDS		0x410020
#define INFO		0x410100
#define USAGE		0x410200
#define BUFFER		0x420000
#define STACKS		0x440000
#define STACK_SHIFT	14
#define TOP		0x460000

#define THREAD_FLAGS	0x350f00	/* as pthread_create(), but for TLS */
#define MORE_THAN_FITS	70000		/* in a pipe */

#define SIGUSR1		10
#define SIGUSR2		12
#define SIGALRM		14
#define SIGTERM		15
#define SIGCHLD		17
#define SIGCONT		18
#define SIGSTOP		19

#define WNOHANG		1
#define WSTOPPED	2
#define WEXITED		4
#define WNOWAIT		0x1000000
#define SI_PID		(INFO + 16)
#define SI_STATUS	(INFO + 24)

	.macro	sys nr, a=$0, b=$0, c=$0, d=$0, e=$0
	mov	\a, %edi
	mov	\b, %esi
	mov	\c, %edx
	mov	\d, %r10d
	mov	\e, %r8d
	mov	$\nr, %eax
	syscall
	.endm

	.macro	say value=%eax
	mov	\value, %eax
	call	print
	.endm

	.macro	spin rounds
	mov	\rounds, %ecx
9:	dec	%ecx
	jnz	9b
	.endm

	/* Run @body in thread @number, from 1, which it finds in %ebx. */
	.macro	spawn number, body
	mov	$\number, %ebx
	mov	$AT(\body), %ebp
	call	clone
	.endm

	.macro	fork body
	sys	__NR_fork
	test	%eax, %eax
	jz	\body
	.endm

	.macro	mode letter, body
	cmp	$\letter, %al
	je	\body
	.endm

	.text
start:	.byte	0x7f, 'E', 'L', 'F', 2, 1, 1, 0
	.quad	0
	.short	2, 62				/* ET_EXEC, EM_X86_64 */
	.long	1
	.quad	AT(entry), segments - start, 0
	.long	0
	.short	64, 56, 2, 0, 0, 0
segments:
	.long	1, 5				/* PT_LOAD, to read and run */
	.quad	0, BASE, BASE, end - start, end - start, 4096
	.long	1, 6				/* PT_LOAD, to read and write */
	.quad	0, COUNTER, COUNTER, 0, TOP - COUNTER, 4096

digits:	.ascii	"0123456789abcdef"
self:	.asciz	"./bare"
quit:	.asciz	"quit"
folder:	.asciz	"made"
first:	.asciz	"made/first"
second:	.asciz	"made/second"
again:	.quad	AT(self), AT(quit), 0
nap:	.quad	0, 30000
timer:	.quad	0, 0, 0, 50
action:	.quad	AT(handler), 0x04000004, AT(restorer), 0	/* SA_RESTORER | SA_SIGINFO */
usr2:	.quad	1 << (SIGUSR2 - 1)

/* Where the first stack lies depends on the kernel, so it is left at once. */
entry:	mov	16(%rsp), %rax
	movzbl	(%rax), %eax
	mov	$TOP, %esp
	mode	't', threads
	mode	'p', pipes
	mode	'w', waits
	mode	's', signals
	mode	'f', files
	mode	'i', input
	mode	'r', race
	sys	__NR_exit_group, $9

pass:	sys	__NR_exit_group
leave:	sys	__NR_exit

/* %eax in hex, on a line. */
print:	sub	$16, %rsp
	movb	$'\n', 8(%rsp)
	mov	$8, %ecx
1:	mov	%eax, %edx
	and	$15, %edx
	mov	AT(digits)(%rdx), %dl
	mov	%dl, -1(%rsp, %rcx)
	shr	$4, %eax
	dec	%ecx
	jnz	1b
	sys	__NR_write, $1, %esp, $9
	add	$16, %rsp
	ret

clone:	mov	%ebx, %esi
	shl	$STACK_SHIFT, %esi
	add	$STACKS, %esi
	lea	TIDS(, %rbx, 4), %edx
	sys	__NR_clone, $THREAD_FLAGS, %esi, %edx, %edx
	test	%eax, %eax
	jnz	1f
	jmp	*%rbp
1:	ret

join:	mov	$TIDS + 4, %r12d
1:	mov	(%r12), %edx
	test	%edx, %edx
	jz	2f
	sys	__NR_futex, %r12d, $0, %edx
	jmp	1b
2:	add	$4, %r12d
	cmp	$TIDS + 16, %r12d
	jne	1b
	ret

/* With no lock, so updates can be lost. */
add:	mov	ROUNDS, %ecx
1:	mov	COUNTER, %eax
	inc	%eax
	mov	%eax, COUNTER
	dec	%ecx
	jnz	1b
	ret

adder:	call	add
	jmp	leave

napper:	call	add
	sys	__NR_sched_yield
	call	add
	sys	__NR_nanosleep, $AT(nap)
	sys	__NR_gettid
	say
	jmp	adder

threads:
	movl	$500, ROUNDS
	spawn	1, napper
	spawn	2, napper
	spawn	3, napper
	call	join
	say	COUNTER
	sys	__NR_clock_gettime, $1, $INFO
	say	INFO+8
	sys	__NR_getrandom, $INFO, $4
	say	INFO
	jmp	pass

/* Say who got which bytes, up to the end of the pipe. */
reader:	push	$0
	sys	__NR_read, ENDS, %esp, $2
	pop	%rdx
	test	%eax, %eax
	jle	leave
	mov	%ebx, %eax
	shl	$16, %eax
	or	%edx, %eax
	say
	spin	$300
	jmp	reader

reading_process:
	mov	$4, %ebx
	sys	__NR_close, ENDS+4
	jmp	reader

gulper:	sys	__NR_read, ENDS, $BUFFER, $20000
	test	%eax, %eax
	jle	leave
	say
	jmp	gulper

poller:	mov	ENDS, %eax
	bts	$32, %rax			/* POLLIN */
	push	%rax
	sys	__NR_poll, %esp, $1, $-1
	say	4(%rsp)
	jmp	gulper

pipes:	sys	__NR_pipe, $ENDS
	fork	reading_process
	spawn	1, reader
	spawn	2, reader
	spawn	3, reader
	mov	$AT(digits), %r13d
1:	sys	__NR_nanosleep, $AT(nap)
	sys	__NR_write, ENDS+4, %r13d, $1
	spin	$1000
	inc	%r13d
	sys	__NR_write, ENDS+4, %r13d, $3
	add	$3, %r13d
	cmp	$AT(digits) + 16, %r13d
	jne	1b
	sys	__NR_close, ENDS+4
	call	join
	sys	__NR_wait4, $-1

	sys	__NR_pipe, $ENDS
	spawn	1, gulper
	spawn	2, poller
	sys	__NR_nanosleep, $AT(nap)
	sys	__NR_write, ENDS+4, $BUFFER, $MORE_THAN_FITS
	say
	sys	__NR_close, ENDS+4
	call	join
	jmp	pass

slow_child:
	spin	$4000
	sys	__NR_exit_group, $3

stopping_child:
	sys	__NR_getpid
	sys	__NR_kill, %eax, $SIGSTOP
	spin	$500
	sys	__NR_exit_group, $4

executing_child:
	sys	__NR_nanosleep, $AT(nap)
	sys	__NR_execve, $AT(self), $AT(again)
	jmp	pass

/* For any child, with the options in %r13d. */
wait:	sys	__NR_waitid, $0, $0, $INFO, %r13d, $USAGE
	say
	say	SI_PID
	say	SI_STATUS
	ret

waits:	fork	slow_child
	fork	executing_child
	mov	$WEXITED | WNOHANG, %r13d
	call	wait
	mov	$WEXITED | WNOWAIT, %r13d
	call	wait
	mov	$WEXITED, %r13d
	call	wait
	call	wait
	fork	stopping_child
	mov	$WSTOPPED, %r13d
	call	wait
	sys	__NR_kill, SI_PID, $SIGCONT
	sys	__NR_wait4, $-1, $INFO, $0, $USAGE
	say	INFO
	mov	$WEXITED, %r13d
	call	wait
	sys	__NR_exit_group, $5

handler:
	say	%edi
	ret

restorer:
	mov	$__NR_rt_sigreturn, %eax
	syscall

interrupted:
	sys	__NR_read, ENDS, $BUFFER, $1
	say
	jmp	leave

signalling_child:
	spin	$2000
	sys	__NR_getppid
	sys	__NR_kill, %eax, $SIGUSR2
	sys	__NR_nanosleep, $AT(nap)
	jmp	pass

signals:
	sys	__NR_rt_sigaction, $SIGUSR1, $AT(action), $0, $8
	sys	__NR_rt_sigaction, $SIGALRM, $AT(action), $0, $8
	sys	__NR_rt_sigaction, $SIGCHLD, $AT(action), $0, $8
	sys	__NR_rt_sigprocmask, $0, $AT(usr2), $0, $8
	sys	__NR_setitimer, $0, $AT(timer)
	sys	__NR_pause
	say
	sys	__NR_setitimer, $0, $AT(timer)
	spin	$40000
	sys	__NR_pipe, $ENDS
	spawn	1, interrupted
	sys	__NR_nanosleep, $AT(nap)
	sys	__NR_tkill, TIDS+4, $SIGUSR1
	call	join
	fork	signalling_child
	sys	__NR_rt_sigtimedwait, $AT(usr2), $INFO, $0, $8
	say	SI_PID
	sys	__NR_pause
	sys	__NR_getpid
	sys	__NR_kill, %eax, $SIGTERM
	jmp	pass

appender:
	sys	__NR_open, $AT(first), $02101, $0600	/* O_WRONLY | O_CREAT | O_APPEND */
	mov	%eax, %r13d
	mov	$4, %r14d
1:	lea	AT(digits)(%rbx), %esi
	sys	__NR_write, %r13d, %esi, $1
	spin	$700
	dec	%r14d
	jnz	1b
	sys	__NR_close, %r13d
	jmp	leave

files:	sys	__NR_mkdir, $AT(folder), $0700
	spawn	1, appender
	spawn	2, appender
	call	join
	sys	__NR_rename, $AT(first), $AT(second)
	sys	__NR_stat, $AT(first), $INFO
	say
	sys	__NR_open, $AT(second)
	mov	%eax, %r13d
	sys	__NR_fstat, %r13d, $INFO
	say	INFO+8				/* st_ino */
	say	INFO+48				/* st_size */
	say	INFO+96				/* st_mtim.tv_nsec */
	sys	__NR_read, %r13d, $BUFFER, $100
	say	BUFFER
	say	BUFFER+4
	sys	__NR_open, $AT(folder)
	sys	__NR_getdents64, %eax, $BUFFER, $4096
	say
	sys	__NR_unlink, $AT(second)
	sys	__NR_rmdir, $AT(folder)
	say
	jmp	pass

input:	movl	$2000, ROUNDS
	spawn	1, adder
1:	sys	__NR_read, $0, $BUFFER, $5
	test	%eax, %eax
	jle	2f
	sys	__NR_write, $1, $BUFFER, %eax
	spin	$500
	jmp	1b
2:	call	join
	jmp	pass

/* Each thread adds as much as stdin is long. */
race:	sys	__NR_read, $0, $BUFFER, $100
	mov	%eax, ROUNDS
	sys	__NR_write, $1, $BUFFER, %eax
	spawn	1, adder
	spawn	2, adder
	call	join
	mov	ROUNDS, %eax
	add	%eax, %eax
	cmp	COUNTER, %eax
	je	pass
	sys	__NR_exit_group, $1
end:
