// SPDX-License-Identifier: MIT
/* Following a program's paths, which lead elsewhere for it than for us. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "sandbox.h"

const char *sched_path_argument(struct thread *thread, unsigned long address)
{
	struct files *files = sched_pins(thread)->files;

	if (files->path_address != address)
		files->path_address = sched_read_string(thread, address, files->path, PATH_MAX) ?
				      0 : address;
	return files->path_address ? files->path : NULL;
}

int sched_path_to_stdio(struct thread *thread, unsigned long address)
{
	const char *path = sched_path_argument(thread, address);

	if (path && (!strncmp(path, "/dev/", strlen("/dev/")) ||
		     !strncmp(path, "/proc/", strlen("/proc/"))))
		return sched_stdio_named(thread, address);
	return -ENOENT;
}

void path_go_up(char *path)
{
	char *slash = strrchr(path, '/');

	slash[slash == path] = '\0';
}

int sched_path_for_us(struct thread *thread, const char *path, char own[OWN_PATH_MAX])
{
	int root = snprintf(own, OWN_PATH_MAX, "/proc/%d/root", sched_state(thread)->tid);

	snprintf(own + root, OWN_PATH_MAX - root, "%s", path);
	return root;
}

static int read_link(pid_t pid, const char *link, char target[PATH_MAX])
{
	char path[64];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, link);
	length = readlink(path, target, PATH_MAX - 1);
	target[length < 0 ? 0 : length] = '\0';
	return *target == '/' ? 0 : -ENOENT;
}

/* In a chroot, links into another mount namespace begin with the way to the root. */
static int strip_root(pid_t pid, char path[PATH_MAX])
{
	char root[PATH_MAX];
	size_t length;

	if (read_link(pid, "root", root) || !path_is_within(path, root))
		return -ENOENT;
	length = root[1] ? strlen(root) : 0;
	memmove(path, path + length, strlen(path + length) + 1);
	if (!*path)
		memcpy(path, "/", 2);
	return 0;
}

int sched_link_target(pid_t pid, const char *link, char path[PATH_MAX])
{
	return read_link(pid, link, path) ?: strip_root(pid, path);
}

static int canonical(pid_t tid, const char *name, char path[PATH_MAX])
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char link[32];
	int root, fd, err;

	snprintf(link, sizeof(link), "/proc/%d/root", tid);
	root = open(link, O_PATH | O_CLOEXEC);
	fd = (int)syscall(SYS_openat2, root, name, &how, sizeof(how));
	snprintf(link, sizeof(link), "fd/%d", fd);
	err = fd < 0 ? -errno : read_link(getpid(), link, path) ?: strip_root(tid, path);
	close(fd);
	close(root);
	return err;
}

int sched_resolve(struct thread *thread, int at, const char *name, bool follow, char path[PATH_MAX])
{
	pid_t tid = sched_state(thread)->tid;
	char whole[2 * PATH_MAX], link[32] = "cwd", *last;
	size_t length;
	int err;

	*path = '\0';
	if (at != AT_FDCWD)
		snprintf(link, sizeof(link), "fd/%d", at);
	err = *name == '/' ? 0 : sched_link_target(tid, link, path);
	if (err || !*name)
		return err;
	length = snprintf(whole, sizeof(whole), "%s/%s", path, name);
	while (length > 1 && whole[length - 1] == '/')
		whole[--length] = '\0';
	last = strrchr(whole, '/');
	if ((follow || !strcmp(last, "/.") || !strcmp(last, "/..")) && !canonical(tid, whole, path))
		return 0;

	*last++ = '\0';
	err = canonical(tid, *whole ? whole : "/", path);
	length = path[1] ? strlen(path) : 0;
	if (!err && length + snprintf(path + length, PATH_MAX - length, "/%s", last) >= PATH_MAX)
		return -ENAMETOOLONG;
	return err;
}
