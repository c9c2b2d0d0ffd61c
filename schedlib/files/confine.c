// SPDX-License-Identifier: MIT
/*
 * Errors that come of the private world, and not of the real files.
 *
 * The program must never act on one. It gets what the real files would have answered, or
 * the call is done for it in another way, or the run ends and names the share that it needs.
 */
#include <fcntl.h>
#include <linux/keyctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format.h"
#include "sandbox.h"
#include "tracking.h"

/* As a shell would take it back. */
static void quote(const char *word, char *quoted, size_t size)
{
	bool plain = !word[strspn(word,
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-")];
	size_t at = 0;

	if (!plain)
		quoted[at++] = '\'';
	for (; *word && at + sizeof("'\\'''") < size; word++)
		at += sprintf(quoted + at, *word == '\'' ? "%c\\''" : "%c", *word);
	snprintf(quoted + at, size - at, "%s", plain ? "" : "'");
}

void sched_confine(struct detpmu_sched *sched, const char *does, const char *what,
		   const char *share)
{
	char quoted[PATH_MAX];

	quote(share, quoted, sizeof(quoted));
	sched_end(sched, DETPMU_CONFINED,
		  "the program %s %s, which its private world does not allow; to let every run do so for real, add --share %s",
		  does, what, quoted);
}

/* The innermost real directory that holds @path. */
static void real_parent(const char *path, char parent[PATH_MAX])
{
	snprintf(parent, PATH_MAX, "%.*s", PATH_MAX - 1, path);
	do
		path_go_up(parent);
	while (parent[1] && access(parent, F_OK));
}

static void confine_to_files(struct thread *thread, const char *does, const char *path)
{
	char parent[PATH_MAX];

	real_parent(path, parent);
	sched_confine(sched_of(thread), does, path, parent);
}

/* What the real files have against it, as a negative errno value. */
static int real_refusal(const char *path, enum access kind)
{
	char parent[PATH_MAX];
	struct statvfs mount;
	struct stat status;
	bool exists = !lstat(path, &status);

	real_parent(path, parent);
	if (kind == ASKS || (exists && (kind == OPENS || kind == WRITES || kind == LABELS)))
		return access(path, W_OK) ? -errno : 0;
	if (!statvfs(parent, &mount) && (mount.f_flag & ST_RDONLY))
		return -EROFS;
	if (!exists && (kind == REMOVES || kind == OWNS))
		return -ENOENT;
	if (kind == OWNS)
		return geteuid() && geteuid() != status.st_uid ? -EPERM : 0;
	return access(parent, W_OK | X_OK) ? -errno : 0;
}

static void on_read_only(struct thread *thread, struct call *call, const char *path,
			 enum access kind)
{
	call->result = real_refusal(path, kind);
	/* Python caches what it compiles if it may, and runs just the same if it may not. */
	if (!call->result && strstr(path, "/__pycache__"))
		call->result = -EACCES;
	if (!call->result && kind != ASKS)
		confine_to_files(thread, "writes", path);
}

static struct statx real_mount(const char *path)
{
	struct statx status = { 0 };

	statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &status);
	return status;
}

static bool on_one_real_mount(const char *first, const char *second)
{
	char parents[2][PATH_MAX];

	real_parent(first, parents[0]);
	real_parent(second, parents[1]);
	return real_mount(parents[0]).stx_mnt_id == real_mount(parents[1]).stx_mnt_id;
}

static bool is_writable(const struct detpmu_sandbox *sandbox, const char *path)
{
	return sandbox_layer_of(sandbox, path) || sandbox_is_shared(sandbox, path);
}

static int move_by_entries(struct thread *thread, const char *from, const char *to)
{
	char path[64];
	struct moved moved;
	int mounts, error;

	sched_before_move(thread, from, &moved);
	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", sched_state(thread)->tid);
	mounts = open(path, O_RDONLY | O_CLOEXEC);
	error = mounts < 0 ? errno :
			     sandbox_rename(sched_sandbox(sched_of(thread)), mounts, from, to);
	close(mounts);
	sched_after_move(thread, error ? NULL : to, &moved);
	return error;
}

static int remove_directly(struct thread *thread, const char *path, const char *unused)
{
	return sandbox_rmdir(sched_sandbox(sched_of(thread)), path);
}

static int make_directly(struct thread *thread, const struct call *call, const char *path)
{
	mode_t mask = sched_call(thread, SYS_umask, 0);

	sched_call(thread, SYS_umask, mask);
	return sandbox_mkdir(sched_sandbox(sched_of(thread)), path,
			     call->args[call->nr == SYS_mkdir ? 1 : 2] & ~mask &
			     (ACCESSPERMS | S_ISVTX));
}

/* Between mounts, the kernel gives up before it has checked anything. */
static int check_rename(struct thread *thread, const struct call *call, char paths[2][PATH_MAX])
{
	unsigned long flags = call->nr == SYS_renameat2 ? call->args[4] : 0;
	char own[OWN_PATH_MAX];
	struct stat status;

	for (int i = 0; i < 2; i++) {
		int missing;

		sched_path_for_us(thread, paths[i], own);
		missing = lstat(own, &status) ? -errno : 0;
		if (!i && missing)
			return missing;
		if (i && !missing && (flags & RENAME_NOREPLACE))
			return -EEXIST;
		path_go_up(own);
		if (access(own, W_OK | X_OK))
			return -errno;
	}
	return flags & ~RENAME_NOREPLACE ? -EXDEV : 0;
}

static bool is_the_worlds_error(int error)
{
	return error == EROFS || error == EOVERFLOW || error == EXDEV || error == EIO ||
	       error == EBUSY || error == ENOSPC || error == EOPNOTSUPP || error == EINVAL;
}

static void take_result(struct thread *thread, struct call *call, int error, const char *does,
			const char *path)
{
	call->result = -error;
	if (is_the_worlds_error(error))
		confine_to_files(thread, does, path);
}

static void on_cross_device(struct thread *thread, struct call *call,
			    const struct file_call *kind, char paths[2][PATH_MAX])
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(sched_of(thread));
	bool apart = sandbox_layer_of(sandbox, paths[0]) != sandbox_layer_of(sandbox, paths[1]) ||
		     !sandbox_layer_of(sandbox, paths[0]);
	int error;

	if (!on_one_real_mount(paths[0], paths[1]))
		return;
	for (int i = 0; i < 2; i++) {
		if (!is_writable(sandbox, paths[i]) && kind->operands[i].access != OWNS) {
			on_read_only(thread, call, paths[i], kind->operands[i].access);
			return;
		}
	}
	if (kind->operands[1].access == OWNS) {
		sched_confine(sched_of(thread), "makes a hard link to", paths[1], "/");
		return;
	}
	error = -check_rename(thread, call, paths) ?:
		sched_reopen_around(thread, paths[0], paths[1], apart, move_by_entries);
	take_result(thread, call, error, "renames", paths[0]);
}

