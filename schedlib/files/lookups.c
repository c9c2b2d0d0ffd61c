// SPDX-License-Identifier: MIT
/* What each call that names a file means for the tracker. */
#include <link.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sandbox.h"
#include "state.h"
#include "tracking.h"

/* Linux follows no more scripts, and reads no more of the first line. */
#define MAX_INTERPRETERS	6
#define FIRST_LINE_BYTES	256

#define Elf_Ehdr	ElfW(Ehdr)

static void note_read(struct tracker *tracker, const struct dentry *entry)
{
	if (!entry->file || !S_ISREG(entry->type))
		return;
	save_before_read(tracker, entry);
	if (tracker->replays)
		restore_check_unrecorded(tracker, entry->file, NULL);
}

static bool find_loader(int fd, const Elf_Ehdr *header, char path[PATH_MAX])
{
	ElfW(Phdr) segment;

	for (size_t i = 0; i < header->e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header->e_phoff + i * sizeof(segment))) != sizeof(segment))
			return false;
		if (segment.p_type == PT_INTERP && segment.p_filesz < PATH_MAX) {
			path[segment.p_filesz] = '\0';
			return pread(fd, path, segment.p_filesz, (off_t)segment.p_offset) > 0;
		}
	}
	return false;
}

/* The program that has to run for @entry to. The C library gives the shell what has none. */
static bool find_interpreter(struct tracker *tracker, const struct dentry *entry,
			     char path[PATH_MAX])
{
	int fd = openat(tracker->root, entry_path(entry, path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	union {
		Elf_Ehdr header;
		char line[FIRST_LINE_BYTES + 1];
	} head = { .line = "" };
	bool found = fd >= 0 && pread(fd, head.line, FIRST_LINE_BYTES, 0) >= 0;

	if (!memcmp(head.line, ELFMAG, SELFMAG))
		found = find_loader(fd, &head.header, path);
	else if (sscanf(head.line, "#!%256s", path) != 1)
		snprintf(path, PATH_MAX, "/bin/sh");
	close(fd);
	return found;
}

static void note_exec(struct thread *thread, const struct dentry *entry)
{
	struct tracker *tracker = sched_tracker(thread);
	char path[PATH_MAX];

	for (int i = 0; i < MAX_INTERPRETERS && entry && S_ISREG(entry->type); i++) {
		struct file_state *state = entry->file ? file_state(tracker, entry->file) : NULL;

		if (state && state->executed && !state->written)
			return;
		if (state)
			state->executed = true;
		note_read(tracker, entry);
		entry = find_interpreter(tracker, entry, path) ?
			entry_at(thread, AT_FDCWD, path, true) : NULL;
	}
}

void sched_note_first_program(struct thread *thread)
{
	const struct detpmu_setting *setting = sched_setting(sched_of(thread));
	const char *name = setting->argv[0];
	const char *search = sched_variable(setting->envp, "PATH") ?: "/bin:/usr/bin";
	char path[PATH_MAX];

	if (strchr(name, '/'))
		search = "";
	do {
		int length = (int)strcspn(search, ":");
		const struct dentry *entry;

		snprintf(path, sizeof(path), "%.*s%s%s", length, search, length ? "/" : "", name);
		entry = entry_at(thread, AT_FDCWD, path, true);
		if (entry && entry->file && S_ISREG(entry->type) && (entry->file->access & X_OK)) {
			note_exec(thread, entry);
			return;
		}
		search += length;
	} while (*search++);
}

/* Its mode may have changed, and is not all that counts. */
static bool may_write(const struct tracker *tracker, const struct dentry *entry)
{
	char path[PATH_MAX];

	return !entry->file || (entry->file->access & W_OK) ||
	       (!tracker->replays &&
		!faccessat(tracker->root, entry_path(entry, path), W_OK, AT_EACCESS));
}

static void before_open(struct tracker *tracker, const struct dentry *entry, int flags)
{
	bool writes;

	if (!S_ISREG(entry->type) || (flags & (O_PATH | O_DIRECTORY)) ||
	    (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL))
		return;
	writes = (flags & (O_ACCMODE | O_TRUNC)) && may_write(tracker, entry);
	if (writes && (flags & O_TRUNC))
		save_before_loss(tracker, entry);
	else if (writes)
		save_before_write(tracker, entry);
	if (!(flags & O_TRUNC) && (writes || (flags & O_ACCMODE) != O_WRONLY))
		note_read(tracker, entry);
}

static bool renames(const struct file_call *kind)
{
	return kind->count == 2 && kind->operands[0].access == REMOVES;
}

static void note_operand(struct thread *thread, const struct call *call, unsigned int index)
{
	const struct file_call *kind = sched_file_call(call);
	const struct operand *operand = &kind->operands[index];
	const char *name = operand_name(thread, call, operand);
	struct tracker *tracker = sched_tracker(thread);
	bool follows = operand_follows(call, operand);
	struct dentry *entry = NULL;

	if (operand->access == OPENS) {
		tracker->flags = sched_open_flags(thread, call);
		follows = !(tracker->flags & O_NOFOLLOW) &&
			  (tracker->flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
	}
	if (name && (*name || operand->access != LOOKS))
		entry = entry_at(thread, operand_directory(call, operand), name, follows);
	tracker->operands[index] = entry;
	if (operand->access == ENTERS) {
		memset(tracker->cwds, 0, sizeof(tracker->cwds));
		tracker->chrooted |= call->nr == SYS_chroot;
	}
	if (!entry)
		return;

	if (operand->access == OPENS)
		before_open(tracker, entry, tracker->flags);
	else if (operand->access == EXECUTES)
		note_exec(thread, entry);
	else if (operand->access == WRITES)
		before_open(tracker, entry, O_WRONLY);
	else if ((renames(kind) || operand->access == REMOVES) && entry->parent &&
		 may_write(tracker, entry->parent))
		save_before_loss(tracker, entry);
}

static void mark_changed(struct tracker *tracker, const struct dentry *entry)
{
	if (!entry->file)
		return;
	save_flags(tracker, entry->file, FILE_CHANGED);
	save_flags(tracker, entry->file->same, FILE_CHANGED);
}

static void note_address(struct thread *thread, const struct call *call)
{
	union {
		struct sockaddr_un address;
		char bytes[sizeof(struct sockaddr_un) + 1];
	} given = { .bytes = "" };
	size_t length = MIN((socklen_t)call->args[2], sizeof(given.address));
	struct dentry *entry;

	if (sched_read(thread, call->args[1], &given, length) ||
	    given.address.sun_family != AF_UNIX || !*given.address.sun_path)
		return;
	entry = entry_at(thread, AT_FDCWD, given.address.sun_path, call->nr != SYS_bind);
	if (entry && !entry->type && call->nr == SYS_bind) {
		mark_changed(sched_tracker(thread), entry);
		entry->stale = true;
		entry->rebound = true;
	}
}

bool sched_note_lookups(struct thread *thread, const struct call *call)
{
	struct files *files = sched_pins(thread)->files;
	const struct file_call *kind = sched_file_call(call);
	struct tracker *tracker = files->tracker;

	files->path_address = 0;
	if (!tracker)
		return true;
	tracker->took_own_link = false;
	tracker->missed = NULL;
	direct_note_call(thread, call);
	if (call->nr == SYS_bind || call->nr == SYS_connect)
		note_address(thread, call);
	for (unsigned int i = 0; i < kind->count; i++)
		note_operand(thread, call, i);
	return !tracker->replays || !tracker->missed || !kind->count;
}

void sched_note_found(struct thread *thread, const struct call *call)
{
	struct tracker *tracker = sched_tracker(thread);

	if (!tracker || tracker->replays || !tracker->missed)
		return;
	tracker->missed->misses--;
	entry_appear(tracker, tracker->missed);
	note_operand(thread, call, 0);
}

static void mark_altered(struct tracker *tracker, const struct dentry *entry)
{
	struct file_state *state = entry->file ? file_state(tracker, entry->file) : NULL;

	mark_changed(tracker, entry);
	if (state)
		state->altered = true;
}

static void mark_written(struct tracker *tracker, const struct dentry *entry, bool emptied)
{
	struct file_state *state = entry->file ? file_state(tracker, entry->file) : NULL;

	mark_changed(tracker, entry);
	if (state) {
		state->written = true;
		state->emptied |= emptied;
	}
}

/* Returns the entry that takes its place. */
static struct dentry *replace(struct tracker *tracker, struct dentry *entry)
{
	if (entry->type)
		mark_altered(tracker, entry);
	else
		mark_changed(tracker, entry);
	return entry_renew(tracker, entry);
}

static void after_open(struct tracker *tracker, struct dentry *entry)
{
	if (!entry->type)
		replace(tracker, entry);
	else if ((tracker->flags & O_TMPFILE) == O_TMPFILE)
		mark_changed(tracker, entry);
	else if (S_ISREG(entry->type) && (tracker->flags & (O_ACCMODE | O_TRUNC)))
		mark_written(tracker, entry, tracker->flags & O_TRUNC);
}

static void after_link(struct tracker *tracker, struct dentry *entry, const struct dentry *old)
{
	entry = entry ? replace(tracker, entry) : NULL;
	if (old)
		mark_altered(tracker, old);
	if (old && entry) {
		entry->file = old->file;
		entry->moved = true;
	}
}

/* A rename from one hard link to another of the same file does nothing. */
static void after_rename(struct tracker *tracker, const struct call *call, struct dentry *from,
			 struct dentry *to)
{
	if (!from || !to) {
		if (from || to)
			replace(tracker, from ?: to);
		return;
	}
	if (from == to || (from->file && to->file && from->file->same == to->file->same))
		return;
	mark_changed(tracker, from);
	entry_exchange(tracker, from, to);
	if (call->nr == SYS_renameat2 && (call->args[4] & RENAME_EXCHANGE))
		mark_changed(tracker, to);
	else
		replace(tracker, to);
}

/* These depend on more than the tree has: on mounts, owners, room, and names never looked up. */
static bool depends_on_the_machine(long result)
{
	return result == -EACCES || result == -EPERM || result == -EROFS || result == -EXDEV ||
	       result == -ENOSPC || result == -EDQUOT || result == -EMLINK || result == -ETXTBSY ||
	       result == -ENOTEMPTY || result == -EBUSY || result == -EOPNOTSUPP ||
	       result == -EINVAL;
}

int sched_compare_errors(const void *left, const void *right)
{
	const struct file_error *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->count, b->count) ?:
	       COMPARE(a->nr, b->nr);
}

long sched_recorded_error(struct thread *thread, const struct call *call)
{
	struct file_error key = { thread->id, thread->info.count, call->nr, 0 };
	const struct tracker *tracker = sched_tracker(thread);
	const struct file_error *found = NULL;

	if (tracker)
		found = list_search(&tracker->tree.errors, &key, sched_compare_errors);
	return found ? -(long)found->error : 0;
}

void sched_note_change(struct thread *thread, const struct call *call)
{
	struct file_error error = { thread->id, thread->info.count, call->nr, -call->result };
	const struct file_call *kind = sched_file_call(call);
	struct tracker *tracker = sched_tracker(thread);
	enum access access = kind->operands[0].access;
	struct dentry *entry;

	if (tracker && !tracker->replays && depends_on_the_machine(call->result))
		save_words(tracker, INPUT_FILE_ERROR, 0, &error, sizeof(error));
	if (!tracker || call->result < 0)
		return;
	entry = tracker->operands[0];
	if (renames(kind))
		after_rename(tracker, call, entry, tracker->operands[1]);
	else if (kind->count == 2)
		after_link(tracker, entry, tracker->operands[1]);
	else if (entry && access == OPENS)
		after_open(tracker, entry);
	else if (entry && access == WRITES)
		mark_written(tracker, entry, false);
	else if (entry && (access == MAKES || access == REMOVES))
		replace(tracker, entry);
	else if (entry && access != ASKS)
		mark_altered(tracker, entry);
}
