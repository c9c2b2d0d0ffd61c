// SPDX-License-Identifier: MIT
/*
 * Several threads that wait for one file's locks, or for room in one queue.
 *
 * Linux wakes them together and lets them race. So before a call that can end their waits they
 * are all taken out of the kernel, and after it they are put back one by one, oldest first.
 */
#include "families.h"
#include "state.h"
#include "syscalls.h"

static bool contends(const struct thread *thread, uint64_t object)
{
	return thread->info.standing == DETPMU_WAITING && !thread->arrived && thread->wait.object &&
	       (object == ANY_OBJECT || thread->wait.object == object);
}

/* Those that have stopped waiting leave the list. Returns how many wait for @object. */
static size_t count_contenders(struct detpmu_sched *sched, uint64_t object)
{
	size_t kept = 0, count = 0;

	list_for_each(thread, &sched->contenders) {
		count += contends(*thread, object);
		if (contends(*thread, ANY_OBJECT))
			sched->contenders.at[kept++] = *thread;
	}
	sched->contenders.count = kept;
	return count;
}

bool sched_hold_contenders(struct detpmu_sched *sched, uint64_t object)
{
	if (count_contenders(sched, object) < 2)
		return false;
	/* The youngest first, since one that leaves wakes those behind it. */
	for (size_t i = sched->contenders.count; i--;) {
		struct thread *thread = sched->contenders.at[i];

		if (contends(thread, object))
			thread->wait.held = sched_end_sleep(thread);
	}
	return true;
}

void sched_resume_contenders(struct detpmu_sched *sched)
{
	list_for_each(at, &sched->contenders) {
		struct thread *thread = *at;
		int reason;

		if (!thread->wait.held || thread->info.standing != DETPMU_WAITING)
			continue;
		thread->wait.held = false;
		reason = sched_detour(thread, thread->wait.sleep.nr, thread->wait.sleep.args, 0);
		if (reason == DETPMU_EXIT_RETURNED || reason == DETPMU_EXIT_WOKEN)
			sched_unblock(thread);
		else if (reason != DETPMU_EXIT_BLOCKED)
			sched_release(thread);
	}
}

void sched_attempt_among(struct thread *thread, struct call *call, uint64_t object)
{
	bool held = sched_hold_contenders(thread->sched, object);

	call->result = sched_attempt(thread, call->nr, call->args);
	if (held)
		sched_resume_contenders(thread->sched);
}

static enum action resume(struct thread *thread, struct call *call)
{
	return sched_done(call, thread->wait.sleep.result);
}

enum action sched_sleep_through(struct thread *thread, struct call *call)
{
	return sched_sleep_in(thread, call, resume);
}

enum action sched_contend(struct thread *thread, struct call *call, uint64_t object)
{
	struct detpmu_sched *sched = thread->sched;

	if (call->result == -EAGAIN || call->result == -EACCES)
		return CALL_YIELD;
	if (!sched_was_cut_short(call->result) || thread->wait.signalled)
		return CALL_DONE;
	/* A close releases locks. */
	if (count_contenders(sched, object))
		sched_catch(sched, SYS_close);
	sched_append(sched, &sched->contenders, thread);
	thread->wait.object = object;
	return sched_sleep_through(thread, call);
}
