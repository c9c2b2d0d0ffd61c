// SPDX-License-Identifier: MIT
/*
 * Saving the store, and undoing what a run has since done to it.
 *
 * Through an overlay, what has no real file behind it can be removed and made again, and any file
 * can be rewritten. A copy-up or a whiteout cannot be taken back, and is ESTALE.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "sandbox.h"

#define MAX_SAVED_BYTES		(256 << 20)

struct saved_file {
	char *name;
	struct stat status;	/* in the store */
	struct stat was;	/* as the program saw it */
	struct contents contents;	/* or a link's target */
	struct {
		struct saved_file *at;
		size_t count;
	} entries;		/* sorted */
	enum hold hold;
	bool found;
	size_t remade;		/* its place in that list, from 1 */
};

/* As the program sees it. */
struct remade_file {
	struct stat was, is;
};

struct saved_store {
	const struct detpmu_sandbox *sandbox;
	int root;
	size_t room;
	DECLARE_LIST(struct remade_file, remade);
	struct saved_file *layers;
	unsigned int nr_layers;
	char path[PATH_MAX];	/* of the file at hand, relative to a root */
};

/* For visit_entries(). */
struct walk {
	struct saved_store *saved;
	struct saved_file *directory;
};

typedef int (*file_action_t)(struct saved_store *saved, int at, struct saved_file *file);

