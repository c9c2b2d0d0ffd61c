// SPDX-License-Identifier: GPL-2.0
/* What the program is told of files. The directory must hold one named "input". */
#include <dirent.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>

#include "posix.h"

static int64_t in_ns(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static void show(const struct stat *status)
{
	dprintf(STDOUT_FILENO, "%llu:%llu,%o,%lld,%lld,%lld,%lld ",
		(unsigned long long)status->st_dev, (unsigned long long)status->st_ino,
		status->st_mode, (long long)status->st_blocks, (long long)in_ns(status->st_atim),
		(long long)in_ns(status->st_mtim), (long long)in_ns(status->st_ctim));
}

/* All the calls must agree. */
static struct stat look(const char *path)
{
	struct stat status, bare;
	struct statx extended;

	CHECK(!lstat(path, &status));
	CHECK(!statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &extended));
#ifdef SYS_lstat64
	CHECK(!syscall(SYS_lstat64, path, &bare));
#else
	CHECK(!syscall(SYS_lstat, path, &bare));
#endif
	CHECK(bare.st_ino == status.st_ino && in_ns(bare.st_mtim) == in_ns(status.st_mtim));
	CHECK(extended.stx_ino == status.st_ino && bare.st_dev == status.st_dev);
	CHECK(extended.stx_mtime.tv_nsec == (uint32_t)status.st_mtim.tv_nsec);
	show(&status);
	return status;
}

static void look_at_open(int fd)
{
	struct stat status;

	CHECK(!fstat(fd, &status));
	show(&status);
}

/* @path has changed since *@last, which this moves on. */
static void is_newer(const char *path, int64_t *last)
{
	int64_t changed = in_ns(look(path).st_mtim);

	CHECK(changed > *last && changed < now_on(CLOCK_REALTIME));
	*last = changed;
}

MODE(file_times)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT }, { 1234, 5 } };
	int64_t last = now_on(CLOCK_REALTIME);
	struct stat before;
	int fd;

	CHECK(in_ns(look("input").st_mtim) < last);
	/* Each run but the first finds this one there. */
	fd = open("output", O_WRONLY | O_CREAT | O_TRUNC, 0666);
	CHECK(in_ns(look(".").st_mtim) > last);
	is_newer("output", &last);
	put(fd, 'x');
	is_newer("output", &last);
	CHECK(!ftruncate(fd, 10000));
	is_newer("output", &last);

	before = look("output");
	CHECK(!futimens(fd, times) && in_ns(look("output").st_mtim) == 1234 * SECOND + 5);
	CHECK(in_ns(look("output").st_atim) == in_ns(before.st_atim));
	CHECK(!utimensat(AT_FDCWD, "output", NULL, 0));
	is_newer("output", &last);
	times[1] = before.st_mtim;
	CHECK(!futimens(fd, times) && in_ns(look("output").st_mtim) == in_ns(before.st_mtim));
}

MODE(file_directories)
{
	int64_t last = now_on(CLOCK_REALTIME);
	const struct dirent *entry;
	int listed = 0;
	ino_t first;
	DIR *list;

	CHECK(!mkdir("made", 0777));
	is_newer("made", &last);
	CHECK(!symlink("nowhere", "made/link"));
	is_newer("made/link", &last);
	first = look("made/link").st_ino;
	CHECK(!rename("made/link", "made/moved") && look("made/moved").st_ino == first);
	is_newer("made", &last);

	list = opendir("made");
	CHECK(list);
	while ((entry = readdir(list)))
		listed += entry->d_ino == first && !strcmp(entry->d_name, "moved");
	CHECK(listed == 1 && !closedir(list) && !unlink("made/moved"));
	is_newer("made", &last);
	CHECK(!mkfifo("made/fifo", 0666) && look("made/fifo").st_ino != first);
	CHECK(!unlink("made/fifo") && !rmdir("made"));
}

MODE(file_with_no_name)
{
	int ends[2];

	CHECK(!pipe(ends));
	look_at_open(ends[0]);
	look_at_open(socket(AF_UNIX, SOCK_STREAM, 0));
	look_at_open(memfd_create("", 0));
	look("/proc");
	look("/proc/self/maps");
	look("/dev/null");
	look("/tmp");
}

MODE(stdio_facts)
{
	struct stat status;

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		struct termios modes = {};
		struct winsize size = {};

		look_at_open(fd);
		tcgetattr(fd, &modes);
		ioctl(fd, TIOCGWINSZ, &size);
		dprintf(STDOUT_FILENO, "tty=%d %ux%u %x %x %lld %d ", isatty(fd), size.ws_col,
			size.ws_row, modes.c_lflag, fcntl(fd, F_GETFL),
			(long long)lseek(fd, 0, SEEK_CUR),
			posix_fadvise(fd, 0, 0, POSIX_FADV_NORMAL));
	}
	dprintf(STDOUT_FILENO, "%d ", open("/dev/tty", O_RDWR));
	CHECK(!isatty(STDOUT_FILENO) || !strcmp(ttyname(STDOUT_FILENO) ?: "", "/dev/tty"));
	look_at_open(open("/dev/stdout", O_WRONLY | O_CREAT | O_TRUNC, 0666));
	CHECK(!stat("/dev/stdin", &status));
	show(&status);
}

MODE(terminal_echo_off)
{
	struct termios modes;

	CHECK(!tcgetattr(STDIN_FILENO, &modes) && (modes.c_lflag & ECHO));
	modes.c_lflag &= ~ECHO;
	CHECK(!tcsetattr(STDIN_FILENO, TCSANOW, &modes));
	CHECK(!tcgetattr(STDIN_FILENO, &modes) && !(modes.c_lflag & ECHO));
}
