// SPDX-License-Identifier: MIT
/*
 * Shared memory on PowerPC. With a hashed page table, the first store to a page that is
 * writable but clean takes an exception that the module cannot see. If that store is a
 * stwcx., it fails, and the count is in doubt. So such pages are made dirty in advance.
 * Private pages, and those of real files, take an ordinary fault instead.
 */
#include <linux/magic.h>
#include <sys/mman.h>

#include "families.h"
#include "state.h"
#include "syscalls.h"

/* Larger mappings are often sparse, and are left alone. */
#define MAX_PREFAULT	(64UL << 20)

static void make_dirty(struct thread *thread, const struct mapping *mapping)
{
	sched_call(thread, SYS_madvise, mapping->start, mapping->length, MADV_POPULATE_WRITE);
}

/* A fork does not copy the page tables of shared memory. */
void sched_prefault(struct thread *child)
{
	const struct space *space = child->process->space;

	for (size_t i = 0; i < ARRAY_SIZE(space->shared); i++) {
		if (space->shared[i].length)
			make_dirty(child, &space->shared[i]);
	}
}

#ifdef __powerpc__
static bool is_shared_memory(struct thread *thread, const struct call *call)
{
	struct detpmu_file file;

	if (!(call->args[3] & MAP_SHARED) || !(call->args[2] & PROT_WRITE))
		return false;
	return (call->args[3] & MAP_ANONYMOUS) ||
	       (!sched_file(thread, (int)call->args[4], &file) && file.magic == TMPFS_MAGIC);
}

static enum action on_map(struct thread *thread, struct call *call)
{
	struct space *space = thread->process->space;
	struct mapping *mapping;

	if (call->args[1] > MAX_PREFAULT || !is_shared_memory(thread, call))
		return CALL_PROCEED;
	/* An address has its low bits clear, and an error does not. */
	if (sched_perform(thread, call) & 0xfff)
		return CALL_DONE;
	mapping = &space->shared[space->nr_shared++ % ARRAY_SIZE(space->shared)];
	*mapping = (struct mapping){ call->result, call->args[1] };
	make_dirty(thread, mapping);
	sched_catch(thread->sched, SYS_munmap);
	return CALL_DONE;
}

static enum action on_unmap(struct thread *thread, struct call *call)
{
	struct space *space = thread->process->space;

	for (size_t i = 0; i < ARRAY_SIZE(space->shared); i++) {
		if (space->shared[i].start - call->args[0] < call->args[1])
			space->shared[i].length = 0;
	}
	return CALL_PROCEED;
}
#endif

const struct rule sched_prefault_rules[] = {
#ifdef __powerpc__
	RULE(mmap, on_map),
	{ .nr = SYS_munmap, .name = "munmap", .handle = on_unmap, .on_demand = true },
#endif
#ifdef SYS_mmap2
	RULE(mmap2, on_map),
#endif
	{ 0 },
};
