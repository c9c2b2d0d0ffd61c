/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the core asks of an architecture. Unless noted, a function runs on the
 * thread's CPU with IRQs off, and @regs are the thread's saved user registers.
 */
#ifndef DETPMU_ARCH_H
#define DETPMU_ARCH_H

#include <linux/detpmu.h>
#include <linux/types.h>

/*
 * Defines struct detpmu_arch, the state for one thread, the DETPMU_ARCH_* constants,
 * detpmu_arch_has_hint() and detpmu_arch_set_watches(). That runs in a park, and returns
 * false if the hardware has no room.
 */
#include "state.h"

struct pt_regs;
struct task_struct;

/**
 * struct detpmu_progress - what a thread has done that the core has yet to count
 * @completed: instructions that completed
 * @counted: how many of those the hardware counter saw
 * @branches: how many were branches that tick the branch clock
 * @since: if any were, how many instructions followed the last
 * @doubts: DETPMU_DOUBT_*
 * @stored: one that the hardware did not see was a store
 * @inside: the thread is inside an indivisible instruction or sequence
 * @prepare: the thread must not go on before detpmu_arch_prepare()
 */
struct detpmu_progress {
	u32 completed;
	u32 counted;
	u32 branches;
	u32 since;
	u32 doubts;
	bool stored;
	bool inside;
	bool prepare;
};

/**
 * struct detpmu_arch_hooks - how an architecture reports to the core
 * @thread: the state of the running thread, or NULL if it is not controlled
 * @stepped: a step trap was taken; not in interrupt context
 * @storing: after @progress, which is yet to be reported, a conditional store is
 *	about to be done in software; not in interrupt context
 * @hinted: the next instruction is at the hint; not in interrupt context
 * @watched: the last instruction has hit a watchpoint, or with @inside perhaps one that has
 *	yet to complete. If it was stepped, @stepped follows. Not in interrupt context.
 * @emulated: the kernel completed an instruction in place of the hardware; not
 *	in interrupt context
 * @undone: the thread was set back by @count instructions that it had completed,
 *	of which @branches were branches that were not taken, and one a load
 * @breakpoint: a breakpoint instruction completed; returns true if it is to
 *	raise no signal. Not in interrupt context.
 * @returning: with DETPMU_ARCH_SEES_RETURNS: the thread returns to user mode, but not from an NMI
 * @nmi: likewise: an NMI has come, and no other handler has seen it yet
 * @marker: a marker has trapped. Returns false unless the thread has them; else it is
 *	stepped until it has left the sequence, with @shortcuts if that is set.
 *
 * All but @thread and @storing are called with IRQs off.
 */
struct detpmu_arch_hooks {
	struct detpmu_arch *(*thread)(void);
	void (*stepped)(struct detpmu_arch *arch, const struct detpmu_progress *progress);
	void (*storing)(struct detpmu_arch *arch, const struct detpmu_progress *progress);
	void (*hinted)(struct detpmu_arch *arch);
	void (*watched)(struct detpmu_arch *arch, unsigned int index, bool inside);
	void (*emulated)(struct detpmu_arch *arch);
	void (*undone)(struct detpmu_arch *arch, u32 count, u32 branches);
	bool (*breakpoint)(struct detpmu_arch *arch);
	void (*returning)(struct detpmu_arch *arch);
	void (*nmi)(struct detpmu_arch *arch, bool from_user);
	bool (*marker)(struct detpmu_arch *arch, bool *shortcuts);
};

/* Whether the thread may have ordinary instructions that were made to raise SIGSEGV. */
bool detpmu_arch_has_traps(void);

/* These two may sleep. */
int detpmu_arch_register(const struct detpmu_arch_hooks *hooks);
void detpmu_arch_unregister(void);

/* The thread is switched in, and out. */
void detpmu_arch_load(struct detpmu_arch *arch);
void detpmu_arch_unload(struct detpmu_arch *arch);

/* Do, in the thread itself, whatever needs to sleep. Runs in every park. */
int detpmu_arch_prepare(struct detpmu_arch *arch);
/* Undo that, from any task. May sleep. */
void detpmu_arch_destroy(struct detpmu_arch *arch);

