// SPDX-License-Identifier: MIT
/*
 * The descriptors that the program is given. A replay that has the inputs gives it the same
 * numbers, as stand-ins that lead nowhere: a copy of each file, and an idle end of each pipe.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "engine.h"

/* A larger file that has a name is not copied, and a replay opens it again. */
#define MAX_COPIED	(64 << 20)
#define CHUNK		(128 << 10)

/* In the machine's byte order. The source is its number, and its path, if it is kept, follows. */
struct stored_descriptor {
	uint32_t mode;
	uint32_t flags;
	uint64_t offset;
	uint64_t size;
};

static bool is_given(int fd)
{
	return !fcntl(fd, F_GETFD);
}

/* Call @visit for each of ours above the standard ones that an exec would keep. */
static void visit_given(void (*visit)(void *data, int fd), void *data)
{
	DIR *ours = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (!ours)
		return;
	while ((entry = readdir(ours))) {
		long fd = strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && is_given((int)fd))
			visit(data, (int)fd);
	}
	closedir(ours);
}

static void store_contents(struct detpmu_sched *sched, int fd, int ours, const struct stat *status)
{
	uint32_t type = status->st_mode & 0004 ? INPUT_GIVEN : INPUT_GIVEN_PRIVATE;
	char *chunk = sched_alloc(sched, CHUNK);
	ssize_t length;

	for (off_t at = 0; chunk && at < status->st_size && !sched->outcome; at += length) {
		length = pread(ours, chunk, MIN(CHUNK, status->st_size - at), at);
		if (length <= 0)
			break;
		sched_store(sched, type, fd, chunk, length);
	}
	free(chunk);
}

static void store_descriptor(struct detpmu_sched *sched, int fd, int ours)
{
	struct {
		struct stored_descriptor head;
		char path[PATH_MAX];
	} record;
	int flags = fcntl(ours, F_GETFL);
	struct stat status;
	ssize_t length = 0;
	char link[32];
	bool read;

	if (fstat(ours, &status))
		return;
	record.head = (struct stored_descriptor){
		.mode = status.st_mode,
		.flags = flags,
		.offset = MAX(lseek(ours, 0, SEEK_CUR), 0),
		.size = status.st_size,
	};
	read = S_ISREG(status.st_mode) && (flags & O_ACCMODE) != O_WRONLY;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", ours);
	if (S_ISDIR(status.st_mode) || (S_ISCHR(status.st_mode) && !isatty(ours)) ||
	    (read && status.st_nlink && status.st_size > MAX_COPIED && !(flags & O_ACCMODE)))
		length = MAX(readlink(link, record.path, sizeof(record.path)), 0);
	sched_store(sched, INPUT_DESCRIPTOR, fd, &record, sizeof(record.head) + length);
	if (read && !length)
		store_contents(sched, fd, ours, &status);
}

static void store_own(void *sched, int fd)
{
	store_descriptor(sched, fd, fd);
}

static int open_if_of_size(const char *path, uint64_t size)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || (uint64_t)status.st_size != size)
		return -1;
	return open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
}

