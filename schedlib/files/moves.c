// SPDX-License-Identifier: MIT
/* A file keeps its number and its times when a private world gives it another inode. */
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "sandbox.h"

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Call @visit for each file at and under @path, in one order however they are stored. */
static void walk(struct thread *thread, const char *path,
		 void (*visit)(struct moved *moved, struct node *node, const char *path),
		 struct moved *moved)
{
	char own[OWN_PATH_MAX], *tops[] = { own, NULL };
	int root = sched_path_for_us(thread, path, own);
	const FTSENT *entry;
	FTS *tree;

	tree = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
	while (tree && (entry = fts_read(tree))) {
		struct node *node = NULL;

		if (entry->fts_info != FTS_DP && entry->fts_info != FTS_NS)
			node = sched_node_of_stat(sched_pins(thread), entry->fts_statp);
		if (node)
			visit(moved, node, entry->fts_path + root);
	}
	if (tree)
		fts_close(tree);
}

static void remember(struct moved *moved, struct node *node, const char *path)
{
	list_try_add(&moved->nodes, *node);
}

static void restore(struct moved *moved, struct node *node, const char *path)
{
	struct node old = moved->next < moved->nodes.count ? moved->nodes.at[moved->next++] : *node;

	old.device = node->device;
	old.inode = node->inode;
	old.lower_ctime_ns = node->lower_ctime_ns;
	*node = old;
	sched_note_copy_up(moved->thread, path);
}

static void mark_moved(struct moved *unused, struct node *node, const char *path)
{
	node->moved = true;
}

void sched_before_move(struct thread *thread, const char *from, struct moved *moved)
{
	*moved = (struct moved){ .thread = thread };
	walk(thread, from, remember, moved);
}

void sched_after_move(struct thread *thread, const char *to, struct moved *moved)
{
	if (to)
		walk(thread, to, restore, moved);
	list_free(&moved->nodes);
}

void sched_note_rename(struct thread *thread, int at, unsigned long name)
{
	char given[PATH_MAX], path[PATH_MAX];

	if (!sched_read_string(thread, name, given, sizeof(given)) &&
	    !sched_resolve(thread, at, given, false, path))
		walk(thread, path, mark_moved, NULL);
}

void sched_note_copy_up(struct thread *thread, const char *path)
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(sched_of(thread));
	struct pinned *pinned = sched_pins(thread);
	char own[OWN_PATH_MAX], upper[PATH_MAX];
	struct stat shown, copy;
	const struct layer *layer = sandbox_upper(sandbox, path, upper);
	struct node *node, *old;

	sched_path_for_us(thread, path, own);
	if (!layer || lstat(own, &shown) || S_ISDIR(shown.st_mode) ||
	    fstatat(sandbox->store, upper, &copy, AT_SYMLINK_NOFOLLOW))
		return;
	old = sched_node_of_stat(pinned, &shown);
	node = sched_node(pinned, layer->upper_device, copy.st_ino, copy.st_mode);
	if (node && old != node)
		node->same = old;
}