/* Trap after each instruction from here on. Safe in an NMI from user mode. */
void detpmu_arch_trace(struct detpmu_arch *arch, struct pt_regs *regs);
/* Go on doing so after a switch, during which a debugger may have changed @regs. */
void detpmu_arch_retrace(struct detpmu_arch *arch, struct pt_regs *regs);
/* Stop, if tracing: leave no sign in @regs, and report what completed without a trap. */
void detpmu_arch_untrace(struct detpmu_arch *arch, struct pt_regs *regs,
			 struct detpmu_progress *progress);
/* Take the signs of tracing out of a copy of the registers. */
void detpmu_arch_conceal(const struct detpmu_arch *arch, struct detpmu_regs *copy);
/*
 * The thread must be seen right after its next instruction. If that one's trap would
 * come late, complete it in software and return true. Not in interrupt context.
 */
bool detpmu_arch_emulate(struct detpmu_arch *arch, struct pt_regs *regs);
/*
 * After a step trap: complete up to @budget of the next instructions in software,
 * for as long as they are simple, and fill in @progress if there were any. Those
 * that read or write memory are among them only with @accesses.
 */
bool detpmu_arch_shortcuts(struct detpmu_arch *arch, struct pt_regs *regs, u32 budget,
			   bool accesses, struct detpmu_progress *progress);
/*
 * Ask for a trap before each run of the instruction at @pc; false if one might be
 * missed. Both take effect in detpmu_arch_prepare(), which may yet clear the hint.
 */
bool detpmu_arch_set_hint(struct detpmu_arch *arch, struct pt_regs *regs, unsigned long pc);
void detpmu_arch_clear_hint(struct detpmu_arch *arch);
/* An overflow interrupt came from user mode: make good what it did to the thread. */
void detpmu_arch_interrupted(struct detpmu_arch *arch, struct pt_regs *regs);

/* At a system call's entry: give what the call clobbers the same value every time. */
void detpmu_arch_syscall_entered(struct pt_regs *regs);
/* Whether it is exit or exit_group. */
bool detpmu_arch_syscall_exits(long nr);
/* Whether it is numbered for another word size. */
bool detpmu_arch_syscall_is_foreign(long nr);
/* Whether it was made by scv. */
bool detpmu_arch_syscall_is_vectored(struct pt_regs *regs);
/* Have the kernel pass over it. */
void detpmu_arch_syscall_skip(struct pt_regs *regs);
/* At the exit of that call: set the thread back to its instruction, unless the call was made. */
bool detpmu_arch_syscall_rewind(struct pt_regs *regs, long nr);
/* From there: leave @regs as the call would have, had it given @result. */
void detpmu_arch_syscall_finish(struct pt_regs *regs, long nr, bool vectored, long result);
/* In a park: make @call the thread's next instruction. */
void detpmu_arch_syscall_load(struct pt_regs *regs, const struct detpmu_call *call);
/* On the way out of the kernel: the value or negative error of the call being left, else zero. */
long detpmu_arch_syscall_result(struct pt_regs *regs);

/* These run in the thread itself, and IRQs may be on. */
void detpmu_arch_get_regs(const struct pt_regs *regs, struct detpmu_regs *out);
void detpmu_arch_set_regs(struct pt_regs *regs, const struct detpmu_regs *in);
/* In a park, after the last change to its signal state: all its registers have changed. */
void detpmu_arch_reload_regs(void);
/* The rest are for any task. */
bool detpmu_arch_is_user_pc(u64 address);
bool detpmu_arch_is_syscall(const u8 code[DETPMU_ARCH_SYSCALL_SIZE]);
/* Take into @regs what a controller may change, or return -EINVAL. */
int detpmu_arch_merge_regs(struct detpmu_regs *regs, const struct detpmu_regs *wanted);
/* Fill in @out, which is zero. @task is off its CPU, but unless @parked may come back. */
int detpmu_arch_get_vectors(struct task_struct *task, bool parked, struct detpmu_vectors *out);

#endif /* DETPMU_ARCH_H */
