// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "input-types.h"
#include "origin.h"

static bool is_same_file(int fd, const char *path)
{
	struct stat ours, other;

	return path && !fstat(fd, &ours) && !stat(path, &other) && ours.st_dev == other.st_dev &&
	       ours.st_ino == other.st_ino;
}

static void check_output(const struct schedule_file *file, const char *output)
{
	static const char *const suffixes[] = { "", INPUTS_SUFFIX, STDIN_SUFFIX };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *path = *suffixes[i] ? outfile_companion(output, suffixes[i]) :
					    allocated(strdup(output));

		if (is_same_file(file->is_pack ? file->pack_fd : file->fd, path) ||
		    (file->stored && is_same_file(file->inputs_fd, path)))
			die("the copy would replace %s, which it is made from; give -o another file",
			    path);
		free(path);
	}
	file_check_writable(output, file->setting->argv);
	outfile_check(output, file->setting->argv);
	outfile_check_companion(output, INPUTS_SUFFIX, file->setting->argv);
}

static int stop_at_once(void *data, const struct detpmu_input *record)
{
	(void)data;
	(void)record;
	return 1;
}

static bool has_run_inputs(const struct schedule_file *file)
{
	return file->stored &&
	       detpmu_inputs_scan(file->stored, INPUT_START, stop_at_once, NULL) > 0;
}

void origin_open(struct origin *origin, const struct options *options, const char *inputs)
{
	struct schedule_file *file = &origin->file;
	struct stat status;

	schedule_file_open(file, options->schedule);
	if (file->start < 0 || !strcmp(options->schedule, "-"))
		die("%s has to be read many times; copy it to a file, and name that", file->path);
	replaying_check_options(options, file->setting);
	course_read(&origin->course, file);
	schedule_file_note_cut(file);
	schedule_file_rewind(file);
	schedule_file_read_inputs(file, inputs);
	origin->has_run_inputs = has_run_inputs(file);
	origin->is_private = fstat(file->is_pack ? file->pack_fd : file->fd, &status) ||
			     !(status.st_mode & 0004);
	if (options->output)
		check_output(file, options->output);
}

void origin_close(struct origin *origin)
{
	course_free(&origin->course);
	schedule_file_close(&origin->file);
}

void origin_replace(struct origin *origin, int schedule, int inputs)
{
	struct schedule_file *file = &origin->file, copy;

	close(file->fd);
	file->fd = schedule;
	file->start = 0;
	copy = *file;
	copy.schedule = schedule_file_open_again(file);
	if (file->stored)
		close(file->inputs_fd);
	detpmu_inputs_close(file->stored);
	file->stored = NULL;
	file->inputs_fd = inputs;
	if (!file->setting->inputs)
		close(inputs);
	else if (detpmu_inputs_open(inputs, copy.schedule, &file->stored))
		die("cannot keep the inputs in memory");
	origin->has_run_inputs = has_run_inputs(file);
	course_free(&origin->course);
	course_read(&origin->course, &copy);
	detpmu_schedule_close(copy.schedule);
}

int origin_stdin(const struct origin *origin)
{
	const struct schedule_file *file = &origin->file;
	char *path;
	int fd;

	if (origin->has_run_inputs || file->setting->stdio[STDIN_FILENO] == DETPMU_STDIO_CLOSED)
		return -1;
	path = outfile_companion(file->path, STDIN_SUFFIX);
	fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	free(path);
	if (fd >= 0) {
		dup2(fd, STDIN_FILENO);
		close(fd);
	}
	return file_of_stdin();
}
