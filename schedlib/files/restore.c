// SPDX-License-Identifier: MIT
/*
 * Giving a replay the files that its recording found.
 *
 * If the real ones are still like those, the usual private world does. Otherwise the world gets
 * a root of its own. Each directory that differs is rebuilt there, with the names that the run
 * looked up in it and no others. The rest are the real ones, read-only.
 */
#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "sandbox.h"
#include "tracking.h"

#define MAX_NAMED		8

struct restore {
	struct tracker *tracker;
	struct detpmu_sandbox *sandbox;		/* NULL if all files are shared */
	bool packed;
	struct rebuild rebuild;
	const struct recorded_file *differs;	/* the first that does */

	/* In the child that fills the root. */
	int root;
	const struct recorded_file *open;
	int fd;
};

/* Only the first is kept. */
static PRINTF(2, 3) void suspect(struct tracker *tracker, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!tracker->suspect && vasprintf(&tracker->suspect, format, arguments) < 0)
		tracker->suspect = NULL;
	va_end(arguments);
}

/* A hard link has a state of its own only for this. */
static bool is_rebuilt(const struct recorded_file *file)
{
	return file->state && file->state->rebuilt;
}

static void mark_rebuilt(struct tracker *tracker, struct recorded_file *file)
{
	for (; file && !is_rebuilt(file); file = file->parent) {
		if (file->same == file)
			file_state(tracker, file);
		else
			file->state = sched_alloc(tracker->sched, sizeof(*file->state));
		if (file->state)
			file->state->rebuilt = true;
	}
}

static void note_lost(struct tracker *tracker, const char *path, enum file_match match)
{
	if (!tracker->nr_lost++) {
		free(tracker->suspect);
		tracker->suspect = NULL;
	}
	suspect(tracker, "%s, which the recording read, %s; put it back, or record again", path,
		file_match_text(match));
	if (tracker->nr_lost <= MAX_NAMED)
		sched_warn(tracker->sched, "%s %s", path, file_match_text(match));
	else
		sched_warn(tracker->sched, "more files are not as the recording read them");
}

/* A copy has another change time, and a program that is installed again another of each. */
static void note_alike(struct tracker *tracker, const struct recorded_file *file, const char *path)
{
	static const char text[] = "may have changed since the recording, which hashed only a part of it";
	struct stat status;

	if (!(file->use.flags & FILE_BY_ID) && !stat(path, &status) &&
	    (status.st_mtim.tv_sec != file->status.seconds ||
	     status.st_mtim.tv_nsec != file->status.nanoseconds))
		sched_warn(tracker->sched, "%s %s", path, text);
	suspect(tracker, "%s %s", path, text);
}

/* Returns whether they are at @path. */
static bool find_contents(struct restore *restore, struct recorded_file *file, const char *path)
{
	char source[PATH_MAX];
	enum file_match match = file_locate(&restore->tracker->tree, file, source);

	if (match >= FILE_DIFFERENT)
		note_lost(restore->tracker, source, match);
	if (match == FILE_GONE)
		return false;
	if (match == FILE_ALIKE)
		note_alike(restore->tracker, file->same, source);
	file->source = strdup(source);
	if (!file->source)
		sched_end(restore->tracker->sched, DETPMU_FAILED, "out of memory");
	return !strcmp(source, path);
}

static bool has_target(const char *path, const char *target)
{
	char real[PATH_MAX];
	ssize_t length = readlink(path, real, sizeof(real));

	return length == (ssize_t)strlen(target) && !memcmp(real, target, length);
}

static bool is_as_recorded(struct restore *restore, struct recorded_file *file, const char *path)
{
	uint64_t flags = file->same->use.flags;
	struct stat status;

	if ((flags & (FILE_READ | FILE_SAVED)) == FILE_READ && !find_contents(restore, file, path))
		return false;
	if (lstat(path, &status))
		return !file->status.mode;
	if (status.st_mode != file->status.mode)
		return false;
	if (S_ISLNK(status.st_mode))
		return has_target(path, file->target);
	return !(flags & (FILE_SAVED | FILE_CHANGED)) || file_ctime(&status) == file->ctime_ns;
}

