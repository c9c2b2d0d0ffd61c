// SPDX-License-Identifier: GPL-2.0
/* The ring of samples or steps that a session shares with its reader. */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "count.h"

#define FIRST_PLACE	256

struct detpmu_ring_buffer {
	/* Constant. */
	struct detpmu_sampling config;
	struct detpmu_buffer *buffer;
	u32 stride;			/* the size of an entry */
	struct detpmu_ring *shared;	/* the reader can write it all, so only @tail is read */
	wait_queue_head_t *readers;	/* woken at the watermark */

	raw_spinlock_t lock;		/* guards the rest; raw, since a hard timer takes it */
	u32 head;			/* entries written */
	u64 lost;			/* and those that were not */
};

static int check_config(const struct detpmu_sampling *config)
{
	unsigned int kinds = !!config->every + !!config->interval_ns + !!config->flags;

	if ((config->flags & ~DETPMU_SAMPLING_STEPS) || config->reserved || kinds != 1 ||
	    !is_power_of_2(config->capacity) || config->watermark > config->capacity)
		return -EINVAL;
	if (config->capacity > DETPMU_MAX_RING_CAPACITY)
		return -ERANGE;
	if (config->flags)
		return 0;
	if (config->every)
		return config->every < DETPMU_MIN_SAMPLE_EVERY || config->every > DETPMU_MAX_COUNT ?
		       -ERANGE : 0;
	return config->interval_ns < DETPMU_MIN_SAMPLE_INTERVAL_NS ||
	       config->interval_ns > DETPMU_MAX_SAMPLE_INTERVAL_NS ? -ERANGE : 0;
}

/* Checks @config, and fills in its size. Returns an ERR_PTR on failure. */
struct detpmu_ring_buffer *detpmu_ring_alloc(struct detpmu_sampling *config,
					     wait_queue_head_t *readers)
{
	u32 stride = config->flags ? sizeof(struct detpmu_step) : sizeof(struct detpmu_sample);
	struct detpmu_ring_buffer *ring;
	struct detpmu_buffer *buffer;
	int err = check_config(config);

	if (err)
		return ERR_PTR(err);
	config->ring_size = PAGE_ALIGN(FIRST_PLACE + config->capacity * stride);

	buffer = detpmu_buffer_alloc(config->ring_size);
	if (IS_ERR(buffer))
		return ERR_CAST(buffer);
	ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring) {
		detpmu_buffer_free(buffer);
		return ERR_PTR(-ENOMEM);
	}
	ring->config = *config;
	ring->buffer = buffer;
	ring->shared = detpmu_buffer_start(buffer);
	ring->stride = stride;
	ring->readers = readers;
	raw_spin_lock_init(&ring->lock);
	ring->shared->capacity = config->capacity;
	ring->shared->offset = FIRST_PLACE;
	ring->shared->stride = stride;
	return ring;
}

void detpmu_ring_free(struct detpmu_ring_buffer *ring)
{
	if (!ring)
		return;
	detpmu_buffer_free(ring->buffer);
	kfree(ring);
}

int detpmu_ring_map(struct detpmu_ring_buffer *ring, struct vm_area_struct *vma)
{
	return detpmu_buffer_map(ring->buffer, vma);
}

static u32 unread(const struct detpmu_ring_buffer *ring)
{
	/* Pairs with the reader's release of the tail: it has finished with those places. */
	return READ_ONCE(ring->head) - smp_load_acquire(&ring->shared->tail);
}

bool detpmu_ring_is_ready(struct detpmu_ring_buffer *ring)
{
	return unread(ring) >= max(ring->config.watermark, 1U);
}

/*
 * Not for an NMI or a switch. Gives the place to fill in, or NULL if the ring is full.
 * detpmu_ring_end() must follow either way; its @missed samples were never taken.
 */
void *detpmu_ring_begin(struct detpmu_ring_buffer *ring)
	__acquires(&ring->lock)
{
	u32 capacity = ring->config.capacity;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&ring->lock);
	if (unread(ring) >= capacity)
		return NULL;
	return (void *)ring->shared + FIRST_PLACE + (ring->head & (capacity - 1)) * ring->stride;
}

void detpmu_ring_end(struct detpmu_ring_buffer *ring, const void *place, u64 missed)
	__releases(&ring->lock)
{
	if (place) {
		WRITE_ONCE(ring->head, ring->head + 1);
		/* Pairs with the reader's acquire: the entry is whole. */
		smp_store_release(&ring->shared->head, ring->head);
	} else {
		missed++;
	}
	if (missed) {
		ring->lost += missed;
		ring->shared->lost = ring->lost;
	}
	raw_spin_unlock(&ring->lock);

	if (detpmu_ring_is_ready(ring) && wq_has_sleeper(ring->readers))
		wake_up_poll(ring->readers, EPOLLIN | EPOLLRDNORM);
}
