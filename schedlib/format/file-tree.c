// SPDX-License-Identifier: MIT
/* The tree of a run's files, to and from the records of its inputs. */
#include <endian.h>
#include <errno.h>
#include <search.h>
#include <sys/param.h>

#include "file-tree.h"

#define MAX_FILES	(1U << 24)
#define MAX_HISTORY	(1U << 30)
#define MAX_ERRNO	511
#define PAGE_BYTES	4096

/* The name, and a link's target, follow. Each ends with a NUL. */
struct stored_file {
	uint64_t parent, same, access, ctime_ns;
	struct file_status status;
};

void file_swap_words(void *words, size_t size)
{
	for (char *at = words; size; at += sizeof(uint64_t), size -= sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, at, sizeof(word));
		word = htole64(word);
		memcpy(at, &word, sizeof(word));
	}
}

size_t file_encode(const struct recorded_file *file, char record[FILE_RECORD_MAX])
{
	struct stored_file head = {
		.parent = file->parent ? file->parent->id : 0,
		.same = file->same == file ? 0 : file->same->id,
		.access = file->access,
		.ctime_ns = file->ctime_ns,
		.status = file->status,
	};
	char *end;

	file_swap_words(&head, sizeof(head));
	end = stpcpy(mempcpy(record, &head, sizeof(head)), file->name) + 1;
	return stpcpy(end, file->target) + 1 - record;
}

struct recorded_file *file_tree_at(const struct file_tree *tree, uint64_t id)
{
	return id && id <= tree->files.count ? tree->files.at[id - 1] : NULL;
}

static int by_name(const void *left, const void *right)
{
	const struct recorded_file *a = left, *b = right;

	return strcmp(a->name, b->name);
}

struct recorded_file *file_child(const struct recorded_file *directory, const char *name)
{
	struct recorded_file *const *found = tfind(&(struct recorded_file){ .name = name },
						   &directory->children, by_name);

	return found ? *found : NULL;
}

char *file_path(const struct recorded_file *file, char path[PATH_MAX])
{
	path[0] = '/';
	path[file->path_length ?: 1] = '\0';
	for (; file->parent; file = file->parent) {
		size_t at = file->parent->path_length;

		path[at] = '/';
		memcpy(path + at + 1, file->name, file->path_length - at - 1);
	}
	return path;
}

static bool is_name(const char *name)
{
	return *name && strlen(name) <= NAME_MAX && !strchr(name, '/');
}

static bool is_status(const struct file_status *status)
{
	uint64_t mode = status->mode;

	return mode <= (S_IFMT | ALLPERMS) && status->size <= INT64_MAX &&
	       status->uid <= UINT32_MAX && status->gid <= UINT32_MAX &&
	       (uint64_t)status->nanoseconds < 1000000000 &&
	       (!mode || S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) ||
		S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode));
}

static bool fits(const struct file_tree *tree, const struct recorded_file *file)
{
	const struct recorded_file *same = file->same, *parent = file->parent;
	const struct recorded_file *earlier = parent ? file_child(parent, file->name) : NULL;
	uint64_t mode = file->status.mode;

	if (!is_status(&file->status) || S_ISLNK(mode) != !!*file->target ||
	    strlen(file->target) >= PATH_MAX ||
	    (same && (same->same != same || !S_ISREG(mode) || !S_ISREG(same->status.mode))))
		return false;
	if (!tree->files.count)
		return S_ISDIR(mode) && !*file->name;
	return parent && S_ISDIR(parent->status.mode) && is_name(file->name) &&
	       strcmp(file->name, ".") != 0 && strcmp(file->name, "..") != 0 &&
	       parent->path_length + 1 + strlen(file->name) < PATH_MAX &&
	       (!earlier || !earlier->status.mode);
}

int file_tree_add(struct file_tree *tree, const struct recorded_file *model)
{
	size_t length = strlen(model->name);
	struct recorded_file *file;

	if (!fits(tree, model))
		return -EBADMSG;
	if (tree->files.count == MAX_FILES)
		return -E2BIG;
	file = malloc(sizeof(*file) + length + strlen(model->target) + 2);
	if (!file || !list_try_add(&tree->files, file)) {
		free(file);
		return -ENOMEM;
	}
	*file = *model;
	file->id = tree->files.count;
	file->same = model->same ?: file;
	file->name = memcpy(file + 1, model->name, length + 1);
	file->target = memcpy((char *)(file + 1) + length + 1, model->target,
			      strlen(model->target) + 1);
	if (!file->parent)
		return 0;
	file->path_length = file->parent->path_length + 1 + length;
	file->absent = file_child(file->parent, file->name);
	if (file->absent)
		tdelete(file->absent, &file->parent->children, by_name);
	return tsearch(file, &file->parent->children, by_name) ? 0 : -ENOMEM;
}

/* Returns how many bytes follow the first @size, or -1. */
static ssize_t take_words(const struct detpmu_input *record, void *words, size_t size)
{
	if (record->length < size)
		return -1;
	file_swap_words(memcpy(words, record->bytes, size), size);
	return (ssize_t)(record->length - size);
}

static int load_start(struct file_tree *tree, const struct detpmu_input *record)
{
	struct tree_start *start = &tree->start;
	const struct recorded_file *cwd;

	if (tree->started || !tree->files.count || take_words(record, start, sizeof(*start)) ||
	    (start->flags & ~(TREE_PRIVATE | TREE_PACKED)) || start->uid >= UINT32_MAX ||
	    start->gid >= UINT32_MAX)
		return -EBADMSG;
	cwd = file_tree_at(tree, start->cwd);
	tree->started = !start->cwd || (cwd && S_ISDIR(cwd->status.mode));
	return tree->started ? 0 : -EBADMSG;
}

