// SPDX-License-Identifier: MIT
/* What a recording stores of its files: how it found them, and what it is about to change. */
#include <endian.h>
#include <search.h>
#include <sys/param.h>
#include <unistd.h>

#include "state.h"
#include "tracking.h"

/* A larger file that the run gets rid of unread leaves only its size. */
#define MAX_UNREAD_BYTES	(1 << 20)

void save_words(struct tracker *tracker, uint32_t type, uint32_t source, void *words, size_t size)
{
	file_swap_words(words, size);
	sched_store(tracker->sched, type, source, words, size);
	file_swap_words(words, size);
}

static uint32_t access_to(const struct tracker *tracker, const struct statx *status)
{
	if (!tracker->tree.start.uid)
		return status->stx_mode & 0111 || S_ISDIR(status->stx_mode) ? R_OK | W_OK | X_OK :
									      R_OK | W_OK;
	if (status->stx_uid == tracker->tree.start.uid)
		return status->stx_mode >> 6 & 7;
	if (status->stx_gid == tracker->tree.start.gid || group_member(status->stx_gid))
		return status->stx_mode >> 3 & 7;
	return status->stx_mode & 7;
}

/* The run may have removed the other name, so the count of links tells nothing. */
static struct recorded_file *earlier_link(struct tracker *tracker, const struct statx *status)
{
	const struct node *node = sched_node_of_statx(sched_pinned(tracker->sched), status);
	const struct recorded_file *file = node && node->entry ? node->entry->file : NULL;

	return file && S_ISREG(file->status.mode) && S_ISREG(status->stx_mode) ? file->same : NULL;
}

struct recorded_file *save_first_state(struct tracker *tracker, const struct dentry *entry,
				       const struct statx *status)
{
	struct recorded_file model = {
		.parent = entry->parent ? entry->parent->file : NULL,
		.name = entry->name,
		.target = entry->target ?: "",
	}, *file;
	char record[FILE_RECORD_MAX];
	int err;

	if (status) {
		model.same = earlier_link(tracker, status);
		model.access = access_to(tracker, status);
		model.ctime_ns = status->stx_ctime.tv_sec * NS_PER_SECOND +
				 status->stx_ctime.tv_nsec;
		model.status = file_status_of(tracker, status);
	}
	err = file_tree_add(&tracker->tree, &model);
	if (err == -E2BIG)
		sched_end(tracker->sched, DETPMU_FAILED,
			  "cannot record a run that looks up more than %zu names",
			  tracker->tree.files.count);
	else if (err && err != -EBADMSG)
		sched_fail(tracker->sched, "note a file", err);
	if (err)
		return NULL;
	file = *list_last(&tracker->tree.files);
	sched_store(tracker->sched, INPUT_FILE, file->id, record, file_encode(file, record));
	return file;
}

void save_flags(struct tracker *tracker, struct recorded_file *file, uint64_t flags)
{
	if (tracker->replays || (file->use.flags & flags) == flags)
		return;
	file->use.flags |= flags;
	save_words(tracker, INPUT_FILE_USE, file->id, &file->use, sizeof(file->use));
}

