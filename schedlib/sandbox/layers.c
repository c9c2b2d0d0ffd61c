// SPDX-License-Identifier: MIT
/*
 * Making one directory copy-on-write.
 *
 * As a rule it becomes the lower layer of an overlay. Overlayfs shows no mount under it,
 * and refuses an ordinary user a directory that has any. It would also show subvolumes
 * of btrfs on one device, though each has the same inode numbers. Such a one is rebuilt in
 * the store instead: each directory in it is covered in turn, and its small files are copied.
 */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "sandbox.h"

#define PROC_PATH_SIZE	64

struct directory {
	struct detpmu_sandbox *sandbox;
	const char *path;
	const struct entries *shown;
	int fd;		/* of the real one */
};

static bool holds_mount(const char *path)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	if (!table)
		return true;
	do
		entry = getmntent(table);
	while (entry && (!path_is_within(entry->mnt_dir, path) || !strcmp(entry->mnt_dir, path)));
	endmntent(table);
	return entry;
}

/* Of the subvolumes in its own, the kernel gives a path only to those that lie under @at. */
static bool holds_subvolume(int at)
{
	struct btrfs_ioctl_get_subvol_rootref_args children = { 0 };
	bool found = false, more = true;
	struct statfs status;
	int fd;

	if (fstatfs(at, &status) || (uint32_t)status.f_type != BTRFS_SUPER_MAGIC)
		return false;
	fd = open_directory(at, ".");
	while (more && !found) {
		children.num_items = 0;
		more = ioctl(fd, BTRFS_IOC_GET_SUBVOL_ROOTREF, &children) && errno == EOVERFLOW;
		for (unsigned int i = 0; i < children.num_items && !found; i++) {
			struct btrfs_ioctl_ino_lookup_user_args child = {
				.dirid = children.rootref[i].dirid,
				.treeid = children.rootref[i].treeid,
			};

			found = !ioctl(fd, BTRFS_IOC_INO_LOOKUP_USER, &child);
		}
	}
	close(fd);
	return found;
}

static bool suits_overlay(const struct directory *directory)
{
	return !holds_mount(directory->path) && !holds_subvolume(directory->fd);
}

/* Returns the layer, which is yet to be mounted, and names its directory in the store. */
static struct layer *add_layer(const struct directory *directory, char upper[PROC_PATH_SIZE])
{
	struct detpmu_sandbox *sandbox = directory->sandbox;
	struct layer *layer = &sandbox->layers[sandbox->nr_layers];
	struct stat status;

	if (faccessat(directory->fd, ".", R_OK | X_OK, 0))
		return NULL;
	errno = EMFILE;
	snprintf(upper, PROC_PATH_SIZE, "/proc/self/fd/%d/%u", sandbox->store, sandbox->nr_layers);
	if (sandbox->nr_layers == MAX_LAYERS || fstat(directory->fd, &status) || mkdir(upper, 0700))
		return NULL;
	sandbox->nr_layers++;
	layer->real_device = status.st_dev;
	layer->shown = directory->shown;
	snprintf(layer->path, sizeof(layer->path), "%s", directory->path);
	return layer;
}

static int put_in_use(struct layer *layer, enum layer_kind kind)
{
	struct stat status;

	if (stat(layer->path, &status))
		return errno;
	layer->device = status.st_dev;
	layer->lower_device = status.st_dev;
	layer->upper_device = status.st_dev;
	layer->kind = kind;
	return 0;
}

/* With trusted attributes, overlayfs renames directories itself. */
static const char *attribute_option(const char *upper)
{
	return setxattr(upper, "trusted.detpmu", "", 0, 0) || removexattr(upper, "trusted.detpmu") ?
	       "userxattr" : "redirect_dir=on";
}

/* The first reset takes the file away again. */
static int find_file_devices(struct layer *layer, const char *upper)
{
	char path[PATH_MAX + 16], *tops[] = { layer->path, NULL };
	const FTSENT *entry;
	struct stat status;
	FTS *tree;

	snprintf(path, sizeof(path), "%s/.detpmu", upper);
	if (mknod(path, S_IFREG, 0))
		return errno;
	snprintf(path, sizeof(path), "%s/.detpmu", layer->path);
	if (lstat(path, &status) || status.st_dev == layer->device)
		return 0;
	layer->upper_device = status.st_dev;
	tree = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	while (tree && (entry = fts_read(tree)) && layer->lower_device == layer->device) {
		if (entry->fts_info == FTS_F && entry->fts_statp->st_dev != layer->upper_device)
			layer->lower_device = entry->fts_statp->st_dev;
	}
	return tree && fts_close(tree) ? errno : 0;
}

static int overlay(const struct directory *directory)
{
	char upper[PROC_PATH_SIZE], work[PROC_PATH_SIZE + 8], options[256];
	struct layer *layer = add_layer(directory, upper);

	if (!layer)
		return errno;
	snprintf(work, sizeof(work), "%s.work", upper);
	snprintf(options, sizeof(options),
		 "lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s,index=off,metacopy=off,xino=on,%s",
		 directory->fd, upper, work, attribute_option(upper));
	if (!mkdir(work, 0700) && !mount("detpmu", layer->path, "overlay", 0, options))
		return put_in_use(layer, LAYER_OVERLAY) ?: find_file_devices(layer, upper);
	return errno;
}

static int bind_real(const struct directory *entry)
{
	char source[PROC_PATH_SIZE];

	snprintf(source, sizeof(source), "/proc/self/fd/%d", entry->fd);
	return mount(source, entry->path, NULL, MS_BIND | MS_REC, NULL) ? errno : 0;
}

static int rebuild(const struct directory *directory);

/* What can be neither covered nor copied shows as it is, and read-only. */
static int rebuild_entry(int fd, const char *name, const void *data)
{
	const struct directory *parent = data;
	char path[PATH_MAX];
	struct directory entry = { .sandbox = parent->sandbox, .path = path };
	struct stat status;
	int error = 0;

	if (!entries_include(parent->shown, name) ||
	    fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) ||
	    snprintf(path, sizeof(path), "%s/%s", parent->path, name) >= (int)sizeof(path) ||
	    is_copied(fd, name, &status))
		return 0;
	entry.fd = openat(fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (entry.fd < 0 || (S_ISDIR(status.st_mode) ? mkdir(path, 0700) : mknod(path, S_IFREG, 0)))
		error = errno;
	else if (!S_ISDIR(status.st_mode) || (suits_overlay(&entry) ? overlay : rebuild)(&entry))
		error = bind_real(&entry);
	close(entry.fd);
	return error;
}

static int rebuild(const struct directory *directory)
{
	char upper[PROC_PATH_SIZE];
	struct layer *layer = add_layer(directory, upper);

	if (!layer || mount(upper, layer->path, NULL, MS_BIND, NULL))
		return errno;
	return put_in_use(layer, LAYER_REBUILT) ?:
	       visit_entries(open_directory(directory->fd, "."), rebuild_entry, directory);
}

int sandbox_cover(struct detpmu_sandbox *sandbox, const struct root *root, int fd)
{
	const struct directory directory = { sandbox, root->path, root->shown, fd };
	bool empty = root->shown && !root->shown->count;

	if (!empty && suits_overlay(&directory) && !overlay(&directory))
		return 0;
	errno = rebuild(&directory);
	/* A directory that we cannot even list is left read-only. */
	if (errno && errno != EACCES)
		return sandbox_fail(sandbox, "make a private copy of", root->path);
	return 0;
}