static int load_file(struct file_tree *tree, const struct detpmu_input *record)
{
	struct stored_file head;
	ssize_t left = take_words(record, &head, sizeof(head));
	const char *name = (const char *)record->bytes + record->length - MAX(left, 0);
	struct recorded_file model = { .name = name };

	if (left < 2 || name[left - 1] || strlen(name) + 1 == (size_t)left ||
	    record->source != tree->files.count + 1)
		return -EBADMSG;
	model.target = name + strlen(name) + 1;
	model.parent = file_tree_at(tree, head.parent);
	model.same = file_tree_at(tree, head.same);
	model.access = head.access & 7;
	model.ctime_ns = head.ctime_ns;
	model.status = head.status;
	return head.same && !model.same ? -EBADMSG : file_tree_add(tree, &model);
}

static int load_use(struct recorded_file *file, const struct detpmu_input *record)
{
	struct file_use use;

	if (take_words(record, &use, sizeof(use)) || (use.flags & ~FILE_FLAGS) ||
	    use.size > INT64_MAX)
		return -EBADMSG;
	if ((use.flags & ~FILE_CHANGED) && (!S_ISREG(file->status.mode) || file->same != file))
		return -EBADMSG;
	file->use = use;
	return 0;
}

static int load_data(struct file_tree *tree, const struct recorded_file *file,
		     const struct detpmu_input *record)
{
	uint64_t offset;
	ssize_t length = take_words(record, &offset, sizeof(offset));

	if (length <= 0 || length > FILE_CHUNK || offset > INT64_MAX - FILE_CHUNK ||
	    !S_ISREG(file->status.mode) || file->same != file)
		return -EBADMSG;
	tree->saved_bytes += roundup(offset % PAGE_BYTES + length, PAGE_BYTES);
	return 0;
}

static int load_update(struct recorded_file *file, const struct detpmu_input *record)
{
	struct file_update update;

	if (take_words(record, &update, sizeof(update)) || !is_status(&update.status))
		return -EBADMSG;
	return list_try_add(&file->updates, update) ? 0 : -ENOMEM;
}

/* A long one comes in several records. */
static int load_listing(struct recorded_file *file, const struct detpmu_input *record)
{
	uint64_t serial;
	ssize_t length = take_words(record, &serial, sizeof(serial));
	const char *end = (const char *)record->bytes + record->length;
	struct file_listing *listing;
	char *entries;

	if (length < 0 || (length && end[-1]) || !S_ISDIR(file->status.mode))
		return -EBADMSG;
	for (const char *at = end - length; at < end; at += strlen(at + 1) + 2) {
		if (at + 1 == end || !is_name(at + 1))
			return -EBADMSG;
	}
	listing = file->listings.count ? list_last(&file->listings) : NULL;
	if (!listing || listing->serial != serial)
		listing = list_try_add(&file->listings, { .serial = serial });
	entries = listing ? realloc(listing->entries, listing->length + length + 1) : NULL;
	if (!entries)
		return -ENOMEM;
	memcpy(entries + listing->length, end - length, length);
	listing->entries = entries;
	listing->length += length;
	return 0;
}

static int load_error(struct file_tree *tree, const struct detpmu_input *record)
{
	struct file_error error;

	if (take_words(record, &error, sizeof(error)) || !error.error || error.error > MAX_ERRNO)
		return -EBADMSG;
	return list_try_add(&tree->errors, error) ? 0 : -ENOMEM;
}

int file_tree_load(void *data, const struct detpmu_input *record)
{
	struct file_tree *tree = data;
	struct recorded_file *file = file_tree_at(tree, record->source);

	if (record->type >= INPUT_FILE_STATUS && record->type <= INPUT_FILE_ERROR)
		tree->history_bytes += record->length;
	if (tree->history_bytes > MAX_HISTORY)
		return -ENOMEM;
	switch (record->type) {
	case INPUT_FILE_START:
		return load_start(tree, record);
	case INPUT_FILE:
		return load_file(tree, record);
	case INPUT_FILE_USE:
		return file ? load_use(file, record) : -EBADMSG;
	case INPUT_FILE_DATA:
		return file ? load_data(tree, file, record) : -EBADMSG;
	case INPUT_FILE_STATUS:
		return file ? load_update(file, record) : -EBADMSG;
	case INPUT_FILE_LISTING:
		return file ? load_listing(file, record) : -EBADMSG;
	case INPUT_FILE_ERROR:
		return load_error(tree, record);
	default:
		return 0;
	}
}

static void keep(void *file)
{
}

void file_tree_free(struct file_tree *tree)
{
	list_for_each(item, &tree->files) {
		struct recorded_file *file = *item;

		tdestroy(file->children, keep);
		list_for_each(listing, &file->listings)
			free(listing->entries);
		free(file->listings.at);
		free(file->updates.at);
		free(file->state);
		free(file->source);
		free(file);
	}
	list_free(&tree->files);
	list_free(&tree->errors);
}

/* People close their home, and mktemp does so unasked, so neither shuts out the work itself. */
bool file_is_private(const struct file_tree *tree, const struct recorded_file *file)
{
	const struct recorded_file *cwd = file_tree_at(tree, tree->start.cwd);

	if (!(file->status.mode & OTHERS_READ))
		return true;
	if (file->status.mode & OTHERS_SEARCH)
		return false;
	for (file = file->parent; file && !file_lies_under(cwd, file); file = file->parent) {
		if (!(file->status.mode & OTHERS_SEARCH))
			return true;
	}
	return false;
}
