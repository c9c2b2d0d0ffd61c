// SPDX-License-Identifier: MIT
/* The threads, processes and address spaces of a run, and the queue of those that can run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "errors.h"
#include "state.h"

struct thread *sched_find(const struct detpmu_sched *sched, uint32_t id)
{
	uint32_t index = id - DETPMU_FIRST_THREAD;

	return index < sched->threads.count ? sched->threads.at[index] : NULL;
}

static void copy_generated(struct detpmu_sched *sched, struct generated *copy,
			   const struct generated *model)
{
	*copy = (struct generated){ .nr_open = model->nr_open };
	list_for_each(range, &model->ranges)
		(void)sched_append(sched, &copy->ranges, *range);
	list_for_each(page, &model->pages)
		(void)sched_append(sched, &copy->pages, *page);
}

static struct space *make_space(struct detpmu_sched *sched, const struct space *model)
{
	struct space *space = sched_alloc(sched, sizeof(*space));

	if (!space)
		return NULL;
	if (model) {
		*space = *model;
		copy_generated(sched, &space->generated, &model->generated);
	}
	space->id = ++sched->spaces;
	space->users = 1;
	return space;
}

static void leave_space(struct space *space)
{
	if (--space->users)
		return;
	free(space->generated.ranges.at);
	free(space->generated.pages.at);
	free(space);
}

static struct process *make_process(struct detpmu_sched *sched, const struct thread *parent)
{
	struct process *process = sched_alloc(sched, sizeof(*process));
	struct space *space = parent ? parent->process->space : NULL;

	if (!process)
		return NULL;
	process->sched = sched;
	process->born = sched_now(sched);
	if (space && (parent->clone_flags & CLONE_VM)) {
		process->space = space;
		space->users++;
	} else {
		process->space = make_space(sched, space);
	}
	if (process->space)
		return process;
	free(process);
	return NULL;
}

/* Make room for every live thread, so that queueing one cannot fail. */
static bool grow_queue(struct detpmu_sched *sched)
{
	uint32_t capacity = sched->queue.capacity ? 2 * sched->queue.capacity : 16;
	struct thread **slots;

	if (sched->alive < sched->queue.capacity)
		return true;
	slots = sched_alloc(sched, capacity * sizeof(struct thread *));
	if (!slots)
		return false;
	for (uint32_t i = 0; i < sched->queue.count; i++) {
		slots[i] = sched_find(sched, detpmu_sched_runnable(sched, i));
		slots[i]->slot = i;
	}
	free(sched->queue.slots);
	sched->queue.slots = slots;
	sched->queue.head = 0;
	sched->queue.capacity = capacity;
	return true;
}

void sched_listen_to(struct thread *thread)
{
	struct epoll_event event = { .events = EPOLLPRI, .data.ptr = thread };

	if (epoll_ctl(thread->sched->epoll, EPOLL_CTL_ADD, detpmu_thread_fd(thread->info.handle),
		      &event))
		sched_fail(thread->sched, "watch a new thread", -errno);
}

/* @handle is at its first stop, and is closed if this fails. The thread is yet to be queued. */
struct thread *sched_adopt(struct detpmu_sched *sched, struct detpmu_thread *handle,
			   struct thread *parent)
{
	struct thread *thread = grow_queue(sched) ? sched_alloc(sched, sizeof(*thread)) : NULL;
	bool sibling = parent && (parent->clone_flags & CLONE_THREAD);

	if (!thread || !sched_append(sched, &sched->threads, thread)) {
		free(thread);
		detpmu_thread_close(handle);
		return NULL;
	}
	thread->process = sibling ? parent->process : make_process(sched, parent);
	if (!thread->process) {
		thread->info.standing = DETPMU_GONE;
		detpmu_thread_close(handle);
		return NULL;
	}

	thread->sched = sched;
	thread->id = DETPMU_FIRST_THREAD + sched->summary.threads++;
	thread->state = detpmu_thread_state(handle);
	thread->info.handle = handle;
	thread->info.standing = DETPMU_IN_TURN;
	thread->info.space = thread->process->space->id;
	thread->info.deadline_ns = DETPMU_FOREVER;
	thread->process->pid = thread->state->pid;
	thread->process->threads++;
	thread->process->threaded |= sibling;
	sched->alive++;
	sched_listen_to(thread);
	return thread;
}

bool sched_copy_space(struct thread *thread, const struct space *model)
{
	struct space *space = make_space(thread->sched, model);

	if (!space)
		return false;
	leave_space(thread->process->space);
	thread->process->space = space;
	thread->info.space = space->id;
	return true;
}

