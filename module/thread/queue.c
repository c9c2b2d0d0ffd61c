// SPDX-License-Identifier: GPL-2.0
/*
 * Planned turns: a thread that has reached its target starts the next run itself, and the
 * controller sleeps on. Any other stop is reported as ever, and ends the plan.
 *
 * Of the ring, only @planned and the turns are read, each once, and a turn is checked like
 * the argument of DETPMU_RUN.
 */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "trace.h"

#define FIRST_TURN	256

/* Checks @config, and fills in its size. Returns an ERR_PTR on failure. */
struct detpmu_queue *detpmu_queue_alloc(struct detpmu_queue_config *config)
{
	struct detpmu_buffer *buffer;
	struct detpmu_queue *queue;
	u32 first_stop;

	if (config->flags || !is_power_of_2(config->capacity))
		return ERR_PTR(-EINVAL);
	if (config->capacity > DETPMU_MAX_QUEUE_CAPACITY)
		return ERR_PTR(-ERANGE);
	first_stop = FIRST_TURN + config->capacity * sizeof(*queue->turns);
	config->ring_size = PAGE_ALIGN(first_stop + config->capacity * sizeof(*queue->stops));

	buffer = detpmu_buffer_alloc(config->ring_size);
	if (IS_ERR(buffer))
		return ERR_CAST(buffer);
	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue) {
		detpmu_buffer_free(buffer);
		return ERR_PTR(-ENOMEM);
	}
	kref_init(&queue->ref);
	queue->capacity = config->capacity;
	queue->buffer = buffer;
	queue->ring = detpmu_buffer_start(buffer);
	queue->turns = (void *)queue->ring + FIRST_TURN;
	queue->stops = (void *)queue->ring + first_stop;
	init_waitqueue_head(&queue->ended);
	spin_lock_init(&queue->lock);
	xa_init_flags(&queue->threads, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	*queue->ring = (struct detpmu_queue_ring){
		.capacity = queue->capacity,
		.turn_offset = FIRST_TURN,
		.turn_stride = sizeof(*queue->turns),
		.stop_offset = first_stop,
		.stop_stride = sizeof(*queue->stops),
	};
	return queue;
}

static void queue_free(struct kref *ref)
{
	struct detpmu_queue *queue = container_of(ref, struct detpmu_queue, ref);

	xa_destroy(&queue->threads);
	detpmu_buffer_free(queue->buffer);
	kfree(queue);
}

void detpmu_queue_put(struct detpmu_queue *queue)
{
	kref_put(&queue->ref, queue_free);
}

/* Returns the thread's number in @queue. */
int detpmu_queue_register(struct detpmu_queue *queue, struct detpmu_thread *t)
{
	int err;

	lockdep_assert_held(&t->ctl.mutex);
	if (t->ctl.queue)
		return t->ctl.queue == queue ? t->ctl.queue_id : -EEXIST;
	/* No turn of it can begin while its mutex is held. */
	err = xa_alloc_cyclic(&queue->threads, &t->ctl.queue_id, t, xa_limit_31b, &queue->next_id,
			      GFP_KERNEL_ACCOUNT);
	if (err < 0)
		return err;
	kref_get(&queue->ref);
	/* Pairs with queue_of(). */
	smp_store_release(&t->ctl.queue, queue);
	return t->ctl.queue_id;
}

static struct detpmu_queue *queue_of(struct detpmu_thread *t)
{
	/* Pairs with the store in detpmu_queue_register(). */
	return smp_load_acquire(&t->ctl.queue);
}

/* @t has a stop for its controller, which ends the plan if it is in its turn. In any context. */
void detpmu_queue_stopped(struct detpmu_thread *t)
{
	struct detpmu_queue *queue = queue_of(t);

	if (queue && cmpxchg(&queue->running, t, NULL) == t)
		wake_up_poll(&queue->ended, DETPMU_POLL_STOP);
}

/* Its descriptor is being closed. */
void detpmu_queue_unregister(struct detpmu_thread *t)
{
	struct detpmu_queue *queue = queue_of(t);

	if (!queue)
		return;
	spin_lock(&queue->lock);
	xa_erase(&queue->threads, t->ctl.queue_id);
	detpmu_queue_stopped(t);
	spin_unlock(&queue->lock);
}

/* From here on no turn begins, and the ring stays as it is. */
void detpmu_queue_end(struct detpmu_queue *queue)
{
	spin_lock(&queue->lock);
	if (xchg(&queue->running, NULL))
		wake_up_poll(&queue->ended, DETPMU_POLL_STOP);
	spin_unlock(&queue->lock);
}

static u32 place_of(const struct detpmu_queue *queue, u32 turn)
{
	return turn & (queue->capacity - 1);
}

/* Copy the next turn, and return its thread or an ERR_PTR. */
static struct detpmu_thread *read_turn(struct detpmu_queue *queue, struct detpmu_planned_turn *turn)
{
	/* Pairs with the controller's release: the turn is whole. */
	u32 waiting = smp_load_acquire(&queue->ring->planned) - queue->started;

	if (!waiting || waiting > queue->capacity)
		return ERR_PTR(waiting ? -EOVERFLOW : -ENODATA);
	memcpy(turn, &queue->turns[place_of(queue, queue->started)], sizeof(*turn));
	/* The copy is what gets checked and used. */
	barrier();
	return xa_load(&queue->threads, turn->thread) ?: ERR_PTR(-ENOENT);
}

