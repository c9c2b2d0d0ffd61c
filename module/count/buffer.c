// SPDX-License-Identifier: GPL-2.0
/* The memory of a ring: mapped by user space, and charged to the user who made it. */
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "count.h"

struct detpmu_buffer {
	void *start;
	u32 size;
	kuid_t owner;
	struct list_head node;		/* under buffers_mutex */
};

/* Not in user->locked_vm, where an allowance of ours would use up that of perf and io_uring. */
static LIST_HEAD(buffers);
static DEFINE_MUTEX(buffers_mutex);

static int charge(struct detpmu_buffer *buffer)
{
	struct detpmu_buffer *other;
	u64 used = buffer->size;
	int err = 0;

	buffer->owner = current_uid();
	mutex_lock(&buffers_mutex);
	list_for_each_entry(other, &buffers, node)
		used += uid_eq(other->owner, buffer->owner) ? other->size : 0;
	if (used > DETPMU_RING_BYTES_PER_USER &&
	    used - DETPMU_RING_BYTES_PER_USER > rlimit(RLIMIT_MEMLOCK) && !capable(CAP_IPC_LOCK))
		err = -EDQUOT;
	else
		list_add(&buffer->node, &buffers);
	mutex_unlock(&buffers_mutex);
	return err;
}

/* @size is of whole pages, which come zeroed. Returns an ERR_PTR on failure. */
struct detpmu_buffer *detpmu_buffer_alloc(u32 size)
{
	struct detpmu_buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT);
	int err;

	if (!buffer)
		return ERR_PTR(-ENOMEM);
	buffer->size = size;
	err = charge(buffer);
	if (err) {
		kfree(buffer);
		return ERR_PTR(err);
	}
	buffer->start = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!buffer->start) {
		detpmu_buffer_free(buffer);
		return ERR_PTR(-ENOMEM);
	}
	return buffer;
}

void detpmu_buffer_free(struct detpmu_buffer *buffer)
{
	mutex_lock(&buffers_mutex);
	list_del(&buffer->node);
	mutex_unlock(&buffers_mutex);
	vfree(buffer->start);
	kfree(buffer);
}

void *detpmu_buffer_start(const struct detpmu_buffer *buffer)
{
	return buffer->start;
}

int detpmu_buffer_map(const struct detpmu_buffer *buffer, struct vm_area_struct *vma)
{
	unsigned long offset;
	int err = 0;

	if (vma->vm_pgoff || vma->vm_end - vma->vm_start != buffer->size ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	for (offset = 0; offset < buffer->size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(buffer->start + offset));
	return err;
}
