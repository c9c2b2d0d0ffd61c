// SPDX-License-Identifier: MIT
/* The names that a run has looked up. We follow its paths ourselves, so as to see each part. */
#include <search.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tracking.h"

#define MAX_LINKS	40

static int by_name(const void *left, const void *right)
{
	const struct dentry *a = left, *b = right;

	return strcmp(a->name, b->name);
}

struct dentry *entry_child(const struct dentry *directory, const char *name)
{
	struct dentry *const *found = tfind(&(struct dentry){ .name = (char *)name },
					   &directory->children, by_name);

	return found ? *found : NULL;
}

/* One that is too long names nothing. */
const char *entry_path(const struct dentry *entry, char path[PATH_MAX])
{
	char *start = path + PATH_MAX - 1;

	*start = '\0';
	for (; entry->parent; entry = entry->parent) {
		size_t length = strlen(entry->name);

		if ((size_t)(start - path) <= length + 1)
			return "";
		if (*start)
			*--start = '/';
		start = memcpy(start - length, entry->name, length);
	}
	return *start ? start : ".";
}

struct file_state *file_state(struct tracker *tracker, const struct recorded_file *file)
{
	struct recorded_file *first = file->same;

	if (!first->state) {
		first->state = sched_alloc(tracker->sched, sizeof(*first->state));
		if (first->state)
			first->state->status = first->status;
	}
	return first->state;
}

static uint64_t device_of(const struct statx *status)
{
	return makedev(status->stx_dev_major, status->stx_dev_minor);
}

struct file_status file_status_of(struct tracker *tracker, const struct statx *status)
{
	return (struct file_status){
		.mode = status->stx_mode,
		.uid = status->stx_uid,
		.gid = status->stx_gid,
		.links = status->stx_nlink,
		.size = status->stx_size,
		.blocks = status->stx_blocks,
		.device = sched_real_device(sched_pinned(tracker->sched), device_of(status)),
		.seconds = status->stx_mtime.tv_sec,
		.nanoseconds = status->stx_mtime.tv_nsec,
	};
}

static void put_in(struct tracker *tracker, struct dentry *entry)
{
	if (entry->parent && !tsearch(entry, &entry->parent->children, by_name))
		sched_end(tracker->sched, DETPMU_FAILED, "out of memory");
}

static void free_entry(struct dentry *entry)
{
	if (!entry)
		return;
	free(entry->name);
	free(entry->target);
	free(entry);
}

/* A new entry, which is yet to be put in. @status has no mode if there is no such file. */
static struct dentry *examine(struct tracker *tracker, struct dentry *parent, const char *name,
			     struct statx *status)
{
	struct dentry model = { .parent = parent, .name = (char *)name }, *entry;
	char buffer[PATH_MAX], target[PATH_MAX];
	const char *path = entry_path(&model, buffer);
	ssize_t length = 0;

	if (statx(tracker->root, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_BASIC_STATS,
		  status)) {
		if (errno != ENOENT || !*path)
			return NULL;
		status->stx_mode = 0;
	}
	if (S_ISLNK(status->stx_mode))
		length = readlinkat(tracker->root, path, target, sizeof(target) - 1);
	entry = length < 0 ? NULL : sched_alloc(tracker->sched, sizeof(*entry));
	if (!entry)
		return NULL;
	*entry = (struct dentry){
		.parent = parent,
		.name = strdup(name),
		.target = length ? strndup(target, length) : NULL,
		.type = status->stx_mode & S_IFMT,
		.device = parent ? parent->device : 0,
	};
	if (entry->name && (entry->target || !length) && list_try_add(&tracker->entries, entry))
		return entry;
	free_entry(entry);
	sched_end(tracker->sched, DETPMU_FAILED, "out of memory");
	return NULL;
}

/* A replay's world may have a copy for each of a file's hard links, and may lack some. */
static void match_links(struct tracker *tracker, const struct recorded_file *file,
			struct node *node, const struct statx *status)
{
	struct file_state *state = file_state(tracker, file);

	if (state && !state->node) {
		state->node = node;
		state->missing_links = (int64_t)file->status.links - status->stx_nlink;
	} else if (state && state->node != node && !state->node->same) {
		node->same = state->node;
	}
}

static void bind_node(struct tracker *tracker, struct dentry *entry, const struct statx *status)
{
	struct pinned *pinned = sched_pinned(tracker->sched);
	struct node *node = entry->type ? sched_node_of_statx(pinned, status) : NULL;

	if (!node)
		return;
	node->entry = entry;
	if (entry->file)
		entry->device = entry->file->status.device;
	if (tracker->replays)
		sched_alias_device(pinned, device_of(status), entry->device);
	if (tracker->replays && entry->file)
		match_links(tracker, entry->file, node, status);
}

