// SPDX-License-Identifier: MIT
/*
 * Exclusive waits. Threads sleep in a poll for what only one of them can have, so each arrival
 * would wake them all. Only the oldest few of a queue watch for it. The rest watch nothing, and
 * whenever one of the few has ended its call, the next is woken to try for itself.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format.h"
#include "state.h"

/* More than one, so that who gets there first is still a policy's choice. */
#define WATCHERS	2

struct wait_queue {
	struct wait_key key;
	uint32_t watchers;
	bool is_short;		/* of watchers, and so in the run's list of such */

	TAILQ_HEAD(, thread) others;
	STAILQ_ENTRY(wait_queue) next_short;
};

static int by_key(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct wait_key));
}

static struct wait_queue *queue_for(struct detpmu_sched *sched, const struct wait_key *key)
{
	struct wait_queue **found = tfind(key, &sched->wait_queues, by_key), *queue;

	if (found)
		return *found;
	queue = sched_alloc(sched, sizeof(*queue));
	if (!queue)
		return NULL;
	queue->key = *key;
	TAILQ_INIT(&queue->others);
	if (tsearch(queue, &sched->wait_queues, by_key))
		return queue;
	free(queue);
	sched_fail(sched, "allocate memory", -ENOMEM);
	return NULL;
}

static void join(struct thread *thread, const struct wait_key *key)
{
	struct wait_queue *queue = queue_for(thread->sched, key);

	thread->wait_queue = queue;
	if (!queue)
		return;
	thread->watches = queue->watchers < WATCHERS && TAILQ_EMPTY(&queue->others);
	if (thread->watches)
		queue->watchers++;
	else
		TAILQ_INSERT_TAIL(&queue->others, thread, next_waiter);
}

void sched_leave_wait_queue(struct thread *thread)
{
	struct wait_queue *queue = thread->wait_queue;

	if (!queue)
		return;
	thread->wait_queue = NULL;
	if (thread->watches)
		queue->watchers--;
	else
		TAILQ_REMOVE(&queue->others, thread, next_waiter);
	if (!queue->is_short)
		STAILQ_INSERT_TAIL(&thread->sched->short_queues, queue, next_short);
	queue->is_short = true;
}

enum action sched_wait_exclusively(struct thread *thread, const struct wait_key *key,
				   enum action action)
{
	struct call *sleep = &thread->wait.sleep;

	if (action != CALL_WAITS || !sched_wakes_few(&thread->sched->setting))
		return action;
	/* Its descriptor can have come to mean another file. */
	if (thread->wait_queue && by_key(key, thread->wait_queue) != 0)
		sched_leave_wait_queue(thread);
	if (!thread->wait_queue)
		join(thread, key);
	if (!thread->wait_queue || thread->watches)
		return action;
	if (sleep->nr != SYS_ppoll)
		*sleep = (struct call){ .nr = SYS_ppoll };
	sched_watch_nothing(sleep);
	return action;
}

enum action sched_wait_exclusively_on(struct thread *thread, int fd, short events,
				      enum action action)
{
	struct detpmu_file file;
	struct wait_key key = { .events = events };

	if (sched_file(thread, fd, &file))
		return action;
	if (S_ISFIFO(file.mode) || S_ISSOCK(file.mode)) {
		key.space = file.device;
		key.object = file.inode;
		return sched_wait_exclusively(thread, &key, action);
	}
	/* A signalfd is ready for one thread and not for another. */
	if ((file.mode & S_IFMT) || thread->sched->has_signalfd)
		return action;
	key.object = file.id;
	return sched_wait_exclusively(thread, &key, action);
}

static void promote(struct wait_queue *queue, struct thread *thread)
{
	TAILQ_REMOVE(&queue->others, thread, next_waiter);
	thread->watches = true;
	queue->watchers++;
	if (thread->info.standing == DETPMU_WAITING && !thread->arrived && sched_end_sleep(thread))
		sched_unblock(thread);
}

void sched_fill_wait_queues(struct detpmu_sched *sched)
{
	struct wait_queue *queue;

	while ((queue = STAILQ_FIRST(&sched->short_queues))) {
		while (queue->watchers < WATCHERS && !TAILQ_EMPTY(&queue->others)) {
			/* It may have chosen its sleep already. This is called again after that. */
			if (TAILQ_FIRST(&queue->others) == sched->current)
				return;
			promote(queue, TAILQ_FIRST(&queue->others));
		}
		STAILQ_REMOVE_HEAD(&sched->short_queues, next_short);
		queue->is_short = false;
		if (!queue->watchers) {
			tdelete(queue, &sched->wait_queues, by_key);
			free(queue);
		}
	}
}

void sched_move_wait_queues(struct detpmu_sched *sched, const struct detpmu_file *was,
			    const struct detpmu_file *is)
{
	list_for_each(thread, &sched->threads) {
		struct wait_queue *queue = (*thread)->wait_queue;

		if (!queue || queue->key.space != was->device || queue->key.object != was->inode)
			continue;
		tdelete(queue, &sched->wait_queues, by_key);
		queue->key.object = is->inode;
		if (!tsearch(queue, &sched->wait_queues, by_key))
			sched_fail(sched, "allocate memory", -ENOMEM);
	}
}

void sched_wait_queues_close(struct detpmu_sched *sched)
{
	tdestroy(sched->wait_queues, free);
}
