// SPDX-License-Identifier: MIT
/* The namespaces of a private world: those that last, and those of one run. */
#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sandbox.h"
#include "startup.h"

/* Copies of the shares' mounts, on their way from the child that enters to the run's init. */
static int shared_trees[MAX_SHARES];

/* The store is mounted on /tmp, so that is all that a share of the root has to bring back. */
static const char *share_path(const struct detpmu_sandbox *sandbox, size_t index)
{
	return sandbox->shares[index][1] ? sandbox->shares[index] : "/tmp";
}

int sandbox_copy_tree(int at, const char *path)
{
	return open_tree(at, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
}

static int attach_tree(int tree, int at, const char *path)
{
	return move_mount(tree, "", at, path, MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS);
}

static int make_read_only(struct detpmu_sandbox *sandbox)
{
	struct mount_attr set = { .attr_set = MOUNT_ATTR_RDONLY };
	struct mount_attr clear = { .attr_clr = MOUNT_ATTR_RDONLY };

	if (sandbox_is_shared(sandbox, "/"))
		return 0;
	if (mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &set, sizeof(set)))
		return sandbox_fail(sandbox, "protect", "the real files");
	/* This fails only where it was read-only before. */
	mount_setattr(AT_FDCWD, "/proc", 0, &clear, sizeof(clear));
	return 0;
}

static int mount_store(struct detpmu_sandbox *sandbox)
{
	if (!mount("detpmu", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=700"))
		sandbox->store = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return sandbox->store < 0 ? sandbox_fail(sandbox, "mount a tmpfs on", "/tmp") : 0;
}

/* A mount inside a layer would keep it from being reset, so the shares wait in the store. */
static int stow_shares(struct detpmu_sandbox *sandbox)
{
	for (size_t i = 0; sandbox->shares[i]; i++) {
		struct stat status;
		char name[32];

		snprintf(name, sizeof(name), "share.%zu", i);
		if (shared_trees[i] < 0 || fstat(shared_trees[i], &status) ||
		    (S_ISDIR(status.st_mode) ? mkdirat(sandbox->store, name, 0700) :
					       mknodat(sandbox->store, name, S_IFREG, 0)) ||
		    attach_tree(shared_trees[i], sandbox->store, name))
			return sandbox_fail(sandbox, "share", sandbox->shares[i]);
	}
	return 0;
}

static int mount_all(struct detpmu_sandbox *sandbox)
{
	int reals[MAX_ROOTS] = {}, error;

	/* Nothing that is mounted here may show outside. */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return sandbox_fail(sandbox, "take over", "the mounts");
	for (size_t i = 0; sandbox->shares[i]; i++)
		shared_trees[i] = sandbox_copy_tree(AT_FDCWD, share_path(sandbox, i));
	if (sandbox->rebuild)
		return make_read_only(sandbox) ?: sandbox_mount_rebuilt(sandbox, shared_trees);
	for (size_t i = 0; sandbox->roots[i].path; i++)
		reals[i] = open(sandbox->roots[i].path, O_PATH | O_CLOEXEC);

	error = make_read_only(sandbox) ?: mount_store(sandbox);
	for (size_t i = 0; !error && sandbox->roots[i].path; i++) {
		if (!sandbox_layer_of(sandbox, sandbox->roots[i].path))
			error = sandbox_cover(sandbox, &sandbox->roots[i], reals[i]);
	}
	return error ?: stow_shares(sandbox);
}

static void build(struct detpmu_sandbox *sandbox)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	int error = 0;

	/* A user namespace would cost root its privileges, so it comes second. */
	sandbox->own_users = unshare(CLONE_NEWNS);
	if (sandbox->own_users)
		error = unshare(CLONE_NEWUSER | CLONE_NEWNS) ? errno :
			sched_map_identity(uid, gid, sandbox->uid, sandbox->gid);
	if (error)
		sandbox_deny(sandbox, error);
	else if (!mount_all(sandbox))
		sandbox->result = 0;
}

static int take_over(struct detpmu_sandbox *sandbox, pid_t child, const char *name, int flags,
		     int *fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", child, name);
	*fd = open(path, flags | O_CLOEXEC);
	return *fd < 0 ? sandbox_fail(sandbox, "open", path) : 0;
}

static int take_all_over(struct detpmu_sandbox *sandbox, pid_t child)
{
	char store[32];

	snprintf(store, sizeof(store), "fd/%d", sandbox->store);
	sandbox->store = -1;
	errno = sandbox->result;
	if (errno)
		return sandbox_fail(sandbox, "mount", "the files");
	return take_over(sandbox, child, store, O_PATH, &sandbox->store) ?:
	       take_over(sandbox, child, "ns/mnt", O_RDONLY, &sandbox->mounts) ?:
	       take_over(sandbox, child, "ns/user", O_RDONLY, &sandbox->users) ?:
	       take_over(sandbox, child, "root", O_PATH, &sandbox->root) ?:
	       (sandbox->cwd || sandbox->rebuild ? 0 :
		take_over(sandbox, child, "cwd", O_PATH, &sandbox->nameless_cwd));
}

static void await_end_of(int channel)
{
	char byte;

	while (read(channel, &byte, 1) < 0 && errno == EINTR)
		;
}

/* A child makes the namespaces, and lives until we hold them by descriptors. */
int sandbox_build(struct detpmu_sandbox *sandbox)
{
	int channel[2], error;
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel))
		return sandbox_fail(sandbox, "make", "a socket");
	child = sandbox_fork(sandbox);
	if (!child) {
		close(channel[0]);
		build(sandbox);
		shutdown(channel[1], SHUT_WR);
		await_end_of(channel[1]);
		_exit(0);
	}
	close(channel[1]);
	await_end_of(channel[0]);
	error = take_all_over(sandbox, child);
	shutdown(channel[0], SHUT_WR);
	close(channel[0]);
	sandbox_wait(sandbox, child);
	return error;
}

