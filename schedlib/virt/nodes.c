// SPDX-License-Identifier: MIT
/* Inodes and devices are numbered in the order in which the program first sees them. */
#include <fcntl.h>
#include <linux/magic.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "format.h"
#include "sandbox.h"
#include "virt.h"

#define BLOCK_BYTES	4096
#define SECTOR_BYTES	512
/* In a node's device. */
#define DIRECTORIES	(1ULL << 63)

static int compare(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return (a->device > b->device) - (a->device < b->device);
}

static struct node *find_or_add(struct pinned *pinned, void **tree, uint64_t device, uint64_t inode)
{
	const struct node key = { .device = device, .inode = inode };
	struct node *const *found = tfind(&key, tree, compare);
	struct node *node;

	if (found)
		return *found;
	node = sched_alloc(pinned->sched, sizeof(*node));
	if (!node)
		return NULL;
	*node = key;
	if (tsearch(node, tree, compare))
		return node;
	free(node);
	sched_end(pinned->sched, DETPMU_FAILED, "out of memory");
	return NULL;
}

static const struct layer *layer_on(const struct pinned *pinned, uint64_t device)
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(pinned->sched);

	return sandbox ? sandbox_layer_on(sandbox, device) : NULL;
}

static const struct layer *overlay_on(const struct pinned *pinned, uint64_t device)
{
	const struct layer *layer = layer_on(pinned, device);

	return layer && layer->kind == LAYER_OVERLAY ? layer : NULL;
}

/*
 * An overlay shows its lower files on one device, each with its own inode number. If they lie on
 * another overlay, that may have numbered its directories apart from the rest.
 */
static struct node *own_node(struct pinned *pinned, uint64_t device, uint64_t inode, mode_t mode)
{
	if (S_ISDIR(mode) && overlay_on(pinned, device))
		device |= DIRECTORIES;
	return find_or_add(pinned, &pinned->nodes, device, inode);
}

static struct node *follow(struct node *node)
{
	while (node && node->same)
		node = node->same;
	return node;
}

struct node *sched_node(struct pinned *pinned, uint64_t device, uint64_t inode, mode_t mode)
{
	return follow(own_node(pinned, device, inode, mode));
}

struct node *sched_node_of_stat(struct pinned *pinned, const struct stat *status)
{
	return sched_node(pinned, status->st_dev, status->st_ino, status->st_mode);
}

/* Any change moves a ctime to the present, so two that are older than the world are two files'. */
static void check_unique(struct pinned *pinned, struct node *node, const struct layer *overlay,
			 struct statx_timestamp ctime)
{
	uint64_t ns = ctime.tv_sec * NS_PER_SECOND + ctime.tv_nsec;

	if (!time_is_after(sched_sandbox(pinned->sched)->built,
			   (struct timespec){ (time_t)ctime.tv_sec, (long)ctime.tv_nsec }))
		return;
	if (node->lower_ctime_ns && node->lower_ctime_ns != ns)
		sched_end(pinned->sched, DETPMU_CONFINED,
			  "two files under %s have one inode number in the private world, since several file systems lie under it; copy them to a directory on one, or --share it",
			  overlay->path);
	node->lower_ctime_ns = ns;
}

struct node *sched_node_of_statx(struct pinned *pinned, const struct statx *status)
{
	uint64_t device = makedev(status->stx_dev_major, status->stx_dev_minor);
	struct node *node = own_node(pinned, device, status->stx_ino, status->stx_mode);
	const struct layer *overlay = overlay_on(pinned, device);

	if (node && overlay)
		check_unique(pinned, node, overlay, status->stx_ctime);
	return follow(node);
}

void sched_node_replace(struct pinned *pinned, uint64_t device, uint64_t inode, mode_t mode,
			struct node *was)
{
	struct node *node = own_node(pinned, device, inode, mode);

	if (node && node != was)
		node->same = was;
}

struct copying {
	struct pinned *pinned;
	void **tree;
};

static void copy_node(const void *place, VISIT visit, void *data)
{
	const struct node *node = *(struct node *const *)place, *same = node->same;
	const struct copying *to = data;
	struct node *copy;

	if (visit != postorder && visit != leaf)
		return;
	copy = find_or_add(to->pinned, to->tree, node->device, node->inode);
	if (!copy)
		return;
	*copy = *node;
	copy->same = same ? find_or_add(to->pinned, to->tree, same->device, same->inode) : NULL;
}

void sched_nodes_copy(struct pinned *to, const struct pinned *from)
{
	twalk_r(from->nodes, copy_node, &(struct copying){ to, &to->nodes });
	twalk_r(from->devices, copy_node, &(struct copying){ to, &to->devices });
	to->nr_nodes = from->nr_nodes;
	to->nr_devices = from->nr_devices;
}

uint32_t sched_node_number(struct pinned *pinned, struct node *node)
{
	if (!node->number)
		node->number = STDIO_INODES + ++pinned->nr_nodes;
	return node->number;
}

uint64_t sched_real_device(const struct pinned *pinned, uint64_t device)
{
	const struct layer *layer = layer_on(pinned, device);

	return layer ? layer->real_device : device;
}

static struct node *device_node(struct pinned *pinned, uint64_t device)
{
	return find_or_add(pinned, &pinned->devices, sched_real_device(pinned, device), 0);
}