static struct recorded_file *find_recorded(struct tracker *tracker, const struct dentry *entry)
{
	const struct dentry *parent = entry->parent;
	struct recorded_file *file = parent ? file_child(parent->file, entry->name) :
					      file_tree_at(&tracker->tree, 1);

	if (!file && parent)
		restore_check_unrecorded(tracker, parent->file, entry->name);
	return file && (file->status.mode & S_IFMT) == entry->type ? file : NULL;
}

static struct dentry *discover(struct tracker *tracker, struct dentry *parent, const char *name)
{
	struct statx status;
	struct dentry *entry = examine(tracker, parent, name, &status);

	if (!entry)
		return NULL;
	if (!parent || parent->file)
		entry->file = tracker->replays ? find_recorded(tracker, entry) :
			      save_first_state(tracker, entry, entry->type ? &status : NULL);
	bind_node(tracker, entry, &status);
	put_in(tracker, entry);
	return entry;
}

struct dentry *entry_of_root(struct tracker *tracker)
{
	if (!tracker->top)
		tracker->top = discover(tracker, NULL, "");
	return tracker->top;
}

/* The old one lives on, for whoever has its file open. */
struct dentry *entry_renew(struct tracker *tracker, struct dentry *entry)
{
	struct statx status;
	struct dentry *next = NULL;

	if (entry->parent)
		next = examine(tracker, entry->parent, entry->name, &status);
	if (!next)
		return NULL;
	tdelete(entry, &entry->parent->children, by_name);
	next->rebound = true;
	bind_node(tracker, next, &status);
	put_in(tracker, next);
	return next;
}

/* A replay has it from the start, and hides it from as many lookups. Its contents may not last. */
static void take_place(struct tracker *tracker, struct dentry *absent, struct dentry *entry,
		       const struct statx *status)
{
	absent->file->use.size = absent->misses;
	save_flags(tracker, absent->file, FILE_CHANGED);
	tdelete(absent, &absent->parent->children, by_name);
	entry->file = save_first_state(tracker, entry, status);
	entry->moved = true;
	bind_node(tracker, entry, status);
	put_in(tracker, entry);
}

void entry_appear(struct tracker *tracker, struct dentry *entry)
{
	struct statx status;
	struct dentry *next = examine(tracker, entry->parent, entry->name, &status);

	if (next && !next->type)
		free_entry(tracker->entries.at[--tracker->entries.count]);
	else if (next)
		take_place(tracker, entry, next, &status);
}

void entry_exchange(struct tracker *tracker, struct dentry *first, struct dentry *second)
{
	struct dentry *both[] = { first, second }, was = *first;

	for (size_t i = 0; i < 2; i++)
		tdelete(both[i], &both[i]->parent->children, by_name);
	first->parent = second->parent;
	first->name = second->name;
	second->parent = was.parent;
	second->name = was.name;
	for (size_t i = 0; i < 2; i++) {
		both[i]->rebound = true;
		both[i]->moved = true;
		put_in(tracker, both[i]);
	}
}

static bool is_the_kernels(const struct dentry *directory, const char *name)
{
	if (!directory->parent)
		return !strcmp(name, "proc") || !strcmp(name, "sys");
	return !directory->parent->parent && !strcmp(directory->name, "dev") &&
	       strcmp(name, "shm") != 0;
}

static bool is_missed(const struct tracker *tracker, const struct dentry *entry)
{
	const struct recorded_file *file = entry->file;

	if (tracker->replays)
		return file && file->absent && entry->misses < file->absent->use.size;
	return file && !entry->type && !entry->rebound;
}

static struct dentry *look_up(struct tracker *tracker, struct dentry *directory, const char *name)
{
	uint64_t idle_ns = detpmu_sched_summary(tracker->sched)->idle_ns;
	struct dentry *entry = entry_child(directory, name);

	if (!entry) {
		entry = is_the_kernels(directory, name) ? NULL : discover(tracker, directory, name);
	} else if (entry->stale) {
		entry = entry_renew(tracker, entry);
	} else if (!tracker->replays && is_missed(tracker, entry) && entry->idle_ns != idle_ns) {
		/* The run has waited for the outside since. */
		entry_appear(tracker, entry);
		entry = entry_child(directory, name);
	}
	if (!entry || !is_missed(tracker, entry))
		return entry;
	entry->misses++;
	entry->idle_ns = idle_ns;
	tracker->missed = entry;
	return tracker->replays ? NULL : entry;
}

/* @link is one of those in /proc/PID. */
static struct dentry *known_at_link(struct thread *thread, const char *link)
{
	const struct node *node;
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", sched_state(thread)->tid, link);
	node = stat(path, &status) ? NULL : sched_node_of_stat(sched_pins(thread), &status);
	return node ? node->entry : NULL;
}

