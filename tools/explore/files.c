// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "schedule.h"
#include "table.h"
#include "util.h"

#define CHUNK		16384
#define MOST_INPUT	(1 << 30)
#define INPUT_WAIT_MS	2000
#define MOST_NAMES	10000

void file_empty(int fd)
{
	if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
		die("cannot empty a file in memory: %s", strerror(errno));
}

int file_reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, flags | O_CLOEXEC);
	if (fd < 0)
		die("cannot open %s: %s; is /proc mounted?", path, strerror(errno));
	return fd;
}

int file_as_pipe(int fd)
{
	uint64_t skipped;
	size_t length;
	char *text = file_tail(fd, MOST_INPUT, &length, &skipped);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) || fcntl(ends[1], F_SETPIPE_SZ, (int)length) < 0 ||
	    signals_write(ends[1], text, length))
		die("cannot put %zu bytes of stdin in a pipe: %s; raise fs.pipe-max-size, or record again",
		    length, strerror(errno));
	close(ends[1]);
	free(text);
	return ends[0];
}

char *file_tail(int fd, size_t most, size_t *length, uint64_t *skipped)
{
	struct stat status = { 0 };
	ssize_t got;
	char *text;

	fstat(fd, &status);
	*length = MIN((uint64_t)status.st_size, most);
	*skipped = status.st_size - *length;
	text = allocated(calloc(*length + 1, 1));
	got = pread(fd, text, *length, (off_t)*skipped);
	*length = MAX(got, 0);
	return text;
}

uint64_t file_hash(int fd)
{
	uint64_t words[CHUNK / sizeof(uint64_t) + 1], hash = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, words, CHUNK, at)) > 0; at += got) {
		memset((char *)words + got, 0, sizeof(*words));
		for (size_t i = 0; i < howmany((size_t)got, sizeof(*words)); i++)
			hash = mix(hash, words[i]);
		hash = mix(hash, got);
	}
	return hash;
}

bool file_has(int fd, bool (*test)(const char *text, size_t length))
{
	struct stat status;
	char *text;
	bool holds;

	if (fstat(fd, &status) || !status.st_size)
		return false;
	text = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (text == MAP_FAILED)
		die("cannot read the program's output: %s; have it write less", strerror(errno));
	holds = test(text, status.st_size);
	munmap(text, status.st_size);
	return holds;
}

int file_of_stdin(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int fd = file_in_memory(), error;
	bool announced = false;
	char buffer[CHUNK];
	struct stat status;
	ssize_t got = 1;
	size_t size = 0;

	while (got && !isatty(STDIN_FILENO)) {
		if (!poll(&input, 1, announced ? -1 : INPUT_WAIT_MS)) {
			/* Job runners often hand down a pipe that nobody writes to or closes. */
			if (!size) {
				message("nothing has come on stdin, so the program gets none; if it needs input, redirect a file");
				break;
			}
			message("waiting for the end of stdin, since each run gets a copy");
			announced = true;
			continue;
		}
		got = read(STDIN_FILENO, buffer, sizeof(buffer));
		if (got < 0 && errno == EBADF)
			break;
		if (got < 0 && errno != EINTR && errno != EAGAIN)
			die("cannot read stdin: %s; redirect a file or /dev/null", strerror(errno));
		size += MAX(got, 0);
		if (size > MOST_INPUT)
			die("stdin has more than 1 GiB, and each run gets a copy; have the program open the file");
		error = signals_write(fd, buffer, MAX(got, 0));
		if (error)
			die("cannot keep a copy of stdin: %s", strerror(-error));
	}
	/* A pack goes by the mode. */
	if (!fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode))
		fchmod(fd, status.st_mode | 0400);
	if (size)
		return fd;
	close(fd);
	return -1;
}

void file_check_writable(const char *path, char *const *argv)
{
	char *copy = allocated(strdup(path));
	struct stat status;
	int error = 0;

	if (!stat(path, &status))
		error = S_ISDIR(status.st_mode) ? EISDIR : access(path, W_OK) ? errno : 0;
	else if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/' ||
		 access(dirname(copy), W_OK | X_OK))
		error = errno;
	if (error)
		die("cannot write \"%s\": %s; give -o another file", path, strerror(error));
	free(copy);
	outfile_check_companion(path, STDIN_SUFFIX, argv);
}

static bool is_taken(const char *path, const char *suffix)
{
	char *name = path_with_suffix(path, suffix);
	struct stat status;
	bool taken = !lstat(name, &status);

	free(name);
	return taken;
}

static int create(const char *path, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static char *claim_in(const char *directory, const char *name, mode_t mode)
{
	for (int number = 1; number <= MOST_NAMES; number++) {
		char suffix[16] = "", *path;
		int error = EEXIST;

		if (number > 1)
			snprintf(suffix, sizeof(suffix), ".%d", number);
		if (asprintf(&path, "%s%.200s%s.schedule", directory, name, suffix) < 0)
			return NULL;
		if (!is_taken(path, INPUTS_SUFFIX) && !is_taken(path, STDIN_SUFFIX))
			error = create(path, mode);
		if (!error)
			return path;
		free(path);
		if (error != EEXIST)
			break;
	}
	return NULL;
}

char *file_claim_name(const char *program, bool in_tmp, unsigned int flags)
{
	const char *slash = strrchr(program, '/'), *name = slash ? slash + 1 : program;

	return claim_in(in_tmp ? "/tmp/" : *name == '-' ? "./" : "", name,
			flags & OUTFILE_PRIVATE ? 0600 : 0666);
}

static int copy_all(int from, int to)
{
	char buffer[CHUNK];
	int error = 0;
	ssize_t got;

	for (off_t at = 0; !error && (got = pread(from, buffer, sizeof(buffer), at)); at += got)
		error = got < 0 ? -errno : signals_write(to, buffer, got);
	/* Some file systems find only now that they are full. */
	if (!error && fdatasync(to) && errno != EINVAL && errno != EROFS)
		error = -errno;
	return error;
}

bool files_save(struct file_copy *files, size_t count)
{
	struct file_copy *file = files, *unopened = files;
	int error = 0;

	for (size_t i = 0; !error && i < count; i++) {
		file = &files[i];
		error = outfile_open(&file->out, file->path, file->flags | OUTFILE_WHOLE);
		unopened += !error;
		error = error ?: copy_all(file->fd, file->out.fd);
	}
	for (size_t i = 0; !error && i < count; i++) {
		file = &files[i];
		error = outfile_commit(&file->out);
	}
	if (error)
		message("cannot write \"%s\": %s", file->path, strerror(-error));
	while (unopened > files)
		outfile_close(&(--unopened)->out);
	return !error;
}