/* tmpfs has neither direct I/O nor user attributes before Linux 6.6. */
static bool real_files_support(struct thread *thread, const struct call *call, const char *path)
{
	char parent[PATH_MAX], name[sizeof("user.")];

	if (call->nr == SYS_open || call->nr == SYS_openat)
		return call->args[call->nr == SYS_open ? 1 : 2] & O_DIRECT;
	if (call->nr != SYS_setxattr && call->nr != SYS_lsetxattr && call->nr != SYS_fsetxattr)
		return false;
	real_parent(path, parent);
	sched_read_string(thread, call->args[1], name, sizeof(name));
	return !strcmp(name, "user.") && getxattr(parent, "user.detpmu", NULL, 0) < 0 &&
	       errno == ENODATA;
}

/* @path lies in a layer. */
static void on_layer_error(struct thread *thread, struct call *call, const char *path,
			   enum access kind)
{
	int error = (int)-call->result;

	if (error == EIO && (call->nr == SYS_mkdir || call->nr == SYS_mkdirat))
		take_result(thread, call, make_directly(thread, call, path), "makes", path);
	else if (error == EIO && kind == REMOVES)
		take_result(thread, call, sched_reopen_around(thread, path, NULL, false,
							      remove_directly), "removes", path);
	else if (error == EOVERFLOW)
		confine_to_files(thread, "changes what belongs to another user or group, at", path);
	else if (error == EBUSY && !(real_mount(path).stx_attributes & STATX_ATTR_MOUNT_ROOT))
		confine_to_files(thread, "removes", path);
	else if (error == ENOSPC)
		confine_to_files(thread, "needs more than half of memory for", path);
	else if (error != EIO && real_files_support(thread, call, path))
		confine_to_files(thread, "needs direct I/O or extended attributes for", path);
}

static bool is_read_only(struct thread *thread, const char *path)
{
	char own[OWN_PATH_MAX];
	struct statvfs mount;

	sched_path_for_us(thread, path, own);
	if (statvfs(own, &mount)) {
		path_go_up(own);
		if (statvfs(own, &mount))
			return false;
	}
	return mount.f_flag & ST_RDONLY;
}

void sched_refused_entry(struct thread *thread, struct call *call, const char *path)
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(sched_of(thread));

	if (sandbox && call->result == -EROFS)
		on_read_only(thread, call, path, MAKES);
	else if (sandbox && sandbox_layer_of(sandbox, path))
		on_layer_error(thread, call, path, MAKES);
}

static int resolve_operand(struct thread *thread, const struct call *call,
			   const struct operand *operand, char path[PATH_MAX])
{
	const char *name = operand_name(thread, call, operand);

	return !name ? -EFAULT : sched_resolve(thread, operand_directory(call, operand), name,
					       operand_follows(call, operand), path);
}

static void follow_copy_up(struct thread *thread, const struct call *call)
{
	const struct file_call *kind = sched_file_call(call);
	const struct operand *operand = &kind->operands[kind->count - 1];
	char path[PATH_MAX];

	if ((kind->count == 2 || (operand->access >= OPENS && operand->access <= OWNS)) &&
	    !resolve_operand(thread, call, operand, path))
		sched_note_copy_up(thread, path);
}