static int parse_turn(struct detpmu_thread *t, const struct detpmu_planned_turn *turn,
		      struct detpmu_command *command)
{
	const struct detpmu_state *stop = &t->ctl.report;
	int err;

	if (t->ctl.detached || t->ctl.end.reason)
		return -ESRCH;
	if (turn->flags & ~DETPMU_TARGET_FLAGS)
		return -EINVAL;
	err = detpmu_parse_target(t, &command->target, turn->flags, &turn->target, turn->margin);
	if (err)
		return err;
	detpmu_parse_hint(t, &command->target, turn->pc);
	err = detpmu_place_command(t, command);
	/* A ring of empty turns would keep the thread in the kernel for ever. */
	if (!err && command->target.at.count == stop->position.count &&
	    command->target.at.since == stop->position.since)
		return -ERANGE;
	return err;
}

/* The ids stay those of the state page, which are in the controller's namespace. */
static void copy_stop(struct detpmu_state *to, const struct detpmu_thread *t)
{
	s32 tid = t->page->tid, own_tid = t->page->own_tid;
	s32 pid = t->page->pid, own_pid = t->page->own_pid;

	*to = t->ctl.report;
	to->tid = tid;
	to->pid = pid;
	to->own_tid = own_tid;
	to->own_pid = own_pid;
}

/* Give @t its turn, and write the stop of @last, if there is a turn before. */
static int start_turn(struct detpmu_queue *queue, struct detpmu_thread *t,
		      const struct detpmu_planned_turn *turn, const struct detpmu_thread *last)
{
	struct detpmu_command command = {};
	int err = 0;

	lockdep_assert_held(&queue->lock);
	/* A controller can hold it for as long as a page fault takes. */
	if (t != last && !mutex_trylock(&t->ctl.mutex))
		return -EBUSY;
	spin_lock(&t->ctl.lock);
	if (t == last)
		detpmu_set_stopped(t, DETPMU_RUNNING);
	else
		err = detpmu_check_stopped(t);
	err = err ?: parse_turn(t, turn, &command);
	if (!err) {
		if (last)
			copy_stop(&queue->stops[place_of(queue, queue->started - 1)], last);
		queue->pc = turn->pc;
		WRITE_ONCE(queue->running, t);
		/* Pairs with the controller's acquire: that stop is whole. */
		smp_store_release(&queue->ring->started, ++queue->started);
		t->ctl.command = command;
		WRITE_ONCE(t->ctl.phase, DETPMU_RUNNING);
	}
	spin_unlock(&t->ctl.lock);
	if (t != last)
		mutex_unlock(&t->ctl.mutex);
	return err;
}

/* Returns the thread whose turn has begun, which is yet to be woken, or an ERR_PTR. */
static struct detpmu_thread *start_next(struct detpmu_queue *queue,
					const struct detpmu_thread *last)
{
	struct detpmu_planned_turn turn;
	struct detpmu_thread *t = read_turn(queue, &turn);
	int err = PTR_ERR_OR_ZERO(t) ?: start_turn(queue, t, &turn, last);

	WRITE_ONCE(queue->ring->error, err == -ENODATA ? 0 : -err);
	return err ? ERR_PTR(err) : t;
}

int detpmu_queue_begin(struct detpmu_queue *queue, bool waits)
{
	struct detpmu_thread *t;

	spin_lock(&queue->lock);
	t = READ_ONCE(queue->running) ? ERR_PTR(-EALREADY) : start_next(queue, NULL);
	if (!IS_ERR(t))
		detpmu_wake_parked(t, waits);
	spin_unlock(&queue->lock);
	return PTR_ERR_OR_ZERO(t);
}

static bool is_as_planned(const struct detpmu_queue *queue, const struct detpmu_thread *t)
{
	const struct detpmu_state *stop = &t->ctl.report;

	return READ_ONCE(queue->running) == t && stop->reason == DETPMU_EXIT_REACHED &&
	       stop->flags == DETPMU_STATE_PARKED && !stop->doubts && !t->activity.blocked &&
	       !test_bit(DETPMU_HAS_WOKEN, &t->activity.state) &&
	       (!queue->pc || queue->pc == stop->regs.pc);
}

/* Leave @t as if its controller had collected its stop, and wake @next. */
static void hand_over(struct detpmu_thread *t, struct detpmu_thread *next)
{
	spin_lock(&t->ctl.lock);
	copy_stop(t->page, t);
	detpmu_set_stopped(t, DETPMU_COLLECTED);
	spin_unlock(&t->ctl.lock);
	wake_up_poll(&t->ctl.stopped, DETPMU_POLL_STOP);

	WRITE_ONCE(t->park.hands_over, true);
	detpmu_wake_parked(next, true);
	WRITE_ONCE(t->park.hands_over, false);
}

/* In the park, with a stop in the report. Returns true if the next turn has begun instead. */
bool detpmu_queue_advance(struct detpmu_thread *t)
{
	struct detpmu_queue *queue = queue_of(t);
	struct detpmu_thread *next = NULL;

	if (!queue)
		return false;
	spin_lock(&queue->lock);
	if (is_as_planned(queue, t))
		next = start_next(queue, t);
	if (!IS_ERR_OR_NULL(next)) {
		trace_detpmu_stop(t, &t->ctl.report);
		t->park.awaits_run = true;
		if (next != t)
			hand_over(t, next);
	}
	spin_unlock(&queue->lock);
	return !IS_ERR_OR_NULL(next);
}
