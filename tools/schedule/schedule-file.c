// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schedule.h"
#include "util.h"

#define MAX_COPIED	(256 << 20)

static const char stdin_name[] = "stdin";

static int check(const struct schedule_file *file, int result)
{
	if (result == -EBADMSG && file->schedule)
		die("%s: line %ju: %s", file->path, (uintmax_t)detpmu_schedule_line(file->schedule),
		    detpmu_schedule_error(file->schedule));
	if (result < 0)
		die("cannot read the schedule %s: %s", file->path, strerror(-result));
	return result;
}

static void read_header(struct schedule_file *file)
{
	check(file, detpmu_schedule_open(file->fd, &file->schedule));
	file->setting = detpmu_schedule_setting(file->schedule);
	file->switches = 0;
}

static void copy_to_memory(struct schedule_file *file)
{
	int copy = file_in_memory();
	char bytes[BUFSIZ];
	ssize_t got;

	while ((got = read(file->fd, bytes, sizeof(bytes)))) {
		check(file, got < 0 ? -errno : signals_write(copy, bytes, got));
		if (lseek(copy, 0, SEEK_CUR) > MAX_COPIED)
			die("%s is longer than %d MiB; give the schedule as a file", file->path,
			    MAX_COPIED >> 20);
	}
	close(file->fd);
	file->fd = copy;
	lseek(copy, 0, SEEK_SET);
}

static void open_file(struct schedule_file *file, const char *path, bool for_good)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;

	*file = (struct schedule_file){ .path = is_stdin ? stdin_name : path, .start = -1 };
	file->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			      open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0)
		check(file, -errno);
	if (for_good && !fstat(file->fd, &status) && !S_ISREG(status.st_mode))
		copy_to_memory(file);
	if (!fstat(file->fd, &status) && S_ISREG(status.st_mode))
		file->start = lseek(file->fd, 0, SEEK_CUR);
	file->is_pack = file->start >= 0 && is_pack(file->fd, file->start);
	if (file->is_pack) {
		file->pack_fd = file->fd;
		file->pack_start = file->start;
		file->fd = unpack(file, NULL);
		file->start = 0;
	}
	read_header(file);
}

void schedule_file_open(struct schedule_file *file, const char *path)
{
	open_file(file, path, false);
}

void schedule_file_open_for_good(struct schedule_file *file, const char *path)
{
	open_file(file, path, true);
}

bool schedule_file_next(struct schedule_file *file, struct detpmu_switch *change)
{
	bool found = check(file, detpmu_schedule_next(file->schedule, change));
	uint32_t ending = detpmu_schedule_ending(file->schedule, NULL);

	file->ran_to_end |= ending == DETPMU_ENDING_FINISHED || ending == DETPMU_ENDING_DEADLOCK;
	file->switches += found;
	return found;
}

void schedule_file_rewind(struct schedule_file *file)
{
	if (lseek(file->fd, file->start, SEEK_SET) < 0)
		check(file, -errno);
	detpmu_schedule_close(file->schedule);
	read_header(file);
}

struct detpmu_schedule *schedule_file_open_again(const struct schedule_file *file)
{
	struct schedule_file again = *file;

	if (lseek(file->fd, file->start, SEEK_SET) < 0)
		check(file, -errno);
	read_header(&again);
	environment_restore(again.schedule, file->setting);
	return again.schedule;
}

/* Beside the name that was given, or else beside the file that it leads to. */
static char *find_inputs(const struct schedule_file *file)
{
	char link[sizeof("/proc/self/fd/2147483647")], *real, *path;

	if (file->start < 0)
		return NULL;
	path = path_with_suffix(file->path, INPUTS_SUFFIX);
	if (file->path != stdin_name && !access(path, F_OK))
		return path;
	free(path);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	real = realpath(link, NULL);
	path = real ? path_with_suffix(real, INPUTS_SUFFIX) : NULL;
	free(real);
	return path;
}

static _Noreturn void refuse_inputs(const struct schedule_file *file, const char *path, int error)
{
	static const char fix[] = "give the right file with --inputs, or replay without one";

	switch (error) {
	case ESTALE:
		die("%s and %s do not belong together: one is stale, or was edited; %s", file->path,
		    path, fix);
	case EBADMSG:
		die("%s is damaged, or is not a schedule's inputs; %s", path, fix);
	case ENODATA:
		die("%s is cut short; %s", path, fix);
	case ESPIPE:
		die("%s can be read only once; copy it to a file, and give that to --inputs", path);
	case EOPNOTSUPP:
		die("%s holds inputs of a kind that is unknown here; use a newer detpmu", path);
	default:
		die("cannot read the inputs %s: %s", path, strerror(error));
	}
}

void schedule_file_read_inputs(struct schedule_file *file, const char *path)
{
	char *found = path || file->is_pack ? allocated(strdup(path ?: file->path)) :
		      file->setting->inputs ? find_inputs(file) : NULL;
	int fd, error;

	if (!found)
		return;
	/* A FIFO that nobody has asked for must not make us wait. */
	if (file->is_pack && !path)
		close(unpack(file, &fd));
	else
		fd = open(found, O_RDONLY | O_CLOEXEC | O_NOCTTY | (path ? 0 : O_NONBLOCK));
	if (fd < 0 && !path && (errno == ENOENT || errno == EACCES)) {
		if (errno == EACCES)
			message("%s is for its owner alone, so it is not used", found);
		free(found);
		return;
	}
	error = fd < 0 ? -errno : detpmu_inputs_open(fd, file->schedule, &file->stored);
	if (!error && file->ran_to_end && !detpmu_inputs_are_whole(file->stored))
		error = -ENODATA;
	if (error)
		refuse_inputs(file, found, -error);
	file->inputs_fd = fd;
	file->inputs = found;
}

void schedule_file_close(struct schedule_file *file)
{
	if (file->stored)
		close(file->inputs_fd);
	if (file->is_pack)
		close(file->pack_fd);
	detpmu_inputs_close(file->stored);
	free(file->inputs);
	detpmu_schedule_close(file->schedule);
	close(file->fd);
}

void schedule_file_note_cut(const struct schedule_file *file)
{
	const char *text = detpmu_schedule_error(file->schedule);

	if (*text)
		message("%s: line %ju: %s", file->path,
			(uintmax_t)detpmu_schedule_line(file->schedule), text);
}

const char *schedule_file_ending(const struct schedule_file *file)
{
	static char text[48];
	int status;

	switch (detpmu_schedule_ending(file->schedule, &status)) {
	case DETPMU_ENDING_FINISHED:
		if (WIFSIGNALED(status))
			snprintf(text, sizeof(text), "killed by signal %d", WTERMSIG(status));
		else
			snprintf(text, sizeof(text), "exited with status %d", WEXITSTATUS(status));
		return text;
	case DETPMU_ENDING_DEADLOCK:
		return "deadlock";
	case DETPMU_ENDING_STOPPED:
		return "stopped before the program's end";
	case DETPMU_ENDING_CONTINUE:
		return "goes on unrecorded";
	default:
		return "cut off";
	}
}