/* Only for reading, and no device but those like /dev/null: the path may be a stranger's. */
static int open_by_name(struct detpmu_sched *sched, int fd, const struct stored_descriptor *stored,
			const char *path)
{
	static const char *const devices[] = { "/dev/null", "/dev/zero", "/dev/urandom" };
	char link[32];
	int opened;

	for (size_t i = 0; S_ISCHR(stored->mode) && i < ARRAY_SIZE(devices); i++) {
		if (!strcmp(path, devices[i]))
			return open(path, (int)(stored->flags & O_ACCMODE) | O_CLOEXEC);
	}
	if (S_ISCHR(stored->mode))
		return open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);

	/* The caller may give it again, wherever it is now. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	opened = is_given(fd) ? open_if_of_size(link, stored->size) : -1;
	opened = opened >= 0 ? opened : open_if_of_size(path, stored->size);
	if (opened < 0)
		sched_end(sched, DETPMU_DIVERGED,
			  "diverged before switch 1: the recording was given %s as descriptor %d, and that has changed or gone; give the replay a copy with %d<FILE",
			  path, fd, fd);
	return opened;
}

static int open_stand_in(const struct stored_descriptor *stored)
{
	bool writes = stored->flags & O_ACCMODE;
	int pair[2];

	if (S_ISREG(stored->mode))
		return memfd_create("given", MFD_CLOEXEC);
	if (S_ISCHR(stored->mode))
		return open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (S_ISSOCK(stored->mode))
		return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (!S_ISFIFO(stored->mode))
		return eventfd(0, EFD_CLOEXEC);
	if (pipe2(pair, O_CLOEXEC))
		return -1;
	close(pair[!writes]);
	return pair[writes];
}

static int add_stand_in(struct detpmu_sched *sched, const struct detpmu_input *record)
{
	struct stand_in made = { .fd = (int)record->source };
	struct stored_descriptor stored;
	char path[PATH_MAX + 1] = "";

	if (record->length < sizeof(stored) || record->length > sizeof(stored) + PATH_MAX ||
	    made.fd < 0 || made.fd == STDOUT_FILENO || made.fd == STDERR_FILENO)
		return -EBADMSG;
	memcpy(&stored, record->bytes, sizeof(stored));
	memcpy(path, (const char *)record->bytes + sizeof(stored), record->length - sizeof(stored));
	made.ours = *path && !S_ISDIR(stored.mode) ? open_by_name(sched, made.fd, &stored, path) :
						     open_stand_in(&stored);
	if (made.ours < 0)
		return sched->outcome ? 1 : -errno;
	made.is_copy = S_ISREG(stored.mode) && !*path;
	made.flags = (int)stored.flags & (O_ACCMODE | O_APPEND | O_NONBLOCK);
	made.offset = (off_t)stored.offset;
	made.size = (off_t)stored.size;
	made.directory = S_ISDIR(stored.mode) ? strdup(path) : NULL;
	if (sched_append(sched, &sched->stand_ins, made))
		return 0;
	free(made.directory);
	close(made.ours);
	return 1;
}

static int take_record(void *data, const struct detpmu_input *record)
{
	struct detpmu_sched *sched = data;
	const struct stand_in *last = sched->stand_ins.count ? list_last(&sched->stand_ins) : NULL;

	if (record->type == INPUT_DESCRIPTORS_END)
		return 1;
	if (record->type == INPUT_DESCRIPTOR)
		return add_stand_in(sched, record);
	if (record->type != INPUT_GIVEN && record->type != INPUT_GIVEN_PRIVATE)
		return 0;
	if (!last || !last->is_copy || last->fd != (int)record->source ||
	    lseek(last->ours, 0, SEEK_CUR) + record->length > last->size)
		return -EBADMSG;
	if (write(last->ours, record->bytes, record->length) != (ssize_t)record->length)
		return -ENOMEM;
	return 0;
}

/* Give it the recording's mode and offset, and a number that no stand-in is to get. */
static int complete(struct stand_in *stand_in, int lowest)
{
	char link[32];
	int fd = stand_in->ours;

	if (stand_in->is_copy) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		fd = ftruncate(fd, stand_in->size) ? -1 : open(link, stand_in->flags | O_CLOEXEC);
		if (fd < 0)
			return -errno;
		close(stand_in->ours);
	}
	fcntl(fd, F_SETFL, stand_in->flags);
	lseek(fd, stand_in->offset, SEEK_SET);
	stand_in->ours = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
	close(fd);
	return stand_in->ours < 0 ? -errno : 0;
}

