// SPDX-License-Identifier: GPL-2.0
/* A copy of the inferior's writable memory, from before a system call, a signal or a switch. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "debuginfo.h"
#include "internal.h"

#define MAX_MAPPED	(4ULL << 30)
#define MAX_COPIED	(32 << 20)
/* In /proc/PID/pagemap: present, or swapped. */
#define PAGE_IN_USE	(3ULL << 62)
#define BATCH		512

struct page {
	uint64_t address;
	size_t offset;		/* in @contents */
};

static struct maps maps;
static DECLARE_LIST(struct page, pages);
static char *contents;
static size_t page_size;

/* Any other page of these is zero. */
static bool is_anonymous(const struct mapping *mapping)
{
	return *mapping->file == '[';
}

/* Visit, in order, each writable page that need not be zero, until @visit returns false. */
static bool walk(bool (*visit)(uint64_t address, void *data), void *data)
{
	uint64_t entries[BATCH];
	bool going = true;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/pagemap", inferior_tid());
	fd = open(path, O_RDONLY | O_CLOEXEC);
	list_for_each(mapping, &maps) {
		uint64_t first = mapping->start / page_size, end = mapping->end / page_size;

		for (; going && mapping->writable && first < end; first += BATCH) {
			size_t count = MIN(end - first, BATCH), size = count * sizeof(*entries);
			bool all = !is_anonymous(mapping) ||
				   pread(fd, entries, size, (off_t)(first * sizeof(*entries))) !=
				   (ssize_t)size;

			for (size_t i = 0; going && i < count; i++) {
				if (all || (entries[i] & PAGE_IN_USE))
					going = visit((first + i) * page_size, data);
			}
		}
	}
	close(fd);
	return going;
}

static bool list_page(uint64_t address, void *data)
{
	(void)data;
	list_add(&pages, { address, pages.count * page_size });
	return pages.count * page_size <= MAX_COPIED;
}

/* One that is beyond the end of its file is zero. */
static void read_page(uint64_t address, char *buffer)
{
	size_t got = inferior_read(address, buffer, page_size);

	memset(buffer + got, 0, page_size - got);
}

bool snapshot_take(void)
{
	uint64_t mapped = 0;

	page_size = getpagesize();
	list_free(&pages);
	maps_free(&maps);
	maps_read(&maps, inferior_tid());
	list_for_each(mapping, &maps)
		mapped += mapping->writable ? mapping->end - mapping->start : 0;
	if (!maps.count || mapped > MAX_MAPPED || !walk(list_page, NULL))
		return false;
	/* Two more, for a page of zeros and one to read into. */
	contents = allocated(realloc(contents, (pages.count + 2) * page_size));
	memset(contents + pages.count * page_size, 0, page_size);
	list_for_each(page, &pages)
		read_page(page->address, contents + page->offset);
	return true;
}

static bool has_same_mappings(void)
{
	struct maps now = { 0 };
	bool same;

	maps_read(&now, inferior_tid());
	same = now.count == maps.count;
	for (size_t i = 0; same && i < now.count; i++) {
		const struct mapping *a = &now.at[i], *b = &maps.at[i];

		same = a->start == b->start && a->end == b->end && a->file == b->file &&
		       a->base == b->base && a->writable == b->writable;
	}
	maps_free(&now);
	return same;
}

static void compare(uint64_t address, const char *before, snapshot_differs_t *differs)
{
	char *now = contents + (pages.count + 1) * page_size;

	read_page(address, now);
	if (memcmp(before, now, page_size) != 0)
		differs(address, before, page_size);
}

static int compare_address(const void *key, const void *item)
{
	return COMPARE(*(const uint64_t *)key, ((const struct page *)item)->address);
}

static bool compare_if_new(uint64_t address, void *differs)
{
	if (!list_search(&pages, &address, compare_address))
		compare(address, contents + pages.count * page_size, differs);
	return true;
}

bool snapshot_compare(snapshot_differs_t *differs)
{
	if (!has_same_mappings())
		return false;
	list_for_each(page, &pages)
		compare(page->address, contents + page->offset, differs);
	return walk(compare_if_new, differs);
}
