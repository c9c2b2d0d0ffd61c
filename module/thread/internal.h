/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of thread/ ask of each other. */
#ifndef DETPMU_THREAD_INTERNAL_H
#define DETPMU_THREAD_INTERNAL_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "thread.h"

static inline struct pt_regs *detpmu_regs_of(const struct detpmu_thread *t)
{
	return task_pt_regs(t->link.task);
}

static inline bool detpmu_stays_in_user(const struct detpmu_thread *t)
{
	return t->run.wanted.flags & DETPMU_RUN_USER;
}

/* Only a task itself replaces its own. */
static inline struct sighand_struct *detpmu_sighand(void)
{
	return rcu_dereference_protected(current->sighand, true);
}

/* activity.c */
void detpmu_activity_init(struct detpmu_thread *t);
void detpmu_activity_begin(struct detpmu_thread *t);
void detpmu_activity_end(struct detpmu_thread *t);
void detpmu_activity_in(struct detpmu_thread *t);
void detpmu_activity_out(struct detpmu_thread *t);
void detpmu_activity_parking(struct detpmu_thread *t);
u32 detpmu_activity_report(struct detpmu_thread *t);
bool detpmu_activate(struct detpmu_thread *t);

/* approach.c */
void detpmu_retarget(struct detpmu_thread *t);
void detpmu_end_stepping(struct detpmu_thread *t);
u32 detpmu_stop_reason(struct detpmu_thread *t);
bool detpmu_proceed(struct detpmu_thread *t);
void detpmu_log_next(struct detpmu_thread *t);
void detpmu_proceed_or_park(struct detpmu_thread *t);
void detpmu_kick(struct detpmu_thread *t);

/* call.c */
u32 detpmu_call_describe(const struct detpmu_thread *t, struct detpmu_state *state);
void detpmu_call_resume(struct detpmu_thread *t, const struct detpmu_command *command);
void detpmu_call_abandon(struct detpmu_thread *t);

/* hint.c */
void detpmu_hint_drop(struct detpmu_thread *t);
bool detpmu_hint_consider(struct detpmu_thread *t);
bool detpmu_hint_pays(struct detpmu_thread *t);

/* interrupt.c */
void detpmu_kick_running(void *unused);
void detpmu_overflow_init(void);

/* park.c */
void detpmu_describe(const struct detpmu_thread *t, struct detpmu_state *state, u32 reason);
void detpmu_describe_stop(struct detpmu_thread *t, struct detpmu_state *state, u32 reason);
void detpmu_set_pending(struct detpmu_thread *t, u32 reason);
void detpmu_set_stopped(struct detpmu_thread *t, enum detpmu_phase phase);
bool detpmu_publish(struct detpmu_thread *t, struct detpmu_thread *child);
void detpmu_park_soon(struct detpmu_thread *t);

/* queue.c */
bool detpmu_queue_advance(struct detpmu_thread *t);
void detpmu_queue_stopped(struct detpmu_thread *t);

/* sample.c */
void detpmu_sampler_init(struct detpmu_thread *t);
void detpmu_sampler_start(struct detpmu_thread *t);
void detpmu_sampler_load(struct detpmu_thread *t);
void detpmu_sampler_save(struct detpmu_thread *t);
bool detpmu_sampler_take(struct detpmu_thread *t, u32 reason);
void detpmu_sampler_log(struct detpmu_thread *t, struct detpmu_point position, u32 ahead,
			bool inside);

/* signal.c */
bool detpmu_signal_is_due(void);
void detpmu_signal_save(struct detpmu_thread *t);
void detpmu_signal_restore(const struct detpmu_thread *t);
void detpmu_signal_skip_fault(struct detpmu_thread *t);
void detpmu_signal_undo_fault(struct detpmu_thread *t);

/* switch.c */
void detpmu_link(struct detpmu_thread *t);
void detpmu_unlink(struct detpmu_thread *t);
struct detpmu_thread *detpmu_thread_of(const struct task_struct *task);
void detpmu_load(struct detpmu_thread *t);
void detpmu_unload(struct detpmu_thread *t);

/* thread.c */
void detpmu_thread_start(struct detpmu_thread *t);
void detpmu_thread_rename(struct detpmu_thread *t);
void detpmu_thread_detach(struct detpmu_thread *t);

#endif /* DETPMU_THREAD_INTERNAL_H */
