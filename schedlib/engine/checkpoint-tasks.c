// SPDX-License-Identifier: MIT
/* Following what the kernel has of each thread, from its calls. */
#include <linux/futex.h>
#include <linux/sched.h>

#include "checkpoint.h"

#define SS_AUTODISARM	(1U << 31)

#ifdef __x86_64__
#define CHILD_TID_ARGUMENT	3
#else
#define CHILD_TID_ARGUMENT	4
#endif

static struct task *task_at(struct tasks *tasks, struct detpmu_sched *sched, uint32_t id,
			    uint32_t space)
{
	struct task *task;

	while (tasks->list.count <= id - DETPMU_FIRST_THREAD) {
		if (!sched_append(sched, &tasks->list, (struct task){ 0 }))
			return NULL;
	}
	task = &tasks->list.at[id - DETPMU_FIRST_THREAD];
	if (task->space != space)
		*task = (struct task){ .space = space, .altstack.ss_flags = SS_DISABLE };
	return task;
}

struct task *task_of(struct tasks *tasks, const struct thread *thread)
{
	return task_at(tasks, thread->sched, thread->id, thread->info.space);
}

static const char *note_clone(struct tasks *tasks, struct thread *thread, const struct call *call)
{
	struct clone_args args = {
		.flags = call->args[0],
		.child_tid = call->args[CHILD_TID_ARGUMENT],
	};
	struct detpmu_sched *sched = thread->sched;
	struct task *child;

	if ((call->nr == SYS_clone3 &&
	     sched_read(thread, call->args[0], &args, CLONE_ARGS_SIZE_VER0)) ||
	    !(args.flags & CLONE_THREAD))
		return NULL;
	child = task_at(tasks, sched, DETPMU_FIRST_THREAD + sched->summary.threads,
			thread->info.space);
	if (child)
		child->tid_address = args.flags & CLONE_CHILD_CLEARTID ? args.child_tid : 0;
	return ~args.flags & (CLONE_FS | CLONE_FILES) ? "has made a thread with files of its own" :
							NULL;
}

/* Linux refuses a thread that is on the one that it has. */
static const char *note_altstack(struct task *task, struct thread *thread, unsigned long address)
{
	uint64_t depth = thread->state->regs.r[STACK_POINTER] - (unsigned long)task->altstack.ss_sp;
	stack_t wanted;

	if (!address || sched_read(thread, address, &wanted, sizeof(wanted)) ||
	    (!(task->altstack.ss_flags & SS_DISABLE) && depth - 1 < task->altstack.ss_size))
		return NULL;
	task->altstack = wanted;
	return wanted.ss_flags & SS_AUTODISARM ? "has a signal stack that disarms itself" : NULL;
}

/* Nothing tells which of the waiters are moved. */
static void note_futex(struct tasks *tasks, const struct call *call)
{
	int command = (int)call->args[1] & FUTEX_CMD_MASK;

	if (command != FUTEX_REQUEUE && command != FUTEX_CMP_REQUEUE)
		return;
	list_for_each(task, &tasks->list)
		task->is_requeued |= task->at_call.u.call.args[0] == call->args[0];
}

static bool may_change_mask(long nr)
{
#ifdef SYS_ppoll_time64
	if (nr == SYS_ppoll_time64 || nr == SYS_pselect6_time64)
		return true;
#endif
	return nr == SYS_ppoll || nr == SYS_pselect6 || nr == SYS_rt_sigsuspend ||
	       sched_is_sigwait(nr);
}

const char *tasks_note_call(struct tasks *tasks, struct thread *thread, const struct call *call)
{
	struct task *task = task_of(tasks, thread);

	if (!task)
		return NULL;
	task->at_call = *thread->state;
	task->order = ++tasks->sleeps;
	task->is_requeued = false;
	task->has_mask = may_change_mask(call->nr);
	if (task->has_mask)
		task->mask = sched_signal_sets(thread->state->tid).blocked;

	if (call->nr == SYS_set_tid_address)
		task->tid_address = call->args[0];
	else if (is_futex(call->nr))
		note_futex(tasks, call);
	else if (call->nr == SYS_sigaltstack)
		return note_altstack(task, thread, call->args[0]);
	else if (call->nr == SYS_clone || call->nr == SYS_clone3)
		return note_clone(tasks, thread, call);
	return NULL;
}

void tasks_note_sleep(struct tasks *tasks, struct thread *thread, const struct call *sleep)
{
	struct task *task = task_of(tasks, thread);

	if (!task)
		return;
	task->order = ++tasks->sleeps;
	task->is_requeued = false;
	if (sleep->args[0] && sleep->args[0] == thread->process->space->scratch)
		sched_read(thread, sleep->args[0], &task->polled, sizeof(task->polled));
}

/* The others are always caught. */
void tasks_watch_calls(uint32_t *calls)
{
	calls[SYS_set_tid_address / 32] |= 1U << SYS_set_tid_address % 32;
	calls[SYS_sigaltstack / 32] |= 1U << SYS_sigaltstack % 32;
}
