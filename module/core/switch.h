/* SPDX-License-Identifier: GPL-2.0 */
/* Following a thread's context switches, by whichever means the kernel has. */
#ifndef DETPMU_SWITCH_H
#define DETPMU_SWITCH_H

#include <linux/preempt.h>
#include <linux/types.h>

struct detpmu_thread;
struct task_struct;

struct detpmu_link {
	struct task_struct *task;
#ifdef CONFIG_PREEMPT_NOTIFIERS
	struct preempt_notifier notifier;
#endif
};

int detpmu_switch_register(void);
void detpmu_switch_unregister(void);

/* t->link.task is the caller, with IRQs off, or a child that has yet to run. */
void detpmu_switch_link(struct detpmu_thread *t);
/* It is the caller, with IRQs off, or dead. */
void detpmu_switch_unlink(struct detpmu_thread *t);

/* In events.c. Both run with IRQs off, and maybe under the run-queue lock. */
void detpmu_switched_in(struct detpmu_thread *t);
void detpmu_switched_out(struct detpmu_thread *t);

#endif /* DETPMU_SWITCH_H */
