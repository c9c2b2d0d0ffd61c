// SPDX-License-Identifier: MIT
/* The thread in its turn clones, execs or ends. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "engine.h"

void sched_on_cloned(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct detpmu_thread *handle;
	struct thread *child;
	int reason = detpmu_thread_child(thread->info.handle, &handle);

	if (reason) {
		sched_fail(sched, "take over a new thread", reason);
		return;
	}
	do
		reason = detpmu_thread_wait(handle);
	while (reason == -EINTR);
	child = sched_adopt(sched, handle, thread);
	if (child && reason == DETPMU_EXIT_STARTED) {
		if (!(thread->clone_flags & CLONE_VM))
			sched_prefault(child);
		sched_enqueue(child);
		sched->company = true;
	} else if (child && reason == DETPMU_EXIT_EXITED) {
		sched_release(child);
	} else {
		sched_fail(sched, "take over a new thread",
			   reason < 0 ? reason : -detpmu_thread_state(handle)->u.detached.error);
	}
}

void sched_on_exec(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	struct image image = { 0 };
	char note[sizeof(image) + 1];

	thread->base = thread->info.count;
	sched_settle(thread->sched);
	sched_new_space(thread);
	sched_mark(thread);
	sched_pin_exec(thread, &image);
	sched_digest(thread, image.build_id, strlen(image.build_id));
	snprintf(note, sizeof(note), "%s %s", image.path, image.build_id);
	sched_end_turn(ctx, DETPMU_EXECUTED, note);
}

void sched_on_gone(struct turn_ctx *ctx)
{
	struct thread *thread = ctx->thread;
	const struct detpmu_state *state = thread->state;
	struct detpmu_sched *sched = thread->sched;
	int status = state->reason == DETPMU_EXIT_EXITED ? state->u.exited.status & ~WCOREFLAG : 0;
	char note[32];

	if (state->reason == DETPMU_EXIT_DETACHED) {
		if (state->u.detached.error != EPERM || thread->process == sched->root) {
			sched_end(sched, DETPMU_FAILED, "lost control of thread %u: %s", thread->id,
				  state->u.detached.error == EPERM ?
				  "it ran a program that gains privileges or is unreadable" :
				  strerror(state->u.detached.error));
			return;
		}
		sched_warn(sched, "a program that gains privileges runs unscheduled");
		sched->unscheduled++;
	}
	sched_settle(sched);
	thread->pc = 0;
	thread->regs_digest = (state->digest + status) ?: 1;
	snprintf(note, sizeof(note), WIFSIGNALED(status) ? "signal %d" : "status %d",
		 WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	sched_end_turn(ctx, DETPMU_EXITED, note);
}
