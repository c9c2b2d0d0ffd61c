// SPDX-License-Identifier: MIT
/*
 * New code gets its traps; and on PowerPC, where a stwcx. must not fail unseen, its markers.
 *
 * Some code can have no markers. With a hashed page table, the first store to a shared page that
 * is writable but clean takes an exception that the module cannot see. So such pages are made
 * dirty in advance. Private pages, and those of real files, take an ordinary fault instead.
 */
#include <linux/magic.h>
#include <sys/mman.h>

#include "families.h"
#include "state.h"
#include "syscalls.h"
#include "virt.h"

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

/* Returns whether it succeeded: an address has its low bits clear, and an error does not. */
static bool perform(struct thread *thread, struct call *call)
{
	return !(sched_perform(thread, call) & 0xfff);
}

static bool maps_code(const struct call *call)
{
	return (call->args[2] & PROT_EXEC) && !(call->args[3] & MAP_ANONYMOUS);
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

static bool makes_code(const struct call *call)
{
	return (call->args[2] & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC;
}

static enum action on_protect(struct thread *thread, struct call *call)
{
	struct mapping range = { call->args[0], call->args[1] };

	if (!makes_code(call)) {
		sched_remove_markers(thread, range);
		return CALL_PROCEED;
	}
	if (perform(thread, call))
		sched_set_markers(thread, range);
	return CALL_DONE;
}

static enum action on_map(struct thread *thread, struct call *call)
{
	struct space *space = thread->process->space;
	struct mapping *mapping;

	if (maps_code(call) && !is_shared_memory(thread, call)) {
		if (!perform(thread, call))
			return CALL_DONE;
		sched_pin_mapping(thread, call);
		if (makes_code(call) && !(call->args[3] & MAP_SHARED))
			sched_set_markers(thread, (struct mapping){ call->result, call->args[1] });
		return CALL_DONE;
	}
	if (call->args[1] > MAX_PREFAULT || !is_shared_memory(thread, call))
		return CALL_PROCEED;
	if (!perform(thread, call))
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
#else
static enum action on_map(struct thread *thread, struct call *call)
{
	if (!maps_code(call))
		return CALL_PROCEED;
	if (perform(thread, call))
		sched_pin_mapping(thread, call);
	return CALL_DONE;
}
#endif

const struct rule sched_mapping_rules[] = {
#ifdef __powerpc__
	RULE(mmap, on_map),
	{ .nr = SYS_mprotect, .name = "mprotect", .handle = on_protect, .hidden = true },
	{ .nr = SYS_pkey_mprotect, .name = "pkey_mprotect", .handle = on_protect, .hidden = true },
	{ .nr = SYS_munmap, .name = "munmap", .handle = on_unmap, .on_demand = true },
#else
	{ .nr = SYS_mmap, .name = "mmap", .handle = on_map, .on_demand = true, .hidden = true },
#endif
#ifdef SYS_mmap2
	RULE(mmap2, on_map),
#endif
	{ 0 },
};
