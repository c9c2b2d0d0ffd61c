// SPDX-License-Identifier: MIT
/*
 * Listing directories. The order of entries is the file system's choice, and a replay may have
 * another than its recording. So that order is stored, and what the run has changed is sorted.
 */
#include <dirent.h>
#include <endian.h>
#include <linux/magic.h>
#include <search.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "format.h"
#include "tracking.h"

struct item {
	char *name;
	uint64_t inode;		/* zero if it is not known */
	unsigned char type;
};

struct items {
	struct item *at;
	size_t count;
};

/* Of an open file. That file's offset is the index of the next item. */
struct listing {
	uint64_t file;
	struct items items;	/* none after the last has been read */
	size_t end;
	DIR *directory;		/* likewise */
};

static int by_file(const void *left, const void *right)
{
	const struct listing *a = left, *b = right;

	return COMPARE(a->file, b->file);
}

static int by_name(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void add_item(struct detpmu_sched *sched, struct items *items, struct item item)
{
	item.name = strdup(item.name);
	if (item.name && list_try_add(items, item))
		return;
	free(item.name);
	sched_end(sched, DETPMU_FAILED, "out of memory");
}

static void free_items(struct items *items)
{
	list_for_each(item, items)
		free(item->name);
	list_free(items);
}

static void forget_items(struct listing *listing)
{
	free_items(&listing->items);
	if (listing->directory)
		closedir(listing->directory);
	listing->directory = NULL;
}

static void free_listing(void *listing)
{
	forget_items(listing);
	free(listing);
}

void sched_free_listings(struct files *files)
{
	tdestroy(files->listings, free_listing);
}

/* The schedule and its inputs are no part of what the program would find by itself. */
static void read_items(struct detpmu_sched *sched, DIR *directory, struct items *items)
{
	struct stat own[NR_OWN_FILES], status;
	struct dirent *real;

	sched_own_files(sched, own);
	while ((real = readdir(directory))) {
		if ((real->d_ino != own[0].st_ino && real->d_ino != own[1].st_ino) ||
		    fstatat(dirfd(directory), real->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !sched_is_own_file(sched, &status))
			add_item(sched, items,
				 (struct item){ real->d_name, real->d_ino, real->d_type });
	}
}

static bool is_rebound(const struct dentry *directory, const char *name)
{
	const struct dentry *entry = entry_child(directory, name);

	return entry && entry->rebound;
}

/* Those of @listing that the run has left alone. */
static void unpack_items(struct tracker *tracker, const struct dentry *directory,
			 const struct file_listing *listing, struct items *items)
{
	for (size_t at = 0; at < listing->length; at += strlen(listing->entries + at + 1) + 2) {
		struct item item = { listing->entries + at + 1, 0, listing->entries[at] };

		if (!is_rebound(directory, item.name))
			add_item(tracker->sched, items, item);
	}
}

static bool is_like_the_last(struct tracker *tracker, const struct dentry *directory,
			     const struct items *items)
{
	const struct file_listing *last = &directory->file->state->listing;
	struct items old = { 0 };
	bool same = last->entries;
	size_t next = 0;

	unpack_items(tracker, directory, last, &old);
	list_for_each(item, items) {
		if (same && !is_rebound(directory, item->name))
			same = next < old.count && !by_name(item, &old.at[next++]);
	}
	same &= next == old.count;
	free_items(&old);
	return same;
}

static void store_items(struct tracker *tracker, const struct dentry *directory,
			const struct items *items)
{
	struct file_state *state = directory->file->state;
	struct file_chunk chunk = { .offset = htole64(state->listings) };
	struct file_listing *listing = &state->listing;
	size_t length = 0;
	FILE *all;

	free(listing->entries);
	*listing = (struct file_listing){ 0 };
	all = open_memstream(&listing->entries, &listing->length);
	for (size_t i = 0; all && i <= items->count; i++) {
		const struct item *item = i < items->count ? &items->at[i] : NULL;

		if (!item || length + strlen(item->name) + 2 > sizeof(chunk.bytes)) {
			sched_store(tracker->sched, INPUT_FILE_LISTING, directory->file->id, &chunk,
				    sizeof(chunk.offset) + length);
			fwrite(chunk.bytes, 1, length, all);
			length = 0;
		}
		if (item && !is_rebound(directory, item->name))
			length += sprintf(chunk.bytes + length, "%c%s", item->type, item->name) + 1;
	}
	if (!all || fclose(all))
		sched_end(tracker->sched, DETPMU_FAILED, "out of memory");
}

/* What the recording found, and of the real @items those that the run has made. */
static void take_recorded(struct tracker *tracker, const struct dentry *directory,
			  struct items *items)
{
	const struct recorded_file *file = directory->file;
	struct file_state *state = file->state;
	struct items recorded = { 0 };

	while (state->next_listing < file->listings.count &&
	       file->listings.at[state->next_listing].serial <= state->listings)
		state->listing = file->listings.at[state->next_listing++];
	if (!state->listing.entries) {
		restore_check_unrecorded(tracker, file, ".");
		return;
	}
	unpack_items(tracker, directory, &state->listing, &recorded);
	list_for_each(item, items) {
		if (is_rebound(directory, item->name))
			add_item(tracker->sched, &recorded, *item);
	}
	free_items(items);
	*items = recorded;
}

static void make_listing(struct thread *thread, const struct detpmu_file *file,
			 struct listing *listing)
{
	const struct node *node = sched_node_of_file(thread, file);
	struct tracker *tracker = sched_tracker(thread);
	const struct dentry *entry = tracker ? entry_of_fd(thread, file->fd) : NULL;
	struct file_state *state = entry && entry->file ? file_state(tracker, entry->file) : NULL;
	struct items *items = &listing->items;
	bool sorts = node && (node->changed || node->moved);

	read_items(sched_of(thread), listing->directory, items);
	if (state) {
		state->listings++;
		if (tracker->replays)
			take_recorded(tracker, entry, items);
		else if (!is_like_the_last(tracker, entry, items))
			store_items(tracker, entry, items);
		list_for_each(item, items)
			sorts = sorts || is_rebound(entry, item->name);
	}
	if (sorts)
		list_sort(items, by_name);
	listing->end = items->count;
}

/* One that began as the kernel's own goes on so, and then this returns NULL. */
static struct listing *listing_at(struct thread *thread, const struct detpmu_file *file,
				  size_t index)
{
	struct files *files = sched_pins(thread)->files;
	struct listing *const *found = tfind(&(struct listing){ .file = file->id },
					     &files->listings, by_file);
	struct listing *listing = found ? *found : NULL;
	char path[64];

	if (index && (!listing || listing->directory || index >= listing->end))
		return listing;
	if (!listing) {
		listing = sched_alloc(sched_of(thread), sizeof(*listing));
		if (listing)
			listing->file = file->id;
		if (!listing || !tsearch(listing, &files->listings, by_file)) {
			free(listing);
			return NULL;
		}
	}
	forget_items(listing);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", sched_state(thread)->tid, file->fd);
	listing->directory = opendir(path);
	if (listing->directory) {
		make_listing(thread, file, listing);
		return listing;
	}
	tdelete(listing, &files->listings, by_file);
	free_listing(listing);
	return NULL;
}

/* Elsewhere, as in an overlay of two file systems, stat(2) may give another device or inode. */
static bool lists_true_inodes(const struct detpmu_file *file)
{
	return file->magic == EXT4_SUPER_MAGIC || file->magic == XFS_SUPER_MAGIC ||
	       file->magic == BTRFS_SUPER_MAGIC || file->magic == TMPFS_MAGIC ||
	       file->magic == RAMFS_MAGIC;
}

/* A mount point's is that of what is mounted. A name that a replay's world lacks has its own. */
static uint64_t number_of(struct thread *thread, const struct detpmu_file *file,
			  const struct listing *listing, const struct item *item)
{
	struct pinned *pinned = sched_pins(thread);
	struct stat status;
	struct node *node;

	if (item->inode && item->type != DT_DIR && item->type != DT_UNKNOWN &&
	    lists_true_inodes(file))
		node = sched_node_in(thread, file, item->name, item->inode, DTTOIF(item->type));
	else if (!fstatat(dirfd(listing->directory), item->name, &status,
			  AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT))
		node = sched_node_of_stat(pinned, &status);
	else
		node = sched_node(pinned, 0,
				  file_hash_bytes(file->inode, item->name, strlen(item->name)), 0);
	return node ? sched_node_number(pinned, node) : 0;
}

/* An entry has its inode and an offset, each of @word bytes, its length, its type and its name. */
static void put_entry(char *entry, size_t length, const uint64_t words[2], size_t word, bool old,
		      const struct item *item)
{
	char *rest = entry;

	for (int i = 0; i < 2; i++)
		rest = mempcpy(rest, (const char *)&words[i] + LOW_PART(sizeof(*words), word),
			       word);
	rest = mempcpy(rest, &(uint16_t){ length }, sizeof(uint16_t));
	*(old ? entry + length - 1 : rest++) = (char)item->type;
	memcpy(rest, item->name, strlen(item->name) + 1);
}

static size_t entry_length(const struct item *item, size_t word)
{
	return roundup(2 * word + sizeof(uint16_t) + strlen(item->name) + 2, word);
}

static long give_items(struct thread *thread, const struct call *call,
		       const struct listing *listing, const struct detpmu_file *file, long *index)
{
	bool old = call->nr == SYS_getdents;
	size_t word = old ? sizeof(long) : sizeof(uint64_t), done = 0, next = *index;
	size_t room = MIN((unsigned int)call->args[2], FILE_CHUNK);
	char entries[FILE_CHUNK];
	ssize_t written;

	/* Linux leaves the padding as it is. */
	for (size_t i = next; i < listing->items.count && done < room; i++)
		done += entry_length(&listing->items.at[i], word);
	if (done)
		detpmu_thread_read(sched_handle(thread), call->args[1], entries, MIN(done, room));

	for (done = 0; next < listing->items.count; next++) {
		const struct item *item = &listing->items.at[next];
		size_t length = entry_length(item, word);

		if (done + length > room)
			break;
		put_entry(entries + done, length,
			  (uint64_t[]){ number_of(thread, file, listing, item), next + 1 }, word,
			  old, item);
		done += length;
	}
	if (!done)
		return next < listing->items.count ? -EINVAL : 0;

	/* Linux gives the entries before the first that faults. */
	written = detpmu_thread_write(sched_handle(thread), call->args[1], entries, done);
	for (done = 0; (size_t)*index < next; ++*index) {
		uint16_t length;

		memcpy(&length, entries + done + 2 * word, sizeof(length));
		if ((ssize_t)(done + length) > written)
			break;
		done += length;
	}
	return done ? (long)done : -EFAULT;
}

static bool is_ordinary(const struct detpmu_file *file)
{
	return S_ISDIR(file->mode) && !(file->flags & O_PATH) && file->magic != PROC_SUPER_MAGIC &&
	       file->magic != SYSFS_MAGIC && file->magic != CGROUP_SUPER_MAGIC &&
	       file->magic != CGROUP2_SUPER_MAGIC;
}

enum action sched_list_directory(struct thread *thread, struct call *call)
{
	struct listing *listing = NULL;
	int fd = (int)call->args[0];
	struct detpmu_file file;
	long index = 0;

	if (sched_sorts_directories(sched_setting(sched_of(thread))) &&
	    !sched_file(thread, fd, &file) && is_ordinary(&file)) {
		index = sched_call(thread, SYS_lseek, fd, 0, SEEK_CUR);
		listing = index < 0 ? NULL : listing_at(thread, &file, index);
	}
	if (!listing)
		return sched_getdents(thread, call);

	call->result = give_items(thread, call, listing, &file, &index);
	if (call->result > 0)
		sched_call(thread, SYS_lseek, fd, index, SEEK_SET);
	if ((size_t)index >= listing->end)
		forget_items(listing);
	return CALL_DONE;
}
