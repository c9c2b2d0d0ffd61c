/* SPDX-License-Identifier: GPL-2.0 */
/* The ring of samples that a session shares with its reader. */
#ifndef DETPMU_RING_H
#define DETPMU_RING_H

#include <linux/detpmu.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

struct vm_area_struct;

/**
 * struct detpmu_ring_buffer - the kernel's side of a ring
 * @config: constant
 * @shared: the mapping. The reader can write all of it, so only @tail is ever read.
 * @readers: woken at the watermark
 * @lock: guards the rest. Raw, since a hard timer takes it.
 * @head: samples written
 * @lost: and those that were not
 */
struct detpmu_ring_buffer {
	struct detpmu_sampling config;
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

/* With IRQs off, but not in an NMI or a switch. @missed samples were never taken. */
void detpmu_ring_write(struct detpmu_ring_buffer *ring, const struct detpmu_sample *sample,
		       u64 missed);

#endif /* DETPMU_RING_H */
