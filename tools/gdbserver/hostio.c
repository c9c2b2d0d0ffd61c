// SPDX-License-Identifier: GPL-2.0
/* gdb's requests for files. It can read those that the program sees, and write none. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

/* The protocol's, where it differs from Linux's. Above it they are the same. */
#define GDB_EUNKNOWN	9999
#define MAX_FILES	4096

/* The protocol's struct stat, big-endian. */
struct gdb_stat {
	uint32_t device, inode, mode, links, user, group, special_device;
	uint64_t size, block_size, blocks;
	uint32_t accessed, modified, changed;
} __attribute__((__packed__));

static bool is_gdbs[MAX_FILES];

bool hostio_program_of(pid_t tid, char *path, size_t size)
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	length = readlink(link, path, size - 1);
	path[MAX(length, 0)] = '\0';
	return length > 0;
}

int hostio_program(const char *text, struct packet *reply)
{
	const char *range = strchr(text, ':');
	char path[PATH_MAX];

	if (!range || !hostio_program_of(timeline_now()->tid, path, sizeof(path)))
		return range ? -ESRCH : -EINVAL;
	packet_transfer(reply, range + 1, path, strlen(path));
	return 0;
}

/* Each of these returns a result, or -1 with errno set. */
static long open_file(const char *text)
{
	struct open_how how = {
		.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
		.resolve = RESOLVE_IN_ROOT,
	};
	char path[PATH_MAX], link[32];
	uint64_t flags;
	int root, fd;

	errno = EINVAL;
	if (!scan_string(&text, path, sizeof(path)) || !scan_text(&text, ",") ||
	    !scan_field(&text, &flags, ','))
		return -1;
	errno = EROFS;
	if (flags)
		return -1;
	snprintf(link, sizeof(link), "/proc/%d/root", timeline_now()->tid);
	root = open(link, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	close(root);
	if (fd >= MAX_FILES && !close(fd)) {
		errno = EMFILE;
		return -1;
	}
	if (fd >= 0)
		is_gdbs[fd] = true;
	return fd;
}

/* Returns -1 for any that gdb has not opened. */
static int scan_file(const char **text, char after)
{
	uint64_t fd;

	return scan_field(text, &fd, after) && fd < MAX_FILES && is_gdbs[fd] ? (int)fd : -1;
}

static long close_file(const char *text)
{
	int fd = scan_file(&text, '\0');

	if (fd >= 0)
		is_gdbs[fd] = false;
	return close(fd);
}

static long read_file(const char *text, void *bytes)
{
	int fd = scan_file(&text, ',');
	uint64_t length, offset;

	errno = EINVAL;
	if (!scan_field(&text, &length, ',') || !scan_field(&text, &offset, '\0'))
		return -1;
	return pread(fd, bytes, MIN(length, PACKET_DATA), (off_t)offset);
}

static long stat_file(const char *text, void *bytes)
{
	struct gdb_stat answer = { 0 };
	struct stat status;

	if (fstat(scan_file(&text, '\0'), &status))
		return -1;
	answer.inode = htobe32(status.st_ino);
	answer.mode = htobe32(status.st_mode);
	answer.size = htobe64(status.st_size);
	answer.modified = htobe32(status.st_mtime);
	memcpy(bytes, &answer, sizeof(answer));
	return sizeof(answer);
}

int hostio_request(const char *text, struct packet *reply)
{
	static char bytes[PACKET_DATA];
	bool has_bytes = false;
	long result;

	if (scan_text(&text, "setfs:")) {
		result = 0;
	} else if (scan_text(&text, "open:")) {
		result = open_file(text);
	} else if (scan_text(&text, "close:")) {
		result = close_file(text);
	} else if (scan_text(&text, "pread:")) {
		result = read_file(text, bytes);
		has_bytes = true;
	} else if (scan_text(&text, "fstat:")) {
		result = stat_file(text, bytes);
		has_bytes = true;
	} else {
		return 0;
	}

	if (result < 0)
		packet_printf(reply, "F-1,%x", errno <= EROFS ? errno : GDB_EUNKNOWN);
	else
		packet_printf(reply, "F%lx%s", result, has_bytes ? ";" : "");
	if (result > 0 && has_bytes)
		packet_binary(reply, bytes, result);
	return 0;
}