static void look_into(struct thread *thread, struct call *call)
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(sched_of(thread));
	const struct file_call *kind = sched_file_call(call);
	char paths[2][PATH_MAX];
	long result = call->result;

	for (unsigned int i = 0; i < kind->count; i++) {
		if (!resolve_operand(thread, call, &kind->operands[i], paths[i]))
			continue;
		if (result == -EROFS || result == -EOVERFLOW)
			sched_confine(sched_of(thread), "writes", "a file with no path", "all");
		return;
	}
	if (kind->count == 2 && (result == -EXDEV || result == -EIO)) {
		on_cross_device(thread, call, kind, paths);
		return;
	}
	for (unsigned int i = 0; i < kind->count && call->result == result; i++) {
		if (result == -EROFS && (is_read_only(thread, paths[i]) || i + 1 == kind->count))
			on_read_only(thread, call, paths[i], kind->operands[i].access);
		else if (result != -EROFS && sandbox_layer_of(sandbox, paths[i]))
			on_layer_error(thread, call, paths[i], kind->operands[i].access);
	}
}

static bool has_shared_mapping(pid_t pid, const char *path)
{
	char name[32], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *maps;

	snprintf(name, sizeof(name), "/proc/%d/maps", pid);
	maps = fopen(name, "re");
	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0) {
		const char *rights = strchr(line, ' '), *file = strchr(line, '/');

		line[strcspn(line, "\n")] = 0;
		found = rights && rights[4] == 's' && file && !strcmp(file, path);
	}
	free(line);
	fclose(maps);
	return found;
}

/* An overlay writes to a copy of a lower file, which an earlier mapping would not show. */
void sched_confine_check_mappings(struct thread *thread, const struct call *call)
{
	const struct detpmu_sched *sched = sched_of(thread);
	const struct detpmu_sandbox *sandbox = sched_sandbox(sched);
	char path[PATH_MAX], upper[PATH_MAX];

	if (!sandbox || resolve_operand(thread, call, sched_file_call(call)->operands, path) ||
	    !sandbox_upper(sandbox, path, upper) || !faccessat(sandbox->store, upper, F_OK, 0) ||
	    access(path, W_OK))
		return;
	for (uint32_t n = DETPMU_FIRST_THREAD; detpmu_sched_thread(sched, n); n++) {
		const struct detpmu_state *state = sched_live_state(sched, n);

		if (state && state->tid == state->pid && has_shared_mapping(state->pid, path))
			confine_to_files(thread, "writes what it has mapped read-only, at", path);
	}
}

void sched_confine_check_room(struct detpmu_sched *sched)
{
	if (sched_sandbox(sched) && sandbox_is_full(sched_sandbox(sched)))
		sched_confine(sched, "writes", "more than half of memory", "all");
}

static bool renames_over(const struct call *call)
{
	return call->nr == SYS_rename || call->nr == SYS_renameat ||
	       (call->nr == SYS_renameat2 && !(call->args[4] & RENAME_NOREPLACE));
}

long sched_change_files(struct thread *thread, struct call *call)
{
	struct detpmu_sched *sched = sched_of(thread);

	/* The results of writes are not seen, and this would clear the evidence. */
	if (call->nr == SYS_unlink || call->nr == SYS_unlinkat)
		sched_confine_check_room(sched);
	call->result = sched_recorded_error(thread, call);
	if (call->result)
		return call->result;
	/* XFS has its own error for a directory that is in the way. */
	if (sched_perform(thread, call) == -EEXIST && renames_over(call) &&
	    sched_hides_file_systems(sched_setting(sched)))
		call->result = -ENOTEMPTY;
	if (sched_sandbox(sched) && is_the_worlds_error((int)-call->result))
		look_into(thread, call);
	else if (sched_sandbox(sched) && sched_sandbox(sched)->own_users && call->result >= 0)
		follow_copy_up(thread, call);
	sched_note_change(thread, call);
	return call->result;
}

static enum action on_access(struct thread *thread, struct call *call)
{
	if (!(call->args[call->nr == SYS_access ? 1 : 2] & W_OK))
		return CALL_PROCEED;
	return sched_done(call, sched_change_files(thread, call));
}

static enum action on_socket(struct thread *thread, struct call *call)
{
	sandbox_spoil_network(sched_sandbox(sched_of(thread)));
	return CALL_PROCEED;
}

/* Only the keyrings of the session, the process and the thread are the run's own. */
static enum action on_add_key(struct thread *thread, struct call *call)
{
	if ((int)call->args[4] == KEY_SPEC_USER_KEYRING ||
	    (int)call->args[4] == KEY_SPEC_USER_SESSION_KEYRING)
		sched_confine(sched_of(thread), "adds a key to", "the user's keyring", "all");
	return CALL_PROCEED;
}

const struct rule sched_confine_rules[] = {
	ON_DEMAND(access, on_access),
	ON_DEMAND(faccessat, on_access),
	ON_DEMAND(faccessat2, on_access),
	ON_DEMAND(socket, on_socket),
	ON_DEMAND(socketpair, on_socket),
#ifdef SYS_socketcall
	ON_DEMAND(socketcall, on_socket),
#endif
	ON_DEMAND(add_key, on_add_key),
	{ 0 },
};