static void make_stand_ins(struct detpmu_sched *sched)
{
	struct stand_in input = { .fd = STDIN_FILENO };
	int lowest = STDERR_FILENO + 1, err = 0;

	sched_scan_inputs(sched, 0, take_record, sched);
	/* Nothing is read from it, but it has to be there. */
	if (sched->setting.stdio[STDIN_FILENO] < DETPMU_STDIO_FILE &&
	    !is_given(sched_given_fd(sched, STDIN_FILENO)) &&
	    !(sched->config.flags & DETPMU_SCHED_STDIO)) {
		input.ours = open("/dev/null", O_RDONLY | O_CLOEXEC);
		sched_append(sched, &sched->stand_ins, input);
	}
	list_for_each(stand_in, &sched->stand_ins)
		lowest = MAX(lowest, MIN(stand_in->fd, INT_MAX - 1) + 1);
	list_for_each(stand_in, &sched->stand_ins)
		err = err ?: complete(stand_in, lowest);
	if (err)
		sched_fail(sched, "give the program the descriptors that it had", err);
}

void sched_descriptors_begin(struct detpmu_sched *sched)
{
	if (sched_has_inputs(sched))
		make_stand_ins(sched);
	if (!sched_stores_inputs(sched))
		return;
	list_for_each(stand_in, &sched->stand_ins) {
		if (stand_in->fd || stand_in->size)
			store_descriptor(sched, stand_in->fd, stand_in->ours);
	}
	if (!sched_has_inputs(sched)) {
		if (sched->setting.stdio[STDIN_FILENO] == DETPMU_STDIO_FILE)
			store_descriptor(sched, STDIN_FILENO, sched_given_fd(sched, STDIN_FILENO));
		visit_given(store_own, sched);
	}
	sched_store(sched, INPUT_DESCRIPTORS_END, 0, NULL, 0);
}

static void withhold(void *data, int fd)
{
	fcntl(fd, F_SETFD, FD_CLOEXEC);
}

void sched_descriptors_prepare(const struct detpmu_sched *sched)
{
	if (sched_has_inputs(sched))
		visit_given(withhold, NULL);
	list_for_each(stand_in, &sched->stand_ins)
		fcntl(stand_in->ours, F_SETFD, 0);
}

static void note_descriptor(void *data, int fd)
{
	struct thread *thread = data;
	struct detpmu_file file;

	if (sched_file(thread, fd, &file))
		return;
	sched_append(thread->sched, &thread->sched->inherited, file);
	if (S_ISSOCK(file.mode))
		sched_catch_socket_queries(thread->sched);
}

/* In the program's own world, so that nothing is written past that. */
static void reopen_directory(struct thread *thread, const struct stand_in *stand_in)
{
	size_t size = MIN(strlen(stand_in->directory) + 1, PATH_MAX);
	long fd = sched_call(thread, SYS_openat, AT_FDCWD,
			     sched_scratch(thread, stand_in->directory, size),
			     O_RDONLY | O_DIRECTORY);

	if (fd < 0)
		return;
	sched_call(thread, SYS_dup3, fd, stand_in->ours, 0);
	sched_call(thread, SYS_close, fd);
}

/* Only now, since until the exec their numbers may be those of descriptors that it needs. */
void sched_descriptors_place(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;

	list_for_each(stand_in, &sched->stand_ins) {
		long result;

		if (stand_in->directory)
			reopen_directory(thread, stand_in);
		result = sched_call(thread, SYS_dup3, stand_in->ours, stand_in->fd, 0);
		if (result < 0)
			sched_fail(sched, "give the program the descriptors that it had",
				   (int)result);
		sched_call(thread, SYS_close, stand_in->ours);
	}
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		note_descriptor(thread, fd);
	list_for_each(stand_in, &sched->stand_ins) {
		if (stand_in->fd)
			note_descriptor(thread, stand_in->fd);
	}
	if (!sched_has_inputs(sched))
		visit_given(note_descriptor, thread);
}

void sched_descriptors_close(struct detpmu_sched *sched)
{
	list_for_each(stand_in, &sched->stand_ins) {
		close(stand_in->ours);
		free(stand_in->directory);
	}
	list_free(&sched->stand_ins);
	list_free(&sched->inherited);
}
