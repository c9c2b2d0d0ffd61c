// SPDX-License-Identifier: GPL-2.0
/*
 * Breakpoints and watchpoints. They are in the program only while one thread runs in user mode,
 * so no system call, child or other thread meets them. What trips is an instruction that faults,
 * which the module takes back, and that is then stepped with everything lifted.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "debuginfo.h"
#include "internal.h"

struct patch {
	uint64_t address;
	uint8_t original[sizeof(uint32_t)];
};

struct protection {
	uint64_t page;
	int original;
};

struct value {
	size_t length;		/* that could be read */
	uint8_t bytes[MAX_WATCHED];
};

static uint32_t holder;		/* the thread that they were set through */
static DECLARE_LIST(struct patch, patches);
static DECLARE_LIST(struct protection, protections);
static struct maps maps;
static struct value values[MAX_WATCHPOINTS];
/* The watchpoint that each debug register is a part of. */
static size_t owners[DETPMU_MAX_WATCHES];

bool traps_has_breakpoint(uint64_t pc)
{
	for (size_t i = 0; i < common->nr_breakpoints; i++) {
		if (common->breakpoints[i].address == pc)
			return true;
	}
	return false;
}

static bool patch(uint64_t address, const void *code)
{
	return detpmu_thread_patch(thread_handle(holder), address, code, target_breakpoint_size) ==
	       (ssize_t)target_breakpoint_size;
}

bool traps_set_breakpoints(uint32_t thread, bool checks)
{
	holder = thread;
	for (size_t i = 0; i < common->nr_breakpoints; i++) {
		const struct breakpoint *breakpoint = &common->breakpoints[i];
		struct patch added = { .address = breakpoint->address };
		uint64_t code = 0;

		if (inferior_read(added.address, &code, sizeof(code)) < target_breakpoint_size ||
		    (checks && code != breakpoint->code) ||
		    !target_can_break_at(added.address))
			continue;
		memcpy(added.original, &code, sizeof(added.original));
		list_add(&patches, added);
	}
	list_for_each(added, &patches) {
		if (!patch(added->address, target_breakpoint))
			return false;
	}
	return true;
}

static bool protect(uint64_t page, int protection)
{
	const unsigned long args[6] = { page, getpagesize(), protection };

	return !sched_debug_call(replica_sched, holder, SYS_mprotect, args);
}

static const struct mapping *mapping_at(uint64_t address)
{
	if (!maps.count)
		maps_read(&maps, inferior_tid());
	list_for_each(mapping, &maps) {
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return NULL;
}

static bool watch_page(uint64_t page, bool reads)
{
	const struct mapping *mapping = mapping_at(page);
	int original;

	if (!mapping || !(mapping->writable || (reads && mapping->readable)))
		return true;
	original = PROT_READ | (mapping->writable ? PROT_WRITE : 0) |
		   (mapping->executable ? PROT_EXEC : 0);
	list_add(&protections, { page, original });
	return protect(page, reads ? PROT_NONE : original & ~PROT_WRITE);
}

/* Those that reads hit come last, since they take the most away. */
bool traps_protect_pages(uint32_t thread)
{
	uint64_t size = getpagesize();

	holder = thread;
	for (int reads = 0; reads < 2; reads++) {
		for (size_t i = 0; i < common->nr_watchpoints; i++) {
			const struct watchpoint *watch = &common->watchpoints[i];
			uint64_t page = watch->address & -size;

			for (; watch->reads == reads && page < watch->address + watch->length;
			     page += size) {
				if (!watch_page(page, reads))
					return false;
			}
		}
	}
	return true;
}

void traps_lift(void)
{
	if (thread_handle(holder)) {
		list_for_each(added, &patches)
			patch(added->address, added->original);
		list_for_each(added, &protections)
			protect(added->page, added->original);
	}
	holder = 0;
	list_free(&patches);
	list_free(&protections);
}

void traps_forget_maps(void)
{
	maps_free(&maps);
}

bool traps_fill_watches(struct detpmu_watch *watches)
{
	size_t used = 0;

	for (size_t i = 0; i < common->nr_watchpoints; i++) {
		const struct watchpoint *watch = &common->watchpoints[i];
		uint64_t address = watch->address, end = address + watch->length;

		while (address < end) {
			uint32_t length = sizeof(uint64_t);

			if (used == target_watches) {
				memset(watches, 0, used * sizeof(*watches));
				return false;
			}
			while (address % length || address + length > end)
				length /= 2;
			owners[used] = i;
			watches[used++] = (struct detpmu_watch){
				address, length, watch->reads ? DETPMU_WATCH_READS : 0
			};
			address += length;
		}
	}
	return true;
}

static struct range range_of(const struct watchpoint *watch)
{
	return (struct range){ watch->address, watch->length };
}

/* Being mapped or unmapped is no change. */
static bool differ(const struct value *a, const struct value *b)
{
	return memcmp(a->bytes, b->bytes, MIN(a->length, b->length)) != 0;
}

static bool update(size_t index)
{
	const struct watchpoint *watch = &common->watchpoints[index];
	struct value now, *kept = &values[index];
	bool changed;

	now.length = inferior_read(watch->address, now.bytes, watch->length);
	changed = differ(&now, kept);
	kept->length = now.length;
	memcpy(kept->bytes, now.bytes, now.length);
	return changed;
}

void traps_begin_watching(void)
{
	for (size_t i = 0; i < common->nr_watchpoints; i++) {
		values[i].length = 0;
		if (inferior_any_thread())
			update(i);
	}
}

int traps_find_hit(uint32_t flags, struct range access)
{
	int hit = -1;

	for (size_t i = 0; i < common->nr_watchpoints; i++) {
		const struct watchpoint *watch = &common->watchpoints[i];
		bool touched = ranges_overlap(access, range_of(watch));

		for (size_t n = 0; n < DETPMU_MAX_WATCHES; n++)
			touched |= (flags & DETPMU_STATE_WATCH(n)) && owners[n] == i;
		if (update(i) || (touched && watch->reads))
			hit = (int)i;
	}
	return hit;
}

int traps_find_past_hit(size_t index)
{
	for (size_t i = 0; i < common->nr_watchpoints; i++) {
		const struct watchpoint *watch = &common->watchpoints[i];
		struct value before, after;

		if (watch->reads && ranges_overlap(history_at(index)->access, range_of(watch)) &&
		    !history_at(index + 1)->signal)
			return (int)i;
		if (!history_writes(index, range_of(watch)))
			continue;
		before.length = history_read(index, watch->address, before.bytes, watch->length);
		after.length = history_read(index + 1, watch->address, after.bytes, watch->length);
		if (differ(&before, &after))
			return (int)i;
	}
	return -1;
}
