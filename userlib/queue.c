// SPDX-License-Identifier: MIT
/* Writing planned turns to a queue's ring, and reading their stops. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

struct detpmu_queue {
	int fd;
	uint64_t serial;	/* no two are alike in a process, and none is zero */
	pid_t owner;
	struct detpmu_queue_ring *ring;
	uint32_t ring_size;

	/* Numbers of turns. */
	uint32_t first;		/* of the last plan */
	uint32_t unread;	/* the oldest whose place is in use */

	bool under_way;
	int error;
	struct detpmu_thread *last;
	struct detpmu_thread *threads[];	/* by place */
};

int detpmu_queue_open(struct detpmu_session *session, uint32_t capacity,
		      struct detpmu_queue **queue)
{
	static unsigned long serials;
	struct detpmu_queue_config config = { .size = sizeof(config), .capacity = capacity };
	struct detpmu_queue *made;
	void *ring = MAP_FAILED;
	int fd;

	if (is_null(session) || is_null(queue))
		return -EINVAL;
	fd = call(session->fd, DETPMU_CREATE_QUEUE, &config);
	if (fd < 0)
		return fd;
	made = calloc(1, sizeof(*made) + capacity * sizeof(struct detpmu_thread *));
	if (made)
		ring = mmap(NULL, config.ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED) {
		free(made);
		close(fd);
		return -ENOMEM;
	}
	made->fd = fd;
	made->serial = __atomic_add_fetch(&serials, 1, __ATOMIC_RELAXED);
	made->owner = getpid();
	made->ring = ring;
	made->ring_size = config.ring_size;
	*queue = made;
	return 0;
}

void detpmu_queue_close(struct detpmu_queue *queue)
{
	if (!queue)
		return;
	/* A forked child has no such mapping, and may have put another there. */
	if (getpid() == queue->owner) {
		detpmu_queue_end(queue);
		munmap(queue->ring, queue->ring_size);
	}
	close(queue->fd);
	free(queue);
}

int detpmu_queue_fd(const struct detpmu_queue *queue)
{
	return is_null(queue) ? -EINVAL : queue->fd;
}

static size_t place_of(const struct detpmu_queue *queue, uint32_t turn)
{
	return turn & (queue->ring->capacity - 1);
}

static uint32_t started(const struct detpmu_queue *queue)
{
	return __atomic_load_n(&queue->ring->started, __ATOMIC_ACQUIRE);
}

static bool has_stop(const struct detpmu_queue *queue)
{
	return started(queue) - queue->unread > 1;
}

static int enrol(struct detpmu_queue *queue, struct detpmu_thread *thread)
{
	struct detpmu_register request = { .size = sizeof(request), .queue = queue->fd };
	int id;

	if (thread->queue == queue->serial)
		return 0;
	id = call(thread->fd, DETPMU_REGISTER, &request);
	if (id < 0)
		return id;
	thread->queue = queue->serial;
	thread->queue_id = id;
	return 0;
}

/* Whether @run goes beyond the fields that the first release had. */
static bool has_pc(const struct detpmu_run *run)
{
	return run->size > DETPMU_RUN_FIRST_SIZE;
}

static int check_turn(const struct detpmu_queue *queue, const struct detpmu_thread *thread,
		      const struct detpmu_run *run)
{
	if (is_null(queue) || is_null(thread) || is_null(run))
		return -EINVAL;
	if (run->size < DETPMU_RUN_FIRST_SIZE)
		return misuse("run->size is too small; give it the structure's sizeof");
	if ((has_pc(run) && (run->timeout_ns || run->result)) ||
	    (run->flags & ~(DETPMU_RUN_MARGIN | DETPMU_RUN_INEXACT | DETPMU_RUN_RELATIVE)))
		return misuse("a planned turn takes no timeout or result, and no flags but MARGIN, INEXACT and RELATIVE");
	if (thread->at_clone)
		return fail_because(-EBUSY, "the thread stands at DETPMU_EXIT_CLONED; run it by itself once");
	if (!queue->under_way && has_stop(queue))
		return fail_because(-EBUSY, "take the last plan's stops with detpmu_queue_next() first");
	return 0;
}

int detpmu_queue_add(struct detpmu_queue *queue, struct detpmu_thread *thread,
		     const struct detpmu_run *run)
{
	struct detpmu_queue_ring *ring;
	size_t place;
	int err = check_turn(queue, thread, run);

	if (err)
		return err;
	ring = queue->ring;
	place = place_of(queue, ring->planned);
	if (!queue->under_way)
		queue->unread = started(queue);
	if (ring->planned - queue->unread == ring->capacity)
		return fail_because(-ENOSPC, "the queue is full; run it, or open a larger one");
	err = enrol(queue, thread);
	if (err)
		return err;

	queue->threads[place] = thread;
	*(struct detpmu_planned_turn *)((char *)ring + ring->turn_offset +
					place * ring->turn_stride) = (struct detpmu_planned_turn){
		.thread = thread->queue_id,
		.flags = run->flags,
		.target = run->target,
		.margin = run->margin,
		.pc = has_pc(run) ? run->pc : 0,
	};
	__atomic_store_n(&ring->planned, ring->planned + 1, __ATOMIC_RELEASE);
	return 0;
}

/* The module has ended the plan. */
static int conclude(struct detpmu_queue *queue, int error)
{
	uint32_t end = started(queue);

	queue->under_way = false;
	queue->error = error ?: -(int)queue->ring->error;
	queue->last = end == queue->first ? NULL : queue->threads[place_of(queue, end - 1)];
	queue->ring->planned = end;
	return (int)(end - queue->first);
}

int detpmu_queue_run(struct detpmu_queue *queue, uint32_t flags, uint64_t timeout_ns)
{
	struct detpmu_run_queue run = { sizeof(run), flags, timeout_ns };
	int err;

	if (is_null(queue))
		return -EINVAL;
	if (queue->under_way)
		return fail_because(-EALREADY, "a plan is under way; call detpmu_queue_end() first");
	queue->first = started(queue);
	err = call(queue->fd, DETPMU_RUN_QUEUE, &run);
	queue->under_way = !err && (flags & DETPMU_RUN_NOWAIT);
	return queue->under_way ? 0 : conclude(queue, err) ?: err;
}

int detpmu_queue_end(struct detpmu_queue *queue)
{
	if (is_null(queue))
		return -EINVAL;
	if (queue->under_way)
		return call(queue->fd, DETPMU_END_PLAN, NULL) ?: conclude(queue, 0);
	queue->ring->planned = started(queue);
	return 0;
}

const struct detpmu_state *detpmu_queue_next(struct detpmu_queue *queue,
					     struct detpmu_thread **thread)
{
	const struct detpmu_queue_ring *ring;
	size_t place;

	if (is_null(queue) || !has_stop(queue))
		return NULL;
	ring = queue->ring;
	place = place_of(queue, queue->unread++);
	if (thread)
		*thread = queue->threads[place];
	return (const void *)((const char *)ring + ring->stop_offset + place * ring->stop_stride);
}

struct detpmu_thread *detpmu_queue_last(const struct detpmu_queue *queue, int *error)
{
	if (is_null(queue) || is_null(error))
		return NULL;
	*error = queue->error;
	return queue->last;
}
