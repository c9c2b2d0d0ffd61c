// SPDX-License-Identifier: MIT
/*
 * A private world with a root of its own, for a replay whose files are not as the real ones are.
 *
 * The root is a tmpfs. It is filled while it is mounted nowhere, so nothing that is written there
 * can reach a real file. Only then are the real files and directories that it shows mounted in it.
 */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "sandbox.h"

#define TICK_WAIT_US	1000

static const char *const kernel_directories[] = { "/dev", "/proc", "/sys" };

#define NR_KERNEL_DIRECTORIES	(sizeof(kernel_directories) / sizeof(*kernel_directories))

static int open_in(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS,
	};

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

/* Each part of @path is made only once those before it are known to be directories. */
static int make_mount_point(int root, const char *path, bool directory)
{
	char name[PATH_MAX + 1];
	int fd;

	snprintf(name, sizeof(name), "%s%s", path + 1, directory ? "/" : "");
	for (char *slash = name; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		fd = mkdirat(root, name, 0755) && errno != EEXIST ? -1 : open_directory(root, name);
		if (fd < 0)
			return errno;
		close(fd);
	}
	return directory || !mknodat(root, name, S_IFREG, 0) || errno == EEXIST ? 0 : errno;
}

static int make_mount_points(struct detpmu_sandbox *sandbox, int root)
{
	struct stat status;

	for (size_t i = 0; i < NR_KERNEL_DIRECTORIES; i++) {
		errno = make_mount_point(root, kernel_directories[i], true);
		if (errno)
			return sandbox_fail(sandbox, "make", kernel_directories[i]);
	}
	for (char **share = sandbox->shares; *share; share++) {
		errno = stat(*share, &status) ? errno :
			make_mount_point(root, *share, S_ISDIR(status.st_mode));
		if (errno)
			return sandbox_fail(sandbox, "share", *share);
	}
	return 0;
}

/* Takes @tree, which may be -1 with errno set. */
static int attach(struct detpmu_sandbox *sandbox, int tree, int root, const char *path)
{
	int place = tree < 0 ? -1 : open_in(root, path), error = 0;

	if (place < 0 ||
	    move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH))
		error = sandbox_fail(sandbox, "mount", path);
	close(place);
	close(tree);
	return error;
}

/* The real /dev covers the one that has been made, but for its shm. */
static int attach_kernel_directories(struct detpmu_sandbox *sandbox, int root)
{
	int place = open_in(root, "/dev/shm"), shm = -1, error = 0;

	if (place >= 0)
		shm = open_tree(place, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
	close(place);
	for (size_t i = 0; !error && i < NR_KERNEL_DIRECTORIES; i++) {
		if (!access(kernel_directories[i], F_OK))
			error = attach(sandbox, sandbox_copy_tree(AT_FDCWD, kernel_directories[i]),
				       root, kernel_directories[i]);
	}
	return error || shm < 0 ? error : attach(sandbox, shm, root, "/dev/shm");
}

/* So that what the run writes can be told from what is there now. */
static int note_last_file(struct detpmu_sandbox *sandbox, int root)
{
	int fd = openat(root, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	struct timespec now;

	if (fd < 0 || fstat(fd, &sandbox->last_file))
		return sandbox_fail(sandbox, "make a file in", "/");
	close(fd);
	while (!clock_gettime(CLOCK_REALTIME_COARSE, &now) &&
	       !time_is_after(now, sandbox->last_file.st_ctim))
		usleep(TICK_WAIT_US);
	return 0;
}

static int make_root(struct detpmu_sandbox *sandbox)
{
	int context = fsopen("tmpfs", FSOPEN_CLOEXEC), root = -1;

	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
	if (root < 0)
		sandbox_fail(sandbox, "make", "a tmpfs");
	close(context);
	return root;
}

static void add_root_layer(struct detpmu_sandbox *sandbox)
{
	dev_t device = sandbox->last_file.st_dev;

	sandbox->layers[sandbox->nr_layers++] = (struct layer){
		.kind = LAYER_ROOT,
		.device = device,
		.real_device = device,
		.lower_device = device,
		.upper_device = device,
		.path = "/",
	};
}

int sandbox_mount_rebuilt(struct detpmu_sandbox *sandbox, const int *shared_trees)
{
	const struct rebuild *rebuild = sandbox->rebuild;
	int root = make_root(sandbox), error;

	umask(0);
	error = root < 0 ? sandbox->error : rebuild->fill(sandbox, root, rebuild->data) ?:
		make_mount_points(sandbox, root) ?: note_last_file(sandbox, root);
	if (error)
		return error;
	add_root_layer(sandbox);

	/* Our own paths lead to the real files until the chroot. */
	if (move_mount(root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH))
		return sandbox_fail(sandbox, "mount a tmpfs on", "/");
	sandbox->store = open_tree(root, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
	error = attach_kernel_directories(sandbox, root);
	list_for_each(bind, &rebuild->binds)
		error = error ?: attach(sandbox, sandbox_copy_tree(AT_FDCWD, bind->source), root,
					bind->path);
	for (size_t i = 0; !error && sandbox->shares[i]; i++)
		error = attach(sandbox, shared_trees[i], root, sandbox->shares[i]);
	if (!error && (fchdir(root) || chroot(".")))
		return sandbox_fail(sandbox, "enter", "/");
	return error;
}

/* An ordinary user has been given these ids by the namespace. */
int sandbox_enter_rebuilt(struct detpmu_sandbox *sandbox)
{
	if (chdir(sandbox->rebuilt_cwd))
		return sandbox_fail(sandbox, "enter", sandbox->rebuilt_cwd);
	if (geteuid() == sandbox->uid && getegid() == sandbox->gid)
		return 0;
	if (setgroups(0, NULL) || setgid(sandbox->gid) || setuid(sandbox->uid))
		return sandbox_fail(sandbox, "take on", "the recording's user and group");
	return 0;
}
