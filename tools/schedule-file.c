// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "message.h"
#include "schedule-file.h"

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

void schedule_file_open(struct schedule_file *file, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;

	*file = (struct schedule_file){ .path = is_stdin ? "stdin" : path, .start = -1 };
	file->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			      open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0)
		check(file, -errno);
	if (!fstat(file->fd, &status) && S_ISREG(status.st_mode))
		file->start = lseek(file->fd, 0, SEEK_CUR);
	read_header(file);
}

bool schedule_file_next(struct schedule_file *file, struct detpmu_switch *change)
{
	bool found = check(file, detpmu_schedule_next(file->schedule, change));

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

void schedule_file_close(struct schedule_file *file)
{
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
