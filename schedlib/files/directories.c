// SPDX-License-Identifier: MIT
/*
 * Listing a directory that the run has changed or moved. Where a new entry goes is the file
 * system's choice, and a replay has another than its recording, so such a listing is sorted.
 */
#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format.h"
#include "internal.h"

/* Of an open file. That file's offset is the index of the next entry. */
struct listing {
	uint64_t file;
	struct dirent64 **entries;	/* NULL after the last has been read */
	int count;
};

static int by_file(const void *left, const void *right)
{
	const struct listing *a = left, *b = right;

	return (a->file > b->file) - (a->file < b->file);
}

static int by_name(const struct dirent64 **a, const struct dirent64 **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static void forget_entries(struct listing *listing)
{
	for (int i = 0; listing->entries && i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
	listing->entries = NULL;
}

static void free_listing(void *listing)
{
	forget_entries(listing);
	free(listing);
}

void sched_free_listings(struct pinned *pinned)
{
	tdestroy(pinned->listings, free_listing);
}

/* A listing that began in the file system's order goes on in it. */
static struct listing *listing_of(struct pinned *pinned, const struct detpmu_file *file, bool anew)
{
	struct listing *const *found = tfind(&(struct listing){ .file = file->id },
					     &pinned->listings, by_file);
	struct listing *listing = found ? *found : NULL;
	const struct node *node;

	if (!anew)
		return listing;
	if (listing) {
		tdelete(listing, &pinned->listings, by_file);
		free_listing(listing);
	}
	node = sched_node(pinned, file->device, file->inode);
	if (!node || !(node->changed || node->moved))
		return NULL;
	listing = sched_alloc(pinned->sched, sizeof(*listing));
	if (!listing)
		return NULL;
	listing->file = file->id;
	listing->count = INT_MAX;
	if (tsearch(listing, &pinned->listings, by_file))
		return listing;
	free(listing);
	return NULL;
}

static long give_entries(struct thread *thread, const struct call *call, struct listing *listing,
			 const struct detpmu_file *file, long *index)
{
	struct pinned *pinned = sched_pins(thread);
	long done = 0;

	for (; *index < listing->count; ++*index) {
		const struct dirent64 *real = listing->entries[*index];
		struct dirent64 entry = { .d_off = *index + 1, .d_type = real->d_type };
		size_t size = offsetof(struct dirent64, d_name) + strlen(real->d_name) + 1;
		struct node *node;

		entry.d_reclen = roundup(size, sizeof(uint64_t));
		if ((size_t)done + entry.d_reclen > (unsigned int)call->args[2])
			return done ?: -EINVAL;
		node = sched_node_in(thread, file, real->d_name, real->d_ino);
		entry.d_ino = node ? sched_node_number(pinned, node) : 0;
		snprintf(entry.d_name, sizeof(entry.d_name), "%s", real->d_name);
		if (sched_write(thread, call->args[1] + done, &entry, size))
			return done ?: -EFAULT;
		done += entry.d_reclen;
	}
	return done;
}

enum action sched_list_directory(struct thread *thread, struct call *call)
{
	struct pinned *pinned = sched_pins(thread);
	struct listing *listing = NULL;
	int fd = (int)call->args[0];
	struct detpmu_file file;
	char path[64];
	long index = 0;

	if (sched_sorts_directories(sched_setting(pinned->sched)) &&
	    !sched_file(thread, fd, &file) && S_ISDIR(file.mode)) {
		index = sched_call(thread, SYS_lseek, fd, 0, SEEK_CUR);
		listing = index < 0 ? NULL : listing_of(pinned, &file, !index);
	}
	if (listing && !listing->entries && index < listing->count) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", sched_state(thread)->tid, fd);
		listing->count = scandir64(path, &listing->entries, NULL, by_name);
	}
	if (!listing || listing->count < 0)
		return sched_getdents(thread, call);

	call->result = give_entries(thread, call, listing, &file, &index);
	sched_call(thread, SYS_lseek, fd, index, SEEK_SET);
	if (index >= listing->count)
		forget_entries(listing);
	return CALL_DONE;
}
