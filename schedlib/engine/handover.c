// SPDX-License-Identifier: MIT
/* Letting a program go, stopped where it stands, or killing it. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine.h"
#include "errors.h"

#define STOP_POLL_US	1000
#define STOP_POLLS	5000

static bool has_stopped(const struct detpmu_state *state)
{
	char path[64], line[512] = "";
	const char *name_end;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", state->pid, state->tid);
	file = fopen(path, "re");
	if (!file)
		return false;
	name_end = fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;
	fclose(file);
	return name_end && name_end[1] && name_end[2] == 'T';
}

static int note_stopped(struct thread *thread)
{
	int pidfd = (int)syscall(SYS_pidfd_open, thread->process->pid, 0);

	if (pidfd < 0)
		return -errno;
	thread->process->stopped = pidfd + 1;
	return detpmu_thread_signal(thread->info.handle, SIGSTOP);
}

/*
 * The first thread to take the signal stops its whole process. The others must not
 * be free before that, and a signal each would leave more for the debugger to see.
 */
static int stop_process(struct thread *thread)
{
	int err = note_stopped(thread) ?: detpmu_thread_detach(thread->info.handle);

	for (int polls = 0; !err && !has_stopped(thread->state); polls++) {
		if (polls == STOP_POLLS)
			return -ETIME;
		usleep(STOP_POLL_US);
	}
	return err;
}

/* Such a thread takes no signal until its child has exec'd. */
static bool is_in_vfork(const struct thread *thread)
{
	return thread->info.standing == DETPMU_WAITING && (thread->clone_flags & CLONE_VFORK);
}

static bool is_parked(const struct thread *thread)
{
	return thread->process && (thread->state->flags & DETPMU_STATE_PARKED);
}

static bool is_pinned(const struct space *space)
{
	return space->nr_marked || space->has_traps || space->generated.ranges.count;
}

/* Code can be changed only through a thread that is parked. SIGSTOP would end the wait anyway. */
static void unpin_blocked(struct thread *thread)
{
	detpmu_thread_cancel(thread->info.handle);
	sched_settle(thread->sched);
	if (is_parked(thread))
		sched_unpin(thread);
}

int detpmu_sched_hand_over(struct detpmu_sched *sched)
{
	struct thread **threads;
	size_t count;
	int err = 0;

	if (is_null(sched))
		return -EINVAL;
	if (!sched->outcome || sched->running || sched->handed_over)
		return misuse("a run can be handed over once, after detpmu_sched_run() has returned");
	if (!sched->alive)
		return fail_because(-ESRCH, "the program has ended, so there is nothing to hand over");
	threads = sched->threads.at;
	count = sched->threads.count;
	sched->halting = false;

	for (size_t i = 0; i < count; i++) {
		if (is_parked(threads[i]))
			sched_unpin(threads[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (threads[i]->process && is_pinned(threads[i]->process->space))
			unpin_blocked(threads[i]);
	}
	for (size_t i = 0; i < count && !err; i++) {
		if (threads[i]->process && !threads[i]->process->stopped &&
		    !is_in_vfork(threads[i]))
			err = stop_process(threads[i]);
	}
	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		if (!threads[i]->process)
			continue;
		if (!threads[i]->process->stopped)
			note_stopped(threads[i]);
		detpmu_thread_detach(threads[i]->info.handle);
	}
	while (detpmu_session_settle(sched->config.session) == -EINTR)
		;
	sched->handed_over = true;
	return 0;
}

void sched_kill(struct thread *thread)
{
	struct process *process = thread->process;

	if (!process)
		return;
	if (!thread->sched->handed_over)
		detpmu_thread_signal(thread->info.handle, SIGKILL);
	if (process->stopped) {
		/* Its pid may be another's by now. */
		syscall(SYS_pidfd_send_signal, process->stopped - 1, SIGKILL, NULL, 0);
		close(process->stopped - 1);
		process->stopped = 0;
	}
}

static bool await_end(const struct process *process)
{
	struct pollfd end = { (int)syscall(SYS_pidfd_open, process->pid, 0), POLLIN, 0 };

	if (end.fd < 0)
		return errno == ESRCH;
	while (poll(&end, 1, -1) < 0 && errno == EINTR)
		;
	close(end.fd);
	return end.revents;
}

bool sched_await_ends(const struct detpmu_sched *sched)
{
	list_for_each(thread, &sched->threads) {
		if ((*thread)->process && !await_end((*thread)->process))
			return false;
	}
	return true;
}
