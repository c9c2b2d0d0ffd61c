// SPDX-License-Identifier: MIT
/* The thread in its turn clones, execs or ends. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "engine.h"

/* For so many seconds of virtual time can descendants outlive the first process. */
#define LINGER_SECONDS	10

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

static bool mounts_fuse(const struct thread *thread)
{
	char name[32];
	FILE *comm;
	bool mounts;

	snprintf(name, sizeof(name), "/proc/%d/comm", thread->process->pid);
	comm = fopen(name, "re");
	if (!comm)
		return false;
	mounts = fgets(name, sizeof(name), comm) && strstr(name, "fusermount");
	fclose(comm);
	return mounts;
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
		if (mounts_fuse(thread))
			sched_refuse_fuse(sched);
		sched_warn(sched, "a program that gains privileges runs unscheduled");
		sched->unscheduled++;
	}
	sched_settle(sched);
	sched_resume_contenders(sched);
	thread->pc = 0;
	thread->regs_digest = (state->digest + status) ?: 1;
	snprintf(note, sizeof(note), WIFSIGNALED(status) ? "signal %d" : "status %d",
		 WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	sched_end_turn(ctx, DETPMU_EXITED, note);
}

static bool holds_output(struct thread *thread)
{
	for (int fd = STDOUT_FILENO; thread->process && fd <= STDERR_FILENO; fd++) {
		struct detpmu_file file = { .size = sizeof(file), .fd = fd };
		int copy = detpmu_thread_copy_file(thread->info.handle, &file);

		if (copy >= 0 && !close(copy) && sched_stdio(thread->sched, &file) >= 0)
			return true;
	}
	return false;
}

static void kill_descendants(struct detpmu_sched *sched, struct timer *timer)
{
	if (sched->queue.count || sched->timers.count || sched->outside_waits)
		sched_warn(sched, "processes were still running %d s after the program had ended, and were killed; to keep them, have it wait for them",
			   LINGER_SECONDS);
	sched_end(sched, DETPMU_ENDED, "the program has ended");
}

void sched_watch_descendants(struct detpmu_sched *sched)
{
	if (!sched->lingering.slot) {
		sched->lingering.fire = kill_descendants;
		sched_timer_start(sched, &sched->lingering,
				  sched_now(sched) + LINGER_SECONDS * NS_PER_SECOND);
	}
	if (sched->queue.count || sched->arrivals)
		return;
	list_for_each(thread, &sched->threads) {
		if (holds_output(*thread))
			return;
	}
	sched_end(sched, DETPMU_ENDED, "the program has ended");
}