/* After an exec. */
void sched_new_space(struct thread *thread)
{
	sched_copy_space(thread, NULL);
	thread->process->threaded = false;
	thread->process->peak_kib = 0;
}

static void leave_process(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct process *process = thread->process;

	thread->process = NULL;
	sched->may_have_core |= thread->state->reason == DETPMU_EXIT_EXITED &&
				WIFSIGNALED(thread->state->u.exited.status);
	if (--process->threads)
		return;
	if (process == sched->root) {
		if (thread->state->reason == DETPMU_EXIT_EXITED)
			sched->summary.status = thread->state->u.exited.status;
		sched->root = NULL;
	}
	sched->process_ended(process);
	leave_space(process->space);
	free(process);
}

/* The thread has gone, or goes now. */
void sched_release(struct thread *thread)
{
	struct detpmu_thread *handle = thread->info.handle;

	if (thread->info.standing == DETPMU_GONE)
		return;
	if (thread->info.standing == DETPMU_RUNNABLE)
		sched_dequeue(thread);
	sched_forget_wait(thread);
	sched_leave_wait_queue(thread);
	leave_process(thread);
	free(thread->wait.saved);
	thread->sched->alive--;
	thread->info.standing = DETPMU_GONE;
	thread->info.handle = NULL;
	thread->state = NULL;
	detpmu_thread_close(handle);
}

void sched_advance(struct thread *thread, uint64_t count)
{
	struct detpmu_sched *sched = thread->sched;
	uint64_t ticks = count > thread->info.count ? count - thread->info.count : 0;

	thread->info.count += ticks;
	thread->process->ticks += ticks;
	if (ticks)
		thread->process->last_ran = thread->id;
	sched->summary.ticks += ticks;
	sched_pass_time(sched, sched_ticks_to_ns(sched, ticks));
}

static uint32_t slot_at(const struct detpmu_sched *sched, uint32_t index)
{
	return (sched->queue.head + index) & (sched->queue.capacity - 1);
}

void sched_enqueue(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;

	thread->info.standing = DETPMU_RUNNABLE;
	thread->slot = slot_at(sched, sched->queue.count++);
	sched->queue.slots[thread->slot] = thread;
}

/* The first thread takes its place. */
void sched_dequeue(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct thread *first = sched->queue.slots[sched->queue.head];

	first->slot = thread->slot;
	sched->queue.slots[first->slot] = first;
	sched->queue.head = slot_at(sched, 1);
	sched->queue.count--;
	thread->info.standing = DETPMU_IN_TURN;
}

void sched_undo_enqueue(struct thread *thread)
{
	thread->sched->queue.count--;
	thread->info.standing = DETPMU_IN_TURN;
}

void sched_undo_dequeue(struct thread *thread, uint32_t slot)
{
	__auto_type queue = &thread->sched->queue;

	queue->head = slot_at(thread->sched, queue->capacity - 1);
	queue->count++;
	if (slot != queue->head) {
		queue->slots[queue->head] = queue->slots[slot];
		queue->slots[queue->head]->slot = queue->head;
	}
	queue->slots[slot] = thread;
	thread->slot = slot;
	thread->info.standing = DETPMU_RUNNABLE;
}

uint32_t detpmu_sched_nr_runnable(const struct detpmu_sched *sched)
{
	return is_null(sched) ? 0 : sched->queue.count;
}

uint32_t detpmu_sched_runnable(const struct detpmu_sched *sched, uint32_t index)
{
	if (is_null(sched))
		return 0;
	return index < sched->queue.count ? sched->queue.slots[slot_at(sched, index)]->id : 0;
}

const struct detpmu_thread_info *detpmu_sched_thread(const struct detpmu_sched *sched,
						     uint32_t thread)
{
	const struct thread *found = is_null(sched) ? NULL : sched_find(sched, thread);

	return found ? &found->info : NULL;
}

struct detpmu_sched *sched_of(const struct thread *thread)
{
	return thread->sched;
}

struct process *sched_process(const struct thread *thread)
{
	return thread->process;
}

struct thread *sched_thread_of(const struct detpmu_sched *sched, pid_t pid)
{
	struct thread *thread = sched->current;

	for (size_t i = sched->threads.count;; thread = sched->threads.at[--i]) {
		if (thread && thread->process && thread->process->pid == pid)
			return thread;
		if (!i)
			return NULL;
	}
}

struct detpmu_thread *sched_handle(const struct thread *thread)
{
	return thread->info.handle;
}

void sched_cloning(struct thread *thread, unsigned long flags)
{
	thread->clone_flags = flags;
}
