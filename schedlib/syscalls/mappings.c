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

static enum action on_protect(struct thread *thread, struct call *call)
{
	struct mapping range = { call->args[0], call->args[1] };

	sched_remove_markers(thread, range);
	if (!(call->args[2] & PROT_EXEC) && !sched_has_generated(thread, range))
		return CALL_PROCEED;
	sched_release_generated(thread, range);
	/* One that fails may have changed some of the range. */
	if (sched_perform(thread, call) || (call->args[2] & PROT_EXEC))
		sched_adopt_generated(thread, range);
	return CALL_DONE;
}

static void note_code(struct thread *thread, const struct call *call, struct mapping range)
{
	if (maps_code(call))
		sched_pin_mapping(thread, call);
	if (call->args[3] & MAP_SHARED)
		return;
	if (maps_code(call))
		sched_set_markers(thread, range);
	else
		sched_adopt_generated(thread, range);
}

static void note_shared(struct thread *thread, struct mapping range)
{
	struct space *space = thread->process->space;

	space->shared[space->nr_shared++ % ARRAY_SIZE(space->shared)] = range;
	make_dirty(thread, &range);
	sched_catch(thread->sched, SYS_munmap);
}

static enum action on_map(struct thread *thread, struct call *call)
{
	struct mapping range = { call->args[0], call->args[1] };
	bool shared = is_shared_memory(thread, call);
	bool noted = shared ? range.length <= MAX_PREFAULT : call->args[2] & PROT_EXEC;

	if (!noted && !sched_has_generated(thread, range))
		return CALL_PROCEED;
	if (!perform(thread, call))
		return CALL_DONE;
	range.start = call->result;
	sched_forget_generated(thread, range);
	if (noted && shared)
		note_shared(thread, range);
	else if (noted)
		note_code(thread, call, range);
	return CALL_DONE;
}

static enum action on_remap(struct thread *thread, struct call *call)
{
	struct mapping range = { call->args[0], call->args[1] };
	bool generated = sched_has_generated(thread, range);

	if (!thread->process->space->generated.ranges.count)
		return CALL_PROCEED;
	sched_release_generated(thread, range);
	if (perform(thread, call)) {
		struct mapping moved = { call->result, call->args[2] };

		sched_forget_generated(thread, moved);
		if (generated)
			sched_adopt_generated(thread, moved);
	}
	if (generated)
		sched_adopt_generated(thread, range);
	return CALL_DONE;
}

static enum action on_unmap(struct thread *thread, struct call *call)
{
	struct mapping range = { call->args[0], call->args[1] };
	struct space *space = thread->process->space;

	for (size_t i = 0; i < ARRAY_SIZE(space->shared); i++) {
		if (space->shared[i].start - range.start < range.length)
			space->shared[i].length = 0;
	}
	if (!sched_has_generated(thread, range))
		return CALL_PROCEED;
	if (perform(thread, call))
		sched_forget_generated(thread, range);
	return CALL_DONE;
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

#define HIDDEN_ON_DEMAND(call, handler) \
	{ .nr = SYS_##call, .name = #call, .handle = (handler), .on_demand = true, .hidden = true }

const struct rule sched_mapping_rules[] = {
#ifdef __powerpc__
	RULE(mmap, on_map),
	{ .nr = SYS_mprotect, .name = "mprotect", .handle = on_protect, .hidden = true },
	{ .nr = SYS_pkey_mprotect, .name = "pkey_mprotect", .handle = on_protect, .hidden = true },
	HIDDEN_ON_DEMAND(munmap, on_unmap),
	HIDDEN_ON_DEMAND(mremap, on_remap),
#else
	HIDDEN_ON_DEMAND(mmap, on_map),
#endif
#ifdef SYS_mmap2
	RULE(mmap2, on_map),
#endif
	{ 0 },
};