/* Returns -1 if the program could not read it either. */
static int open_contents(struct tracker *tracker, const struct dentry *entry, struct stat *status)
{
	char path[PATH_MAX];
	int fd = openat(tracker->root, entry_path(entry, path),
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		sched_fail(tracker->sched, "open a file that the program uses", -errno);
	if (fd < 0 || (!fstat(fd, status) && S_ISREG(status->st_mode)))
		return fd;
	close(fd);
	return -1;
}

/* Holes are left out. */
static void save_contents(struct tracker *tracker, struct recorded_file *file, int fd, off_t size)
{
	struct file_chunk chunk;
	char path[PATH_MAX];
	ssize_t got = 1;

	for (off_t at = 0, data; at < size && got && !sched_has_ended(tracker->sched); at += got) {
		data = lseek(fd, at, SEEK_DATA);
		if (data < 0 && errno == ENXIO)
			break;
		at = MIN(MAX(at, data), size);
		got = pread(fd, chunk.bytes, MIN(size - at, FILE_CHUNK), at);
		chunk.offset = htole64(at);
		if (got < 0)
			sched_end(tracker->sched, DETPMU_FAILED,
				  "cannot save %s before the program changes it: %s",
				  file_path(file, path), strerror(errno));
		else if (got)
			sched_store(tracker->sched, INPUT_FILE_DATA, file->id, &chunk,
				    sizeof(chunk.offset) + got);
	}
	if (sched_has_ended(tracker->sched))
		return;
	file->use.size = size;
	save_flags(tracker, file, FILE_SAVED);
	sched_flush_inputs(tracker->sched);
}

/* The file, if its first contents are there still, and are not in the inputs. */
static struct recorded_file *unsaved(struct tracker *tracker, const struct dentry *entry)
{
	struct recorded_file *file = entry->file ? entry->file->same : NULL;

	if (tracker->replays || !file || !S_ISREG(entry->type) || (file->use.flags & FILE_SAVED))
		return NULL;
	return file->state && file->state->emptied ? NULL : file;
}

void save_before_write(struct tracker *tracker, const struct dentry *entry)
{
	struct recorded_file *file = unsaved(tracker, entry);
	struct stat status;
	int fd = file ? open_contents(tracker, entry, &status) : -1;

	if (fd < 0)
		return;
	save_contents(tracker, file, fd, status.st_size);
	close(fd);
}

static bool has_moved(const struct dentry *entry)
{
	while (entry && !entry->moved)
		entry = entry->parent;
	return entry;
}

/*
 * Such as the file that its stdout goes to, which a replay will not find the same. On overlays
 * stat(2) may show another device than the kernel's own, and a false match only costs a copy.
 */
static bool grows_with_the_run(const struct tracker *tracker, const struct stat *status)
{
	list_for_each(given, &tracker->sched->inherited) {
		if ((given->flags & O_ACCMODE) && given->inode == status->st_ino)
			return true;
	}
	return sched_is_own_file(tracker->sched, status);
}

void save_before_read(struct tracker *tracker, const struct dentry *entry)
{
	struct recorded_file *file = entry->file->same;
	char path[PATH_MAX];
	struct stat status;
	int fd;

	if (tracker->replays || (file->use.flags & FILE_READ))
		return;
	fd = unsaved(tracker, entry) ? open_contents(tracker, entry, &status) : -1;
	if (fd >= 0) {
		file->use.size = status.st_size;
		if (has_moved(entry) || grows_with_the_run(tracker, &status))
			save_contents(tracker, file, fd, status.st_size);
		else
			file_fingerprint(fd, file_path(file, path), &file->use);
		close(fd);
	}
	if (fd >= 0 || (file->use.flags & FILE_SAVED))
		save_flags(tracker, file, FILE_READ);
}

static void save_if_read(const void *item, VISIT visit, void *tracker)
{
	const struct dentry *entry = *(struct dentry *const *)item;

	if (visit != postorder && visit != leaf)
		return;
	if (entry->file && (entry->file->same->use.flags & FILE_READ))
		save_before_write(tracker, entry);
	twalk_r(entry->children, save_if_read, tracker);
}

/* What is read after a move is saved then. */
void save_before_loss(struct tracker *tracker, const struct dentry *entry)
{
	const struct recorded_file *file = unsaved(tracker, entry);

	if (file && ((file->use.flags & FILE_READ) || file->status.size <= MAX_UNREAD_BYTES))
		save_before_write(tracker, entry);
	if (!tracker->replays)
		twalk_r(entry->children, save_if_read, tracker);
}

static bool is_disturbed(struct tracker *tracker, const struct dentry *directory)
{
	struct file_state *state = file_state(tracker, directory->file);
	char path[PATH_MAX];
	struct stat status;

	if (state && !state->checked) {
		state->checked = true;
		state->disturbed = fstatat(tracker->root, entry_path(directory, path), &status,
					   0) || file_ctime(&status) != directory->file->ctime_ns;
	}
	return state && state->disturbed;
}

static bool has_changed(struct tracker *tracker, const struct dentry *entry)
{
	const struct recorded_file *file = entry->file;
	char path[PATH_MAX];
	struct stat status;

	if (!file || entry->rebound || (file->use.flags & FILE_CHANGED) ||
	    (entry->type && (file->same->use.flags & ~FILE_BY_ID) != FILE_READ) || has_moved(entry))
		return false;
	if ((!entry->type && !is_disturbed(tracker, entry->parent)) ||
	    fstatat(tracker->root, entry_path(entry, path), &status, AT_SYMLINK_NOFOLLOW))
		return false;
	return !entry->type || (uint64_t)status.st_size != file->same->use.size;
}

void save_check_outside(struct tracker *tracker)
{
	char path[PATH_MAX];

	list_for_each(entry, &tracker->entries) {
		if (!tracker->replays && has_changed(tracker, *entry)) {
			sched_warn(tracker->sched,
				   "%s was %s from outside while the program ran, so a replay may not work",
				   file_path((*entry)->file, path),
				   (*entry)->type ? "changed" : "made");
			return;
		}
	}
}