/* The usual world lets a run write only in some places, and shows little of /dev/shm. */
static bool needs_own_root(const struct tracker *tracker, const struct recorded_file *file,
			   const char *path)
{
	return !(tracker->tree.start.flags & TREE_PRIVATE) &&
	       ((file->use.flags & FILE_CHANGED) ||
		(file->status.mode && !strncmp(path, "/dev/shm/", strlen("/dev/shm/"))));
}

/* Other runs wrote there too, so that only the real one will do. */
static bool was_shared(const struct tracker *tracker, const char *path)
{
	const char *const *share = sched_setting(tracker->sched)->shares;

	while (share && *share && (**share != '/' || !path_is_within(path, *share)))
		share++;
	return share && *share;
}

static void compare(struct restore *restore, struct recorded_file *file)
{
	struct tracker *tracker = restore->tracker;
	char path[PATH_MAX];
	bool differs;

	file_path(file, path);
	if (restore->sandbox && sandbox_is_shared(restore->sandbox, path))
		return;
	if (file->use.flags & FILE_LEFT_OUT)
		suspect(tracker, "the pack leaves out %s; make it with --include-private", path);
	differs = restore->packed || !is_as_recorded(restore, file, path) ||
		  (restore->sandbox && needs_own_root(tracker, file, path));
	if (!restore->packed && was_shared(tracker, path))
		return;
	if (differs && !restore->differs)
		restore->differs = file;
	if (differs || ((file->use.flags | file->same->use.flags) & FILE_CHANGED))
		mark_rebuilt(tracker, file);
}

static bool is_made(const struct restore *restore, const struct recorded_file *file)
{
	bool gone = !file->source &&
		    (file->same->use.flags & (FILE_READ | FILE_SAVED | FILE_LEFT_OUT)) == FILE_READ;
	char path[PATH_MAX];

	return file->status.mode && !gone && (!file->parent || is_rebuilt(file->parent)) &&
	       !sandbox_is_shared(restore->sandbox, file_path(file, path));
}

static bool is_mounted(const struct recorded_file *file)
{
	if (S_ISDIR(file->status.mode))
		return !is_rebuilt(file);
	return file->source && !is_rebuilt(file) && file_size(file) > MAX_COPIED_BYTES;
}