/* If *@rest, from the root, begins with a link to one of the thread's own files, take it off. */
static bool take_own_link(char **rest, char link[32])
{
	static const char *const prefixes[] = { "proc/self/", "proc/thread-self/", "dev/" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		char *start = *rest + strlen(prefixes[i]), *end;

		if (strncmp(*rest, prefixes[i], strlen(prefixes[i])) != 0)
			continue;
		if (!strncmp(start, "fd/", 3))
			end = strchrnul(start + 3, '/');
		else if (!strncmp(start, "cwd/", 4) || !strncmp(start, "root/", 5))
			end = strchr(start, '/');
		else
			return false;
		snprintf(link, 32, "%.*s", (int)(end - start), start);
		*rest = end;
		return true;
	}
	return false;
}

struct walk {
	struct thread *thread;
	struct dentry *root, *at;
	char *rest;			/* of the path, which ends where @buffer does */
	char buffer[2 * PATH_MAX];
};

static void put_before(struct walk *walk, const char *path)
{
	size_t length = strlen(path);

	if (length > (size_t)(walk->rest - walk->buffer)) {
		walk->at = NULL;
		return;
	}
	walk->rest = memcpy(walk->rest - length, path, length);
	if (*path == '/')
		walk->at = walk->root;
}

static void take_step(struct walk *walk)
{
	char *name = walk->rest, link[32], after;

	if (!walk->at->parent && take_own_link(&walk->rest, link)) {
		walk->at = known_at_link(walk->thread, link);
		sched_tracker(walk->thread)->took_own_link = true;
		return;
	}
	walk->rest = strchrnul(name, '/');
	after = *walk->rest;
	*walk->rest = '\0';
	if (!strcmp(name, ".."))
		walk->at = walk->at == walk->root ? walk->at : walk->at->parent ?: walk->at;
	else if (strcmp(name, ".") != 0)
		walk->at = look_up(sched_tracker(walk->thread), walk->at, name);
	*walk->rest = after;
}

static struct dentry *walk_from(struct thread *thread, struct dentry *root, struct dentry *start,
			       const char *path, bool follow)
{
	struct walk walk;
	int links = 0;

	walk.thread = thread;
	walk.root = root;
	walk.at = start;
	walk.rest = walk.buffer + sizeof(walk.buffer) - 1;
	*walk.rest = '\0';
	for (put_before(&walk, path); walk.at;) {
		while (*walk.rest == '/')
			walk.rest++;
		if (!*walk.rest)
			break;
		if (!S_ISDIR(walk.at->type))
			return NULL;
		take_step(&walk);
		if (walk.at && walk.at->target && (follow || *walk.rest)) {
			const char *target = walk.at->target;

			if (++links > MAX_LINKS)
				return NULL;
			walk.at = walk.at->parent;
			put_before(&walk, target);
		}
	}
	return walk.at;
}

/* A directory that the program was given has been looked up by nobody. */
static struct dentry *directory_at_link(struct thread *thread, const char *link)
{
	struct dentry *top = sched_tracker(thread)->top;
	char path[PATH_MAX];

	if (!known_at_link(thread, link) &&
	    !sched_link_target(sched_state(thread)->tid, link, path))
		walk_from(thread, top, top, path, true);
	return known_at_link(thread, link);
}

static struct dentry *entry_of_cwd(struct thread *thread)
{
	struct tracker *tracker = sched_tracker(thread);
	size_t slot = sched_state(thread)->tid % ARRAY_SIZE(tracker->cwds);

	if (tracker->cwds[slot].thread != thread) {
		tracker->cwds[slot].thread = thread;
		tracker->cwds[slot].entry = known_at_link(thread, "cwd") ?:
					    directory_at_link(thread, "cwd");
	}
	return tracker->cwds[slot].entry;
}

struct dentry *entry_of_fd(struct thread *thread, int fd)
{
	struct detpmu_file file;
	const struct node *node;
	char link[32];

	if (fd == AT_FDCWD)
		return entry_of_cwd(thread);
	if (sched_file(thread, fd, &file))
		return NULL;
	node = sched_node_of_file(thread, &file);
	if (!node || node->entry || !S_ISDIR(file.mode))
		return node ? node->entry : NULL;
	snprintf(link, sizeof(link), "fd/%d", fd);
	return directory_at_link(thread, link);
}

struct dentry *entry_at(struct thread *thread, int at, const char *path, bool follow)
{
	struct tracker *tracker = sched_tracker(thread);
	struct dentry *root = tracker->chrooted ? known_at_link(thread, "root") : tracker->top;

	return walk_from(thread, root, *path == '/' ? root : entry_of_fd(thread, at), path, follow);
}

static void keep(void *entry)
{
}

void entries_close(struct tracker *tracker)
{
	list_for_each(entry, &tracker->entries) {
		tdestroy((*entry)->children, keep);
		free_entry(*entry);
	}
	list_free(&tracker->entries);
}
