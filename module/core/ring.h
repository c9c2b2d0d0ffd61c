/* SPDX-License-Identifier: GPL-2.0 */
/* The ring of samples or steps that a session shares with its reader. */
#ifndef DETPMU_RING_H
#define DETPMU_RING_H

#include <linux/detpmu.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

struct vm_area_struct;

/**
 * struct detpmu_ring_buffer - the kernel's side of a ring
 * @config: constant
 * @owner: the user who is charged for it
 * @node: in the list of all rings
 * @stride: the size of an entry
 * @shared: the mapping. The reader can write all of it, so only @tail is ever read.
 * @readers: woken at the watermark
 * @lock: guards the rest. Raw, since a hard timer takes it.
 * @head: entries written
 * @lost: and those that were not
 */
struct detpmu_ring_buffer {
	struct detpmu_sampling config;
	kuid_t owner;
	struct list_head node;
	u32 stride;
	struct detpmu_ring *shared;
	wait_queue_head_t *readers;
	raw_spinlock_t lock;
	u32 head;
	u64 lost;
};

/* Checks @config, and fills in its size. Returns an ERR_PTR on failure. */
struct detpmu_ring_buffer *detpmu_ring_alloc(struct detpmu_sampling *config,
					     wait_queue_head_t *readers);
/* Takes NULL. */
void detpmu_ring_free(struct detpmu_ring_buffer *ring);
int detpmu_ring_map(struct detpmu_ring_buffer *ring, struct vm_area_struct *vma);
bool detpmu_ring_is_ready(struct detpmu_ring_buffer *ring);

static inline bool detpmu_ring_holds_steps(const struct detpmu_ring_buffer *ring)
{
	return ring && (ring->config.flags & DETPMU_SAMPLING_STEPS);
}

/*
 * With IRQs off, but not in an NMI or a switch. The first gives the place to fill
 * in, or NULL if the ring is full, and the second must follow either way. @missed
 * samples were never taken.
 */
void *detpmu_ring_begin(struct detpmu_ring_buffer *ring);
void detpmu_ring_end(struct detpmu_ring_buffer *ring, const void *place, u64 missed);

#endif /* DETPMU_RING_H */