static int make_regular(const struct restore *restore, const struct recorded_file *file,
			const char *name)
{
	const struct stat plain = { .st_mode = S_IFREG | 0600 };
	char first[PATH_MAX];
	int fd, error;

	if (file->same != file && is_rebuilt(file->same) && is_made(restore, file->same))
		return linkat(restore->root, file_path(file->same, first) + 1, restore->root, name,
			      0) ? errno : 0;
	if (file->source && file_size(file) && !is_mounted(file))
		return copy_file_at(AT_FDCWD, file->source, &plain, restore->root, name);
	fd = openat(restore->root, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	error = fd < 0 || ftruncate(fd, (off_t)file_size(file)) ? errno : 0;
	close(fd);
	return error;
}

/* A device becomes an empty file. */
static int make_file(const struct restore *restore, const struct recorded_file *file,
		     const char *name)
{
	mode_t type = file->status.mode & S_IFMT;

	if (S_ISREG(type))
		return make_regular(restore, file, name);
	if (S_ISDIR(type))
		return file->parent && mkdirat(restore->root, name, 0700) ? errno : 0;
	if (S_ISLNK(type))
		return symlinkat(file->target, restore->root, name) ? errno : 0;
	return mknodat(restore->root, name, S_ISFIFO(type) || S_ISSOCK(type) ? type : S_IFREG, 0) ?
	       errno : 0;
}

/* An access control list may have allowed more than the mode. What was refused is on record. */
static mode_t allowed_access(const struct recorded_file *file)
{
	return file->access | (file->use.flags & FILE_READ ? R_OK : 0) |
	       (is_rebuilt(file) ? W_OK : 0);
}

/* All is an ordinary user's own, who may do with it just what the recording's user could. */
static int set_status(const struct restore *restore, const struct recorded_file *file,
		      const char *name)
{
	const struct file_status *status = &file->same->status;
	const struct timespec time = { (time_t)status->seconds, (long)status->nanoseconds };
	mode_t mode = status->mode & ~(S_IFMT | S_ISUID | (S_ISDIR(status->mode) ? 0 : S_ISGID));
	uid_t uid = restore->rebuild.uid;

	if (uid && uid != status->uid)
		mode = (mode & ~0700) | allowed_access(file->same) << 6;
	if (!restore->sandbox->own_users &&
	    fchownat(restore->root, name, uid ?: status->uid, status->gid, AT_SYMLINK_NOFOLLOW) &&
	    errno != EINVAL)
		return errno;
	if (!S_ISLNK(status->mode) && fchmodat(restore->root, name, mode, 0))
		return errno;
	utimensat(restore->root, name, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW);
	return 0;
}

typedef int (*file_action_t)(const struct restore *restore, const struct recorded_file *file,
			     const char *name);

static int visit_made(const struct restore *restore, file_action_t act)
{
	char path[PATH_MAX];

	list_for_each(item, &restore->tracker->tree.files) {
		const struct recorded_file *file = *item;

		if (!is_made(restore, file))
			continue;
		file_path(file, path);
		errno = act(restore, file, file->parent ? path + 1 : ".");
		if (errno)
			return sandbox_fail(restore->sandbox, "restore", path);
	}
	return 0;
}

static int write_chunk(void *data, const struct detpmu_input *record)
{
	struct restore *restore = data;
	const struct recorded_file *file = file_tree_at(&restore->tracker->tree, record->source);
	ssize_t length = (ssize_t)record->length - (ssize_t)sizeof(uint64_t);
	char path[PATH_MAX];
	uint64_t offset;

	/* A recording that was killed may have saved a part. */
	if (!file || length <= 0 || !(file->use.flags & FILE_SAVED) || !is_made(restore, file))
		return 0;
	memcpy(&offset, record->bytes, sizeof(offset));
	if (restore->open != file) {
		close(restore->fd);
		restore->fd = openat(restore->root, file_path(file, path) + 1,
				     O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
		restore->open = file;
	}
	errno = ENOSPC;
	if (pwrite(restore->fd, (const char *)record->bytes + sizeof(offset), length,
		   (off_t)le64toh(offset)) == length)
		return 0;
	return -sandbox_fail(restore->sandbox, "restore", file_path(file, path));
}

static int fill(struct detpmu_sandbox *sandbox, int root, void *data)
{
	struct restore *restore = data;

	restore->root = root;
	restore->fd = -1;
	if (visit_made(restore, make_file))
		return sandbox->error;
	errno = -sched_scan_inputs(restore->tracker->sched, INPUT_FILE_DATA, write_chunk, restore);
	if (errno)
		return sandbox_fail(sandbox, "read", "the inputs");
	close(restore->fd);
	return visit_made(restore, set_status);
}

/* The world has all of /dev anyway. */
static bool list_binds(struct restore *restore)
{
	char path[PATH_MAX];

	list_for_each(item, &restore->tracker->tree.files) {
		const struct recorded_file *file = *item;
		struct bind *bind;

		if (!is_made(restore, file) || !is_mounted(file) ||
		    !strcmp(file_path(file, path), "/dev"))
			continue;
		bind = list_try_add(&restore->rebuild.binds, { 0 });
		if (bind)
			bind->path = strdup(path);
		if (!bind || !bind->path)
			return false;
		bind->source = file->source ?: bind->path;
	}
	return true;
}

static void rebuild(struct restore *restore, struct recorded_file *cwd)
{
	struct tracker *tracker = restore->tracker;
	struct sysinfo machine;
	char path[PATH_MAX];

	if (!sysinfo(&machine) &&
	    tracker->tree.saved_bytes > (uint64_t)machine.totalram * machine.mem_unit / 2) {
		sched_end(tracker->sched, DETPMU_CONFINED,
			  "the recording's files take %ju MiB, which is more than half of memory; replay it on a machine with more",
			  (uintmax_t)(tracker->tree.saved_bytes >> 20));
		return;
	}
	mark_rebuilt(tracker, cwd);
	restore->rebuild = (struct rebuild){
		.cwd = file_path(cwd, path),
		.uid = tracker->tree.start.uid,
		.gid = tracker->tree.start.gid,
		.fill = fill,
		.data = restore,
	};
	if (!list_binds(restore))
		sched_end(tracker->sched, DETPMU_FAILED, "out of memory");
	else if (sandbox_renew(restore->sandbox, &restore->rebuild))
		sched_end(tracker->sched, DETPMU_CONFINED, "%s", restore->sandbox->message);
	list_for_each(bind, &restore->rebuild.binds)
		free(bind->path);
	list_free(&restore->rebuild.binds);
}

static bool is_here(const struct recorded_file *cwd)
{
	char recorded[PATH_MAX], own[PATH_MAX];

	return !cwd || (getcwd(own, sizeof(own)) && !strcmp(own, file_path(cwd, recorded)));
}

/* With the real files, all that we can do is to know the cause of a divergence. */
static void take_as_found(const struct restore *restore, const struct recorded_file *cwd)
{
	struct tracker *tracker = restore->tracker;
	const char *fix = restore->sandbox ? "" : "; leave out --share";
	char path[PATH_MAX];

	if (tracker->tree.start.uid != geteuid() || tracker->tree.start.gid != getegid())
		sched_warn(tracker->sched,
			   "the recording ran as user %ju and group %ju, and this replay does not%s",
			   (uintmax_t)tracker->tree.start.uid, (uintmax_t)tracker->tree.start.gid,
			   fix);
	if (!is_here(cwd))
		suspect(tracker, "the recording ran in %s%s", file_path(cwd, path), fix);
	if (restore->differs)
		suspect(tracker, "%s is not as the recording found it%s",
			file_path(restore->differs, path), fix);
	if (sandbox_is_rebuilt(sched_sandbox(tracker->sched)))
		sandbox_renew(sched_sandbox(tracker->sched), NULL);
}

void restore_files(struct tracker *tracker)
{
	const struct tree_start *start = &tracker->tree.start;
	struct recorded_file *cwd = file_tree_at(&tracker->tree, start->cwd);
	struct detpmu_sandbox *sandbox = sched_sandbox(tracker->sched);
	struct restore restore = {
		.tracker = tracker,
		.sandbox = sandbox && !sandbox_is_shared(sandbox, "/") ? sandbox : NULL,
		.packed = start->flags & TREE_PACKED,
	};

	if (restore.packed && (!restore.sandbox || !cwd)) {
		sched_end(tracker->sched, DETPMU_FAILED,
			  "a pack's files exist only in a private world; leave out --share all or --share /");
		return;
	}
	list_for_each(file, &tracker->tree.files)
		compare(&restore, *file);
	if (restore.sandbox && cwd &&
	    (restore.differs || !is_here(cwd) || start->uid != geteuid() ||
	     start->gid != getegid()))
		rebuild(&restore, cwd);
	else
		take_as_found(&restore, cwd);
}

/* What was never opened has only its size in a rebuilt directory. */
static bool is_hollow(const struct recorded_file *file)
{
	const struct recorded_file *first = file->same;

	return is_rebuilt(file->parent) && !(first->use.flags & (FILE_READ | FILE_SAVED)) &&
	       (first->access & R_OK) && first->status.size &&
	       !(first->state && first->state->emptied);
}

void restore_check_unrecorded(struct tracker *tracker, const struct recorded_file *file,
			      const char *name)
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(tracker->sched);
	char path[PATH_MAX + NAME_MAX + 1];
	struct stat status;

	if (!sandbox_is_rebuilt(sandbox) || !(name ? is_rebuilt(file) : is_hollow(file)))
		return;
	file_path(file, path);
	if (name)
		snprintf(path + file->path_length, NAME_MAX + 2, "/%s", name);
	if (sandbox_is_shared(sandbox, path))
		return;
	if (name && lstat(path, &status))
		suspect(tracker, "the program has looked for %s, which the recording did not",
			path);
	else
		sched_end(tracker->sched, DETPMU_DIVERGED,
			  "the program %s %s, which the recording did not, so the inputs do not have it",
			  name ? "looks for" : "reads", path);
}
