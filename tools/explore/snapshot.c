// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "code.h"
#include "debuginfo.h"
#include "snapshot.h"
#include "util.h"

#define MOST_BYTES	(128 << 10)
#define MOST_REGIONS	4
#define RED_ZONE	128
#define STACK_BYTES	1024
#define PAGE_WORDS	1024
#define BUSY_WORDS	16

struct region {
	uint64_t address;
	size_t words;
	uint32_t *copy;
	bool is_stack;
};

static void add_region(struct snapshot *snapshot, const struct detpmu_thread_info *thread,
		       uint64_t address, size_t size)
{
	uint32_t *copy = allocated(malloc(size));
	size_t words = code_read(thread, address, copy, size) / sizeof(*copy);

	list_add(snapshot, { address, words, copy, !snapshot->count });
}

/* The first writable mappings are the program's data, the rest of its bss, and its heap. */
void snapshot_take(struct snapshot *snapshot, const struct detpmu_thread_info *thread)
{
	const struct detpmu_state *state = detpmu_thread_state(thread->handle);
	uint64_t top = state->regs.r[register_stack_pointer] & ~3ULL, last_end = 0;
	struct maps maps = { 0 };

	add_region(snapshot, thread, top - RED_ZONE, STACK_BYTES);
	maps_read(&maps, state->tid);
	list_for_each(mapping, &maps) {
		bool is_data = !last_end && mapping->file[0] == '/';
		bool is_heap = !strcmp(mapping->file, "[heap]");

		if (snapshot->count == MOST_REGIONS)
			break;
		if (!mapping->writable || (!is_data && !is_heap && mapping->start != last_end))
			continue;
		add_region(snapshot, thread, mapping->start,
			   MIN(mapping->end - mapping->start, MOST_BYTES));
		last_end = mapping->end;
	}
	maps_free(&maps);
}

static size_t count_changes(const uint32_t *before, const uint32_t *after, size_t words)
{
	size_t changes = 0;

	if (!memcmp(before, after, words * sizeof(*before)))
		return 0;
	for (size_t i = 0; i < words; i++)
		changes += before[i] != after[i];
	return changes;
}

void snapshot_compare(struct snapshot *snapshot, const struct detpmu_thread_info *thread,
		      void (*changed)(void *data, uint64_t address, bool on_stack), void *data)
{
	list_for_each(region, snapshot) {
		uint32_t *before = region->copy;
		uint32_t *after = allocated(calloc(region->words + 1, sizeof(*after)));

		code_read(thread, region->address, after, region->words * sizeof(*after));
		for (size_t page = 0; page < region->words; page += PAGE_WORDS) {
			size_t end = MIN(page + PAGE_WORDS, region->words);
			size_t changes = count_changes(before + page, after + page, end - page);

			if (!changes || (changes > BUSY_WORDS && !region->is_stack))
				continue;
			for (size_t i = page; i < end; i++) {
				if (before[i] != after[i])
					changed(data, region->address + i * sizeof(*after),
						region->is_stack);
			}
		}
		region->copy = after;
		free(before);
	}
}

void snapshot_free(struct snapshot *snapshot)
{
	list_for_each(region, snapshot)
		free(region->copy);
	list_free(snapshot);
}
