// SPDX-License-Identifier: GPL-2.0
/* Which calls move which of a file's times, and what getdents(2) does at its edges. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Longer than a tick of the kernel's clock. */
#define PAUSE_US	21000
#define NAMES		40

#define CHECK(claim)	((claim) ? (void)0 : err(EXIT_FAILURE, "not so: %s", #claim))
#define MOVES(call, change, modification) do {						\
	CHECK(call);									\
	check_times(#call, change, modification);					\
} while (0)

static int file;
static struct stat last;

static bool differ(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec || a.tv_nsec != b.tv_nsec;
}

static void check_times(const char *call, bool change, bool modification)
{
	struct stat now;

	CHECK(!fstat(file, &now));
	if (differ(now.st_ctim, last.st_ctim) != change ||
	    differ(now.st_mtim, last.st_mtim) != modification)
		errx(EXIT_FAILURE, "the wrong times have moved after %s", call);
	last = now;
	usleep(PAUSE_US);
}

static void times(void)
{
	MOVES((file = open("a", O_CREAT | O_RDWR, 0600)) >= 0, true, true);
	MOVES(!chmod("a", 0644), true, false);
	MOVES(!fchmod(file, 0640), true, false);
	MOVES(!chown("a", getuid(), getgid()), true, false);
	MOVES(!link("a", "b"), true, false);
	MOVES(link("a", "b") && errno == EEXIST, false, false);
	MOVES(!symlink("a", "c"), false, false);
	MOVES(!lchown("c", getuid(), getgid()), false, false);
	MOVES(!rename("c", "b"), true, false);
	MOVES(!unlink("b"), false, false);
	MOVES(!rename("a", "b"), true, false);
	MOVES(write(file, "x", 1) == 1, true, true);
	MOVES(!unlink("b"), true, false);
}

static void seeking(void)
{
	DIR *directory = opendir("names");
	char name[NAME_MAX + 1];
	int count = 0;
	long place;

	CHECK(directory && readdir(directory) && readdir(directory) && readdir(directory));
	place = telldir(directory);
	snprintf(name, sizeof(name), "%s", readdir(directory)->d_name);
	while (readdir(directory))
		count++;
	CHECK(count == NAMES + 2 - 4);
	seekdir(directory, place);
	CHECK(!strcmp(readdir(directory)->d_name, name));
	closedir(directory);
}

/* Each name here takes 24 bytes. */
static void small_buffers(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	int fd = open("names", O_RDONLY | O_DIRECTORY);

	CHECK(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
	CHECK(syscall(SYS_getdents64, fd, pages, 23) < 0 && errno == EINVAL);
	CHECK(syscall(SYS_getdents64, fd, pages + page, 99) < 0 && errno == EFAULT);
	CHECK(syscall(SYS_getdents64, fd, pages, 71) == 48);
	CHECK(syscall(SYS_getdents64, fd, pages, page) == 24L * NAMES);
	CHECK(!syscall(SYS_getdents64, fd, pages, page));
}

static void each_name(int (*act)(const char *path))
{
	char path[32];

	for (int i = 0; i < NAMES; i++) {
		snprintf(path, sizeof(path), "names/%d", i);
		CHECK(!act(path));
	}
}

static int make(const char *path)
{
	return mknod(path, S_IFREG | 0600, 0);
}

int main(void)
{
	times();
	CHECK(!mkdir("names", 0700));
	each_name(make);
	seeking();
	small_buffers();
	each_name(unlink);
	CHECK(!rmdir("names"));
	return EXIT_SUCCESS;
}