/* The recording's numbers may be those of other devices here, so they are kept apart. */
void sched_alias_device(struct pinned *pinned, uint64_t device, uint64_t recorded)
{
	struct node *own = device_node(pinned, device);

	if (own)
		own->same = find_or_add(pinned, &pinned->devices, recorded, 1);
}

static uint32_t device_number(struct pinned *pinned, uint64_t device)
{
	struct node *node = device_node(pinned, device);

	if (node && node->same)
		node = node->same;
	if (node && !node->number)
		node->number = STDIO_DEVICE + ++pinned->nr_devices;
	return node ? node->number : 0;
}

struct statx_timestamp sched_timestamp(uint64_t ns)
{
	return (struct statx_timestamp){
		.tv_sec = (int64_t)(ns / NS_PER_SECOND),
		.tv_nsec = ns % NS_PER_SECOND,
	};
}

void sched_node_touch_inode(struct pinned *pinned, struct node *node)
{
	node->ctime = sched_timestamp(sched_start_date(pinned->sched) + sched_now(pinned->sched));
	node->has_ctime = true;
}

void sched_node_touch(struct pinned *pinned, struct node *node)
{
	sched_node_touch_inode(pinned, node);
	node->mtime = node->ctime;
	if (!node->changed) {
		node->atime = node->mtime;
		node->btime = node->mtime;
	}
	node->changed = true;
}

struct node *sched_node_in(struct thread *thread, const struct detpmu_file *file, const char *name,
			   uint64_t inode, mode_t mode)
{
	struct pinned *pinned = sched_pins(thread);
	const struct layer *layer = layer_on(pinned, file->device);
	char path[NAME_MAX + 64];
	struct stat status;

	/* In an overlay of several file systems, stat(2) shows other numbers than the kernel's. */
	if (layer ? layer->upper_device != layer->device || !(mode & S_IFMT) :
		    file->magic == OVERLAYFS_SUPER_MAGIC) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d%s%s", sched_state(thread)->tid,
			 file->fd, name ? "/" : "", name ?: "");
		if (!fstatat(AT_FDCWD, path, &status, name ? AT_SYMLINK_NOFOLLOW : 0))
			return sched_node_of_stat(pinned, &status);
	}
	return sched_node(pinned, file->device, inode, mode);
}

struct node *sched_node_of_file(struct thread *thread, const struct detpmu_file *file)
{
	return sched_node_in(thread, file, NULL, file->inode, file->mode);
}

void sched_pin_write(struct thread *thread, const struct detpmu_file *file)
{
	struct pinned *pinned = sched_pins(thread);
	struct node *node = sched_node_of_file(thread, file);

	if (node)
		sched_node_touch(pinned, node);
}

static uint64_t device_of(struct thread *thread, const char *directory)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root/%s", sched_state(thread)->tid, directory);
	return stat(path, &status) ? 0 : status.st_dev;
}

void sched_note_mounts(struct thread *thread)
{
	sched_pins(thread)->proc_device = device_of(thread, "proc/1");
	sched_pins(thread)->sys_device = device_of(thread, "sys/kernel");
	sched_pins(thread)->mount_namespace = sched_mount_namespace(thread);
}

/* make and Python's caches go by the real time at which an input was last written. */
static bool keeps_its_mtime(const struct pinned *pinned, const struct node *node, mode_t mode)
{
	return (S_ISREG(mode) || S_ISLNK(mode)) && node->device != pinned->proc_device &&
	       node->device != pinned->sys_device;
}

void sched_pin_status(struct pinned *pinned, struct statx *status)
{
	uint64_t device = makedev(status->stx_dev_major, status->stx_dev_minor);
	struct node *node = sched_node_of_statx(pinned, status);

	if (!node)
		return;
	status->stx_ino = sched_node_number(pinned, node);
	status->stx_dev_major = 0;
	status->stx_dev_minor = device_number(pinned, device);

	if (node->changed)
		status->stx_mtime = node->mtime;
	else if (!keeps_its_mtime(pinned, node, status->stx_mode))
		status->stx_mtime = sched_timestamp(OLD_NS);
	status->stx_atime = node->changed ? node->atime : status->stx_mtime;
	status->stx_ctime = node->has_ctime ? node->ctime : status->stx_mtime;
	status->stx_btime = node->changed ? node->btime : status->stx_mtime;

	if (sched_hides_file_systems(sched_setting(pinned->sched))) {
		status->stx_attributes = 0;
		status->stx_attributes_mask = 0;
		if (S_ISDIR(status->stx_mode) || keeps_its_mtime(pinned, node, status->stx_mode))
			status->stx_blksize = BLOCK_BYTES;
	}
	/* These tell of a directory's past and its neighbours. One link means "not counted". */
	if (S_ISDIR(status->stx_mode)) {
		status->stx_size = BLOCK_BYTES;
		status->stx_nlink = 1;
	}
	/* A file system allocates blocks when it likes. */
	if (node->changed || S_ISDIR(status->stx_mode))
		status->stx_blocks = (status->stx_size + BLOCK_BYTES - 1) / BLOCK_BYTES *
				     (BLOCK_BYTES / SECTOR_BYTES);
}
