// SPDX-License-Identifier: MIT
/* The mappings of a snapshot. A fork copies the private ones; the others are written back. */
#include <stdio.h>

#include "snapshot.h"

#define MAX_SHARED_BYTES	(64UL << 20)

struct shared_range {
	unsigned long start;
	struct contents contents;
};

/* A line of /proc/PID/maps. */
struct area {
	unsigned long start, end;
	bool shared, writable;
	const char *path;	/* empty if it has none */
};

struct saving {
	struct shared_memory *saved;
	struct thread *thread;
	struct saved_store *store;
	size_t room;
};

/* Until @visit returns a string, which this returns too. */
static const char *visit_areas(const struct thread *thread,
			       const char *(*visit)(void *data, const struct area *area),
			       void *data)
{
	const char *result = NULL;
	char name[32], *line = NULL, *rest;
	size_t size = 0;
	FILE *maps;

	snprintf(name, sizeof(name), "/proc/%d/maps", thread->state->tid);
	maps = fopen(name, "re");
	if (!maps)
		return "has mappings that cannot be listed";
	while (!result && getline(&line, &size, maps) > 0) {
		struct area area = { .start = strtoul(line, &rest, 16) };

		area.end = strtoul(rest + 1, &rest, 16);
		area.writable = !strncmp(rest, " rw", 3);
		area.shared = rest[4] == 's';
		rest[strcspn(rest, "\n")] = '\0';
		area.path = rest + strcspn(rest, "/[");
		result = visit(data, &area);
	}
	free(line);
	fclose(maps);
	return result;
}

static const char *save_range(struct saving *saving, const struct area *area)
{
	size_t size = area->end - area->start;
	struct shared_range *range;

	if (size > saving->room)
		return "maps more than 64 MiB of shared memory";
	saving->room -= size;
	range = list_try_add(&saving->saved->ranges, { .start = area->start });
	if (range)
		range->contents = (struct contents){ malloc(size), size };
	if (!range || !range->contents.bytes ||
	    sched_read(saving->thread, area->start, range->contents.bytes, size))
		return "maps shared memory that cannot be copied";
	return NULL;
}

static const char *save_area(void *data, const struct area *area)
{
	bool nameless = *area->path != '/' || snapshot_is_deleted(area->path);
	struct saving *saving = data;

	if (nameless && area->shared && area->writable)
		return save_range(saving, area);
	if (*area->path != '/' && !area->shared)
		return NULL;
	/* A backslash may stand for a newline. */
	if (nameless || strchr(area->path, '\\'))
		return "maps a file that has no name, or shared memory that it cannot write";
	if (saved_store_hold(saving->store, area->path, area->shared ? HOLD_INODE : HOLD_CONTENTS))
		saving->saved->writes_store |= area->shared;
	else if (area->shared && area->writable)
		return "maps a device";
	return NULL;
}

const char *memory_save(struct shared_memory *saved, struct thread *thread,
			struct saved_store *store)
{
	return visit_areas(thread, save_area,
			   &(struct saving){ saved, thread, store, MAX_SHARED_BYTES });
}

bool memory_restore(const struct shared_memory *saved, struct thread *thread)
{
	list_for_each(range, &saved->ranges) {
		if (sched_write(thread, range->start, range->contents.bytes, range->contents.size))
			return false;
	}
	return true;
}

void memory_free(struct shared_memory *saved)
{
	list_for_each(range, &saved->ranges)
		free(range->contents.bytes);
	free(saved->ranges.at);
}

static const char *find_border(void *data, const struct area *area)
{
	const struct mapping *range = data;

	return area->start > range->start && area->start - range->start < range->length ?
	       "has several" : NULL;
}

bool memory_is_one_mapping(struct thread *thread, unsigned long start, unsigned long length)
{
	return !visit_areas(thread, find_border, &(struct mapping){ start, length });
}
