// SPDX-License-Identifier: MIT
/* The standard descriptors look like their kind in the setting, whatever they really are. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

#define PTS_MAJOR	136
#define PIPE_BYTES	65536

int sched_stdio_index(struct thread *thread, int fd)
{
	struct detpmu_file file;

	return sched_file(thread, fd, &file) ? -1 : sched_stdio(sched_of(thread), &file);
}

static uint32_t kind_at(struct thread *thread, int index)
{
	return index < 0 ? DETPMU_STDIO_CLOSED : sched_setting(sched_of(thread))->stdio[index];
}

static uint32_t kind_of(struct thread *thread, const struct call *call)
{
	return kind_at(thread, sched_stdio_index(thread, (int)call->args[0]));
}

static bool is_stream(uint32_t kind)
{
	return kind == DETPMU_STDIO_PIPE || kind == DETPMU_STDIO_TERMINAL;
}

void sched_stdio_status(struct thread *thread, int index, struct statx *status)
{
	uint64_t size = S_ISREG(status->stx_mode) ? status->stx_size : 0;
	struct statx_timestamp old = sched_timestamp(OLD_NS);

	*status = (struct statx){
		.stx_mask = status->stx_mask,
		.stx_dev_minor = STDIO_DEVICE,
		.stx_ino = index == STDIN_FILENO ? 1 : 2,
		.stx_mode = S_IFIFO | 0600,
		.stx_nlink = 1,
		.stx_blksize = 4096,
		.stx_atime = old,
		.stx_btime = old,
		.stx_ctime = old,
		.stx_mtime = old,
	};
	if (kind_at(thread, index) == DETPMU_STDIO_TERMINAL) {
		status->stx_ino = STDIO_INODES;
		status->stx_mode = S_IFCHR | 0620;
		status->stx_rdev_major = PTS_MAJOR;
		status->stx_blksize = 1024;
	} else if (kind_at(thread, index) == DETPMU_STDIO_FILE) {
		status->stx_mode = S_IFREG | 0644;
		status->stx_size = size;
		status->stx_blocks = (size + 511) / 512;
	}
}

/* Any that the thread has is a pseudo-terminal of the program's own. */
static bool has_controlling_terminal(struct thread *thread)
{
	long fd = sched_call(thread, SYS_openat, AT_FDCWD,
			     sched_scratch(thread, "/dev/tty", sizeof("/dev/tty")), O_NONBLOCK);

	return fd >= 0 && !sched_call(thread, SYS_close, fd);
}

static int any_terminal(struct thread *thread)
{
	if (sched_has_own_terminals(sched_of(thread)) && has_controlling_terminal(thread))
		return -ENOENT;
	for (int fd = STDERR_FILENO; fd >= 0; fd--)
		if (kind_at(thread, sched_stdio_index(thread, fd)) == DETPMU_STDIO_TERMINAL)
			return fd;
	return -ENXIO;
}

int sched_stdio_named(struct thread *thread, unsigned long path)
{
	static const char *const names[][3] = {
		{ "/dev/stdin", "/dev/stdout", "/dev/stderr" },
		{ "/dev/fd/0", "/dev/fd/1", "/dev/fd/2" },
		{ "/proc/self/fd/0", "/proc/self/fd/1", "/proc/self/fd/2" },
	};
	char name[sizeof("/proc/self/fd/0")];

	if (sched_read_string(thread, path, name, sizeof(name)))
		return -ENOENT;
	/* Whether we have a controlling terminal is no part of the setting, and bash asks. */
	if (!strcmp(name, "/dev/tty"))
		return any_terminal(thread);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			if (!strcmp(name, names[i][fd]) &&
			    is_stream(kind_at(thread, sched_stdio_index(thread, fd))))
				return fd;
	return -ENOENT;
}