int sandbox_join(struct detpmu_sandbox *sandbox)
{
	if ((sandbox->own_users && setns(sandbox->users, CLONE_NEWUSER)) ||
	    setns(sandbox->mounts, CLONE_NEWNS) || fchdir(sandbox->root) || chroot("."))
		return sandbox_fail(sandbox, "enter", "the namespaces");
	return 0;
}

static int reset_files(struct detpmu_sandbox *sandbox)
{
	int error = sandbox_reset(sandbox);

	for (size_t i = 0; !error && sandbox->shares[i]; i++) {
		char name[32];

		snprintf(name, sizeof(name), "share.%zu", i);
		shared_trees[i] = sandbox_copy_tree(sandbox->store, name);
		if (shared_trees[i] < 0)
			error = sandbox_fail(sandbox, "share", sandbox->shares[i]);
	}
	if (!error && !sandbox->cwd && fchdir(sandbox->nameless_cwd))
		error = sandbox_fail(sandbox, "enter", "the current directory");
	return error;
}

int sandbox_enter(struct detpmu_sandbox *sandbox)
{
	int error = sandbox_join(sandbox);

	if (!error && !sandbox_is_rebuilt(sandbox))
		error = reset_files(sandbox);
	sandbox->entered = !error;
	sandbox->generation++;
	if (!error && sandbox->network >= 0 && setns(sandbox->network, CLONE_NEWNET))
		error = sandbox_fail(sandbox, "enter", "the network");
	return error;
}

static bool needs_network(const struct detpmu_sandbox *sandbox)
{
	return sandbox->own_network && sandbox->network < 0;
}

void sandbox_keep_network(struct detpmu_sandbox *sandbox, pid_t pid)
{
	if (needs_network(sandbox))
		take_over(sandbox, pid, "ns/net", O_RDONLY, &sandbox->network);
}

void sandbox_spoil_network(struct detpmu_sandbox *sandbox)
{
	close(sandbox->network);
	sandbox->network = -1;
}

unsigned long sandbox_run_namespaces(const struct detpmu_sandbox *sandbox)
{
	return CLONE_NEWIPC | CLONE_NEWUTS | (needs_network(sandbox) ? CLONE_NEWNET : 0);
}

static int mount_anew(struct detpmu_sandbox *sandbox, const char *type, const char *path,
		      const char *options)
{
	if (sandbox_is_shared(sandbox, path) ||
	    !mount(type, path, type, MS_NOSUID | MS_NOEXEC, options) || errno == ENOENT ||
	    errno == ENODEV)
		return 0;
	return sandbox_fail(sandbox, "mount", path);
}

static int raise_loopback(struct detpmu_sandbox *sandbox)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), error = 0;

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request))
		error = sandbox_fail(sandbox, "bring up", "the loopback");
	close(fd);
	return error;
}

/* Where keyrings are denied to us, they are denied to the program too. */
static int join_new_keyring(struct detpmu_sandbox *sandbox)
{
	int waits = 0;

	while (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 && errno == EDQUOT) {
		if (!sched_await_cleanup(&waits))
			return sandbox_fail(sandbox, "make", "a session keyring");
	}
	return 0;
}

static int enter_layers(struct detpmu_sandbox *sandbox)
{
	for (size_t i = 0; sandbox->shares[i]; i++) {
		if (attach_tree(shared_trees[i], AT_FDCWD, share_path(sandbox, i)))
			return sandbox_fail(sandbox, "share", sandbox->shares[i]);
	}
	if (sandbox->cwd && chdir(sandbox->cwd))
		return sandbox_fail(sandbox, "enter", sandbox->cwd);
	return 0;
}

int sandbox_set_up_run(void *data)
{
	struct detpmu_sandbox *sandbox = data;
	bool rebuilt = sandbox_is_rebuilt(sandbox);

	return (rebuilt ? 0 : enter_layers(sandbox)) ?:
	       mount_anew(sandbox, "devpts", "/dev/pts", "mode=620,ptmxmode=666") ?:
	       mount_anew(sandbox, "mqueue", "/dev/mqueue", NULL) ?:
	       (needs_network(sandbox) ? raise_loopback(sandbox) : 0) ?:
	       (rebuilt ? sandbox_enter_rebuilt(sandbox) : 0) ?: join_new_keyring(sandbox);
}