static int by_name(const void *left, const void *right)
{
	const struct saved_file *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static struct saved_file *find_entry(const struct saved_file *directory, const char *name)
{
	return list_search(&directory->entries, &(struct saved_file){ .name = (char *)name },
			   by_name);
}

/* Call @act for an entry of the directory at hand, which is @at in the store. */
static int descend(struct saved_store *saved, int at, struct saved_file *file, file_action_t act)
{
	size_t length = strlen(saved->path), room = sizeof(saved->path) - length;
	int error = (size_t)snprintf(saved->path + length, room, "/%s", file->name) < room ?
		    act(saved, at, file) : -ENAMETOOLONG;

	saved->path[length] = '\0';
	return error;
}

static int read_link(int at, struct saved_file *file)
{
	char target[PATH_MAX] = "";

	if (readlinkat(at, file->name, target, sizeof(target) - 1) < 0)
		return -errno;
	file->contents.bytes = strdup(target);
	return file->contents.bytes ? 0 : -ENOMEM;
}

static int save_file(struct saved_store *saved, int at, struct saved_file *file);

static int save_entry(int at, const char *name, const void *data)
{
	const struct walk *walk = data;
	struct saved_file *file = list_try_add(&walk->directory->entries, { .name = NULL });

	if (file)
		file->name = strdup(name);
	return file && file->name ? descend(walk->saved, at, file, save_file) : -ENOMEM;
}

static int save_file(struct saved_store *saved, int at, struct saved_file *file)
{
	mode_t mode;
	int fd, error;

	if (fstatat(at, file->name, &file->status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	mode = file->status.st_mode;
	if (!S_ISLNK(mode) && !S_ISDIR(mode) && !S_ISREG(mode))
		return 0;
	if (fstatat(saved->root, saved->path, &file->was, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (S_ISLNK(mode))
		return read_link(at, file);

	fd = openat(at, file->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	/* A directory that has been renamed has real files behind it, under another name. */
	if (S_ISDIR(mode) && fgetxattr(fd, "trusted.overlay.redirect", NULL, 0) < 0) {
		error = visit_entries(fd, save_entry, &(struct walk){ saved, file });
		if (!error)
			list_sort(&file->entries, by_name);
		return error;
	}
	error = S_ISDIR(mode) ? -ESTALE : contents_read(fd, &file->contents, &saved->room);
	close(fd);
	return error;
}

static int refuse_entry(int at, const char *name, const void *unused)
{
	return -ESTALE;
}

static int visit_layers(struct saved_store *saved, file_action_t act)
{
	/* Message queues can be made as files, and are in no layer. */
	int queues = open_directory(saved->root, "dev/mqueue");
	int error = queues < 0 ? 0 : visit_entries(queues, refuse_entry, NULL);

	for (unsigned int i = 0; !error && i < saved->nr_layers; i++) {
		const struct layer *layer = &saved->sandbox->layers[i];

		snprintf(saved->path, sizeof(saved->path), ".%.*s", PATH_MAX - 2, layer->path);
		if (layer->kind)
			error = act(saved, saved->sandbox->store, &saved->layers[i]);
	}
	return error;
}

int sandbox_save(const struct detpmu_sandbox *sandbox, int root, struct saved_store **saved)
{
	struct saved_store *made = calloc(1, sizeof(*made));

	*saved = made;
	if (!made) {
		close(root);
		return -ENOMEM;
	}
	made->sandbox = sandbox;
	made->root = root;
	made->room = MAX_SAVED_BYTES;
	made->layers = calloc(sandbox->nr_layers + 1, sizeof(*made->layers));
	if (!made->layers)
		return -ENOMEM;
	for (; made->nr_layers < sandbox->nr_layers; made->nr_layers++) {
		char **name = &made->layers[made->nr_layers].name;

		if (sandbox->layers[made->nr_layers].kind == LAYER_ROOT ? asprintf(name, ".") < 0 :
		    asprintf(name, "%u", made->nr_layers) < 0)
			return -ENOMEM;
	}
	return visit_layers(made, save_file);
}

bool saved_store_hold(struct saved_store *saved, const char *path, enum hold hold)
{
	const struct layer *layer = sandbox_layer_of(saved->sandbox, path);
	struct saved_file *file = layer ? &saved->layers[layer - saved->sandbox->layers] : NULL;
	char names[PATH_MAX], *rest;

	snprintf(names, sizeof(names), "%s", layer ? path + strlen(layer->path) : "");
	for (const char *name = strtok_r(names, "/", &rest); file && name;
	     name = strtok_r(NULL, "/", &rest))
		file = find_entry(file, name);
	if (file && hold > file->hold)
		file->hold = hold;
	return file;
}

static bool hides_real_file(const struct saved_store *saved)
{
	return !sandbox_is_rebuilt(saved->sandbox) &&
	       !faccessat(saved->sandbox->real_root, saved->path, F_OK, AT_SYMLINK_NOFOLLOW);
}

static int remove_file(struct saved_store *saved, int at, struct saved_file *file)
{
	if (hides_real_file(saved) || remove_tree(saved->root, saved->path, NULL))
		return -ESTALE;
	return faccessat(at, file->name, F_OK, AT_SYMLINK_NOFOLLOW) ? 0 : -ESTALE;
}

static int write_file(struct saved_store *saved, const struct saved_file *file, int flags)
{
	int fd = openat(saved->root, saved->path, flags | O_WRONLY | O_NOFOLLOW | O_CLOEXEC, 0600);
	int error = fd < 0 ? -errno : contents_write(fd, &file->contents);

	close(fd);
	return error;
}

/* Root's replay can be of another user's recording. */
static int set_owner(struct saved_store *saved, const struct saved_file *file)
{
	const struct stat *status = &file->status;

	if (status->st_uid == geteuid() && status->st_gid == getegid())
		return 0;
	return fchownat(saved->root, saved->path, status->st_uid, status->st_gid,
			AT_SYMLINK_NOFOLLOW) ? -errno : 0;
}

static int set_mode(struct saved_store *saved, const struct saved_file *file)
{
	if (S_ISLNK(file->status.st_mode))
		return 0;
	return fchmodat(saved->root, saved->path, file->status.st_mode & ALLPERMS, 0) ? -errno : 0;
}

/* The program is shown the real one of a file that it has only copied up. */
static int set_mtime(struct saved_store *saved, const struct saved_file *file)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, file->status.st_mtim };

	return utimensat(saved->root, saved->path, times, AT_SYMLINK_NOFOLLOW) ? -errno : 0;
}

static int remake_file(struct saved_store *saved, int at, struct saved_file *file);

static int remake_directory(struct saved_store *saved, int at, struct saved_file *file)
{
	int fd = mkdirat(saved->root, saved->path, 0700) ? -1 : open_directory(at, file->name);
	int error = fd < 0 ? -errno : 0;

	list_for_each(entry, &file->entries)
		error = error ?: descend(saved, fd, entry, remake_file);
	close(fd);
	return error;
}

static int remake_file(struct saved_store *saved, int at, struct saved_file *file)
{
	struct remade_file remade = { .was = file->was };
	struct stat status;
	int error = -ESTALE;

	if (file->hold || hides_real_file(saved))
		return -ESTALE;
	if (S_ISDIR(file->status.st_mode))
		error = remake_directory(saved, at, file);
	else if (S_ISREG(file->status.st_mode))
		error = write_file(saved, file, O_CREAT | O_EXCL);
	else if (S_ISLNK(file->status.st_mode))
		error = symlinkat(file->contents.bytes, saved->root, saved->path) ? -errno : 0;
	error = error ?: set_owner(saved, file) ?: set_mode(saved, file) ?: set_mtime(saved, file);
	if (error)
		return error;
	if (fstatat(at, file->name, &status, AT_SYMLINK_NOFOLLOW) ||
	    fstatat(saved->root, saved->path, &remade.is, AT_SYMLINK_NOFOLLOW))
		return -errno;
	file->status.st_ino = status.st_ino;
	if (!file->remade && !list_try_add(&saved->remade, remade))
		return -ENOMEM;
	file->remade = file->remade ?: saved->remade.count;
	saved->remade.at[file->remade - 1] = remade;
	return 0;
}

static bool times_differ(struct timespec a, struct timespec b)
{
	return time_is_after(a, b) || time_is_after(b, a);
}

static int restore_contents(struct saved_store *saved, int at, const struct saved_file *file,
			    const struct stat *status)
{
	int fd = openat(at, file->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	bool same = contents_are_in(fd, &file->contents);

	close(fd);
	if (file->hold == HOLD_CONTENTS &&
	    (!same || times_differ(status->st_ctim, file->status.st_ctim)))
		return -ESTALE;
	/* Likewise its blocks, and we would fill its holes. */
	if (file->status.st_blocks * S_BLKSIZE < file->status.st_size && hides_real_file(saved) &&
	    (!same || status->st_blocks != file->status.st_blocks))
		return -ESTALE;
	return same ? 0 : write_file(saved, file, 0) ?: set_mtime(saved, file);
}

static int restore_file(struct saved_store *saved, int at, struct saved_file *file);

static int restore_entry(int at, const char *name, const void *data)
{
	const struct walk *walk = data;
	struct saved_file *file = find_entry(walk->directory, name);

	if (!file)
		return descend(walk->saved, at, &(struct saved_file){ .name = (char *)name },
			       remove_file);
	return descend(walk->saved, at, file, restore_file);
}

static int restore_directory(struct saved_store *saved, int at, struct saved_file *file)
{
	int fd = open_directory(at, file->name), error;

	if (fd < 0)
		return -errno;
	list_for_each(entry, &file->entries)
		entry->found = false;
	error = visit_entries(fcntl(fd, F_DUPFD_CLOEXEC, 0), restore_entry,
			      &(struct walk){ saved, file });
	list_for_each(entry, &file->entries) {
		if (!error && !entry->found)
			error = descend(saved, fd, entry, remake_file);
	}
	close(fd);
	return error;
}

static int restore_file(struct saved_store *saved, int at, struct saved_file *file)
{
	struct stat status;
	int error;

	if (fstatat(at, file->name, &status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (status.st_ino != file->status.st_ino)
		return remove_file(saved, at, file);
	file->found = true;
	error = status.st_mode == file->status.st_mode ? 0 : set_mode(saved, file);
	if (S_ISDIR(status.st_mode))
		return error ?: restore_directory(saved, at, file);
	if (S_ISREG(status.st_mode))
		error = error ?: restore_contents(saved, at, file, &status);
	if (!S_ISCHR(status.st_mode) && times_differ(status.st_mtim, file->status.st_mtim))
		error = error ?: set_mtime(saved, file);
	return error;
}

int saved_store_restore(struct saved_store *saved)
{
	return visit_layers(saved, restore_file);
}

void saved_store_visit_remade(const struct saved_store *saved, remade_action_t act, void *data)
{
	list_for_each(file, &saved->remade)
		act(data, &file->was, &file->is);
}

/* NOLINTNEXTLINE(misc-no-recursion): no path is longer than PATH_MAX */
static void free_file(struct saved_file *file)
{
	list_for_each(entry, &file->entries)
		free_file(entry);
	free(file->entries.at);
	free(file->contents.bytes);
	free(file->name);
}

void saved_store_close(struct saved_store *saved)
{
	if (!saved)
		return;
	for (unsigned int i = 0; i < saved->nr_layers; i++)
		free_file(&saved->layers[i]);
	free(saved->layers);
	free(saved->remade.at);
	close(saved->root);
	free(saved);
}