/* ttyname() reads the link in /proc/self/fd, and then checks that it leads to the same file. */
enum action sched_stdio_readlink(struct thread *thread, struct call *call)
{
	const unsigned long *args = call->args + (call->nr == SYS_readlinkat);
	int fd = sched_stdio_named(thread, args[0]), size = (int)args[2];
	static const char name[] = "/dev/tty";
	char path[sizeof("/proc/self/fd/0")];

	if (fd < 0 || size <= 0 || sched_read_string(thread, args[0], path, sizeof(path)) ||
	    !strstr(path, "/fd/") ||
	    kind_at(thread, sched_stdio_index(thread, fd)) != DETPMU_STDIO_TERMINAL)
		return CALL_PROCEED;
	if (size > (int)strlen(name))
		size = (int)strlen(name);
	return sched_done(call, sched_write(thread, args[1], name, size) ?: size);
}

bool sched_stdio_ioctl(struct thread *thread, struct call *call, const struct detpmu_file *file)
{
	uint32_t kind = kind_at(thread, sched_stdio(sched_of(thread), file));
	unsigned int request = call->args[1];
	const int none = 0;

	if (!is_stream(kind) || request == FIOCLEX || request == FIONCLEX || request == FIONBIO)
		return false;
	if (request == FIONREAD)
		call->result = sched_write(thread, call->args[2], &none, sizeof(none));
	else
		call->result = kind == DETPMU_STDIO_PIPE ? -ENOTTY :
							   sched_terminal_ioctl(thread, call);
	return true;
}

static long shown_flags(struct thread *thread, int fd, int index)
{
	int access = index == STDIN_FILENO ? O_RDONLY : O_WRONLY;
	struct detpmu_file file;

	if (kind_at(thread, index) == DETPMU_STDIO_TERMINAL)
		access = O_RDWR;
	return sched_file(thread, fd, &file) ?: access | (int)(file.flags & O_NONBLOCK);
}

/* O_APPEND is not shown, so the program would clear it unawares, and overwrite a log. */
static long set_flags(struct thread *thread, int fd, unsigned long flags)
{
	struct detpmu_file file;

	if (sched_file(thread, fd, &file))
		return -EBADF;
	return sched_call(thread, SYS_fcntl, fd, F_SETFL,
			  (file.flags & ~O_NONBLOCK) | (flags & O_NONBLOCK));
}

bool sched_stdio_fcntl(struct thread *thread, struct call *call)
{
	int fd = (int)call->args[0], command = (int)call->args[1], index = -1;

	if (command == F_GETFL || command == F_SETFL || command == F_GETPIPE_SZ ||
	    command == F_SETPIPE_SZ)
		index = sched_stdio_index(thread, fd);
	if (index < 0)
		return false;
	if (command == F_GETFL)
		call->result = shown_flags(thread, fd, index);
	else if (command == F_SETFL)
		call->result = set_flags(thread, fd, call->args[2]);
	else
		call->result = kind_at(thread, index) == DETPMU_STDIO_PIPE ? PIPE_BYTES : -EBADF;
	return true;
}

enum action sched_stdio_seek(struct thread *thread, struct call *call)
{
	/* The other call is _llseek(2). */
	unsigned int whence = call->args[call->nr == SYS_lseek ? 2 : 4];

	if (!is_stream(kind_of(thread, call)))
		return CALL_PROCEED;
	return sched_done(call, whence > SEEK_HOLE ? -EINVAL : -ESPIPE);
}

enum action sched_stdio_advise(struct thread *thread, struct call *call)
{
	uint32_t kind = kind_of(thread, call);

	if (kind == DETPMU_STDIO_CLOSED)
		return CALL_PROCEED;
	return sched_done(call, kind == DETPMU_STDIO_PIPE ? -ESPIPE : 0);
}

enum action sched_stdio_sync(struct thread *thread, struct call *call)
{
	return is_stream(kind_of(thread, call)) ? sched_done(call, -EINVAL) : CALL_OUTPUT;
}
